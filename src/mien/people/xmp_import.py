"""Taking names from the XMP of scanned photos. What the user told mien since goes first."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mien.errors import LibraryError, PhotoError, XmpError, cause_of
from mien.media.decoding import PhotoFile
from mien.media.folders import Found
from mien.media.sidecars import Sidecars
from mien.media.xmp import as_tag
from mien.people import corrections, regions
from mien.people.database import LISTED, Database, listed
from mien.people.history import undoable
from mien.people.persons import check_name, name_of, person_named
from mien.people.records import stored_photo
from mien.people.scan import Scan

_HAS_FACES = "SELECT 1 FROM files JOIN sightings USING (photo) WHERE path = ? LIMIT 1"


@dataclass
class Imported:
    faces: int = 0
    problems: list[str] = field(default_factory=list)


def import_names(db: Database, scan: Scan) -> Imported:
    """Reads what is new in the XMP of a scan's files, as one step that can be undone."""
    result, sidecars, read = Imported(), Sidecars(), []
    said = defaultdict[int, dict[str, str]](dict)  # by face and name, a file that says so
    for file, photo in scan.outcomes:
        if isinstance(photo, str):
            continue
        try:
            stamp = sidecars.stamp_for(file.real)
            is_new = scan.tags_read.get(file.real) != stamp
            if is_new and db.value(_HAS_FACES, path := os.fsencode(file.real)):
                for face, name in _names_in(db, sidecars, file, photo):
                    said[face][name] = file.path
                read.append((stamp, path))
        except (XmpError, PhotoError, OSError) as error:
            result.problems.append(cause_of(error))
    if read:
        with undoable(db, "import") if said else db.transaction():
            if taken := _accepted(db, said, result.problems):
                people = {face: corrections.person_called(db, name) for face, name in taken.items()}
                corrections.enroll(db, people)
            result.faces = len(taken)
            db.run_many("UPDATE files SET tags_read = ? WHERE path = ?", read)
    return result


def _names_in(
    db: Database, sidecars: Sidecars, file: Found, photo: int
) -> Iterator[tuple[int, str]]:
    """Faces, each with a name that is new for it."""
    opened = PhotoFile(Path(file.real))
    xmp = sidecars.regions_of(opened)
    if not any(region.is_face and region.name for region in xmp.regions):
        return
    faces = stored_photo(db, photo).faces
    if (orientation := regions.orientation_of_regions(xmp, opened, faces)) is None:
        raise XmpError(
            f"{file.path}: its face regions were drawn before it was cropped or turned, "
            "so their names were not taken"
        )
    for index, region in regions.paired_regions(xmp, opened, faces, orientation).items():
        face, name = faces[index].id, region.name
        if face and name and not region.is_guess and regions.passed(db, face, name) is None:
            try:
                check_name(name)
            except LibraryError as error:
                raise XmpError(f"{file.path}: in its XMP, {error}") from None
            yield face, name


def _accepted(db: Database, said: dict[int, dict[str, str]], problems: list[str]) -> dict[int, str]:
    """The names to take, by face. None overrules a word of the user's that XMP never held."""
    taken, renamed, guessed = {}, set(), {}
    for face, person, confirmed in db.run(
        f"SELECT id, person, confirmed FROM faces WHERE id IN {LISTED}", listed(list(said))
    ):
        (name, path), *others = said[face].items()
        ours = as_tag(name_of(db, person) or "")
        went_out = regions.passed(db, face, ours) is not None
        if others:
            other, copy = others[0]
            problems.append(f"{path}: its XMP names a face {name!r}, but {copy} says {other!r}")
            continue
        if confirmed and ours not in ("", name) and not went_out:
            problems.append(f"{path}: its XMP says {name!r} where you said {ours!r}; yours is kept")
            continue
        regions.note_passing(db, face, name, regions.Own.NOTHING)
        sql = "SELECT 1 FROM rejections WHERE face = ? AND person = ? AND NOT implied"
        if (confirmed and (person is None or ours == name)) or db.value(
            sql, face, person_named(db, name)
        ):
            continue
        taken[face] = name
        if went_out and confirmed:
            regions.drop_passing(db, face, ours)  # It may be changed back.
            renamed.add((person, name))
        elif went_out:
            guessed[face] = person
    # Renaming a person in another program rewrites their guessed regions too, and vouches for none.
    return {face: name for face, name in taken.items() if (guessed.get(face), name) not in renamed}
