"""Writing names to sidecars, and finding the sidecars that hold one."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from mien.errors import PhotoError, XmpError, cause_of
from mien.face import Face
from mien.media.decoding import PhotoFile
from mien.media.folders import stamp_of
from mien.media.parallel import Progress
from mien.media.sidecars import Sidecars, read_sidecar, write_sidecar
from mien.media.xmp import Region, Xmp, as_tag
from mien.people import regions
from mien.people.database import Database
from mien.people.records import is_unchanged, stored_photos
from mien.people.regions import Own

_PHOTOS_A_SAVE = 100


@dataclass
class Tagged:
    """What an export to XMP did."""

    sidecars: int = 0  # that were written
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)


def export_xmp(db: Database, guesses: bool, progress: Progress | None) -> Tagged:
    """Brings the sidecar of each photo with a named face up to date."""
    files = db.run(
        """SELECT path, photo FROM files WHERE photo IN (
            SELECT photo FROM sightings JOIN faces ON faces.id = face
            WHERE face IN (SELECT face FROM tags WHERE own)
            OR (confirmed OR ?) AND person IN (SELECT id FROM people WHERE name IS NOT NULL)
        ) ORDER BY path""",
        guesses,
    )
    result, sidecars = Tagged(), Sidecars()
    for start in range(0, len(files), _PHOTOS_A_SAVE):
        drafts = []
        # The record comes first, so that no interruption lets a guess come back as a fact.
        with db.transaction():
            batch = files[start : start + _PHOTOS_A_SAVE]
            stored = stored_photos(db, [photo for _, photo in batch], described=False)
            for path, photo in batch:
                try:
                    draft = _Draft(db, sidecars, Path(os.fsdecode(path)), stored[photo].faces)
                    result.problems += draft.merge(guesses)
                    drafts.append(draft)
                except (XmpError, PhotoError, OSError) as error:
                    result.problems.append(cause_of(error))
        for draft in drafts:
            try:
                written = draft.save()
                result.sidecars += written
                result.unchanged += not written
            except OSError as error:
                result.problems.append(f"{draft.path}: {(error.strerror or str(error)).lower()}")
        if progress:
            progress(min(start + _PHOTOS_A_SAVE, len(files)), len(files))
    return result


class _Draft:
    """One photo's sidecar, as it is about to be."""

    def __init__(self, db: Database, sidecars: Sidecars, path: Path, faces: list[Face]) -> None:
        self._db, self._photo, self._faces = db, PhotoFile(path), faces
        if not is_unchanged(db, path):
            raise PhotoError(path, "it has changed since it was scanned; sort it again first")
        self.path = sidecars.to_write(str(path))
        self._stamp = self._stamp_now()
        self._xmp = read_sidecar(self.path) if self._stamp else Xmp()
        self._before, self._has_news = bytes(self._xmp), False
        if not self._xmp.has_regions:  # Readers take a sidecar's regions in place of all others.
            self._xmp.take_regions_from(sidecars.regions_of(self._photo))

    def merge(self, guesses: bool) -> list[str]:
        """Puts the library's names in, and says where another name was there first."""
        known, problems = self._paired(), []
        for index, face in enumerate(self._faces):
            name = as_tag(face.name) if face.name and (face.confirmed or guesses) else ""
            region = known.get(index)
            if region and not self._may_rename(region, face, name):
                if name and face.confirmed and region.name != name:
                    problems.append(
                        f"{self.path}: it says {region.name!r} where the library says {name!r}; "
                        "that name was left"
                    )
            elif name:
                self._write(face, name, region)
            elif region and self._own(region, face) is Own.ALL:
                self._xmp.remove(region)
            elif region:
                region.set_name("", guess=False)
        if not self._has_news and not self._stamp:
            self._xmp = Xmp()
        return problems

    def save(self) -> bool:
        """Writes the file, and says whether there was any need."""
        if bytes(self._xmp) == self._before:
            return False
        if self._stamp_now() != self._stamp:
            raise OSError("another program has just written it; export again")
        write_sidecar(self.path, self._xmp, self._photo.path)
        return True

    def _paired(self) -> dict[int, Region]:
        """The regions by face. mien's own from before a crop or a turn are dropped."""
        xmp, photo, stored = self._xmp, self._photo, self._photo.stored_orientation
        if regions.orientation_of_regions(xmp, photo, self._faces) != stored:
            for region in xmp.regions:
                if any(self._own(region, face) is Own.ALL for face in self._faces):
                    xmp.remove(region)
                elif region.is_face and region.name:
                    raise XmpError(
                        f"{self.path}: its regions are for a cropped or turned picture, "
                        "and mien's cannot join them; remove them first"
                    )
        return regions.paired_regions(xmp, photo, self._faces, stored)

    def _own(self, region: Region, face: Face) -> Own | None:
        return regions.passed(self._db, face.id, region.name)

    def _may_rename(self, region: Region, face: Face, name: str) -> bool:
        """Another program's name yields only to the user, who must have seen it in mien."""
        own = self._own(region, face)
        seen = own is not None or region.is_guess or region.name in ("", name)
        return bool(own or (name and face.confirmed and seen))

    def _write(self, face: Face, name: str, region: Region | None) -> None:
        own = Own.ALL
        if region:
            own = max(self._own(region, face) or Own.NOTHING, Own(region.name != name))
        size = regions.stored_size(self._photo)
        if not regions.same_shape(self._xmp.size or (1, 0), size):
            self._xmp.set_size(size)
        area = regions.area_of(face, self._photo.size, self._photo.stored_orientation)
        (region or self._xmp.add(area)).set_name(name, guess=not face.confirmed)
        regions.note_passing(self._db, face.id, name, own)
        self._has_news = True

    def _stamp_now(self) -> str | None:
        return stamp_of(self.path.stat()) if self.path.exists() else None


def sidecars_holding(db: Database, names: Collection[str]) -> list[Path]:
    """The sidecars of the library's photos that mention a name, in a region, keyword or caption."""
    if not names:
        return []
    mention = re.compile(rf"(?<!\w)({'|'.join(re.escape(as_tag(n)) for n in names)})(?!\w)")
    sidecars, found = Sidecars(), []
    for photo in db.column("SELECT path FROM files ORDER BY path"):
        for path in sidecars.of(os.fsdecode(photo), shared_too=True):
            try:
                holds = bool(mention.search(as_tag("\n".join(read_sidecar(path).texts()))))
            except XmpError:  # It may well.
                holds = True
            if holds:
                found.append(path)
    return list(dict.fromkeys(found))
