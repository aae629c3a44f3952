"""Taking names from the XMP of scanned photos. What the user told mien since goes first."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mien.errors import LibraryError, PhotoError, XmpError
from mien.media.decoding import PhotoFile
from mien.media.folders import Found, stamp_of
from mien.media.sidecars import Sidecars
from mien.media.xmp import as_tag
from mien.people import corrections, regions
from mien.people.database import Database
from mien.people.history import undoable
from mien.people.persons import check_name, name_of, person_named
from mien.people.records import stored_photo

_NO_NAMES = {"", "unknown", "unconfirmed", "ignored", "f" * 16}  # digiKam's and Picasa's


@dataclass
class Imported:
    faces: int = 0
    problems: list[str] = field(default_factory=list)


def import_names(db: Database, scanned: Iterable[tuple[Found, int]]) -> Imported:
    """Reads what is new in the XMP of these files and photos, as one step that can be undone."""
    result, sidecars, read = Imported(), Sidecars(), []
    said = defaultdict[int, dict[str, str]](dict)  # by face and name, a file that says so
    stamps = dict(
        db.run("SELECT path, tags_read FROM files WHERE photo IN (SELECT photo FROM sightings)")
    )
    for file, photo in scanned:
        path = os.fsencode(file.real)
        try:
            stamp = " ".join(stamp_of(each.stat()) for each in sidecars.of(file.real))
            if stamps.get(path, stamp) != stamp:
                for face, name in _names_in(db, sidecars, file, photo):
                    said[face][name] = file.path
                read.append((stamp, path))
        except (XmpError, PhotoError, OSError) as error:
            result.problems.append(str(error))
    if read:
        with undoable(db, "import"):
            for face, names in said.items():
                _take(db, face, names, result)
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
        if (
            face
            and name.lower() not in _NO_NAMES
            and not (region.is_guess or regions.has_passed(db, face, name))
        ):
            try:
                check_name(name)
            except LibraryError as error:
                raise XmpError(f"{file.path}: in its XMP, {error}") from None
            yield face, name


def _take(db: Database, face: int, names: dict[str, str], result: Imported) -> None:
    """Names a face, unless that would overrule a word of the user's that its XMP never held."""
    (name, path), *others = names.items()
    if others:
        result.problems.append(
            f"{path}: its XMP names a face {name!r}, "
            f"but that of its copy {others[0][1]} says {others[0][0]!r}"
        )
        return
    for home, confirmed in db.run("SELECT home, confirmed FROM faces WHERE id = ?", face):
        ours = name_of(db, home) if confirmed else None
        sql = "SELECT 1 FROM rejections WHERE face = ? AND person = ? AND NOT implied"
        if (confirmed and home is None) or db.value(sql, face, person_named(db, name)):
            pass
        elif not ours or (as_tag(ours) != name and regions.has_passed(db, face, as_tag(ours))):
            corrections.enroll(db, face, corrections.person_called(db, name))
            result.faces += 1
        elif as_tag(ours) != name:
            result.problems.append(
                f"{path}: its XMP says {name!r} where you said {ours!r}; the library keeps yours"
            )
            return
        regions.note_passing(db, face, name, own=False)
