"""The XMP that belongs to a photo: in files beside it, and inside it."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from mien.errors import XmpError
from mien.media.decoding import PhotoFile
from mien.media.folders import stamp_of
from mien.media.kinds import PHOTO_SUFFIXES
from mien.media.writing import atomically
from mien.media.xmp import MAX_BYTES, REGIONS, Xmp


@dataclass(frozen=True)
class _Folder:
    sidecars: dict[str, str]  # by the name without its ending, in whatever case that is
    photos: Counter[str]  # by the name without its ending


class Sidecars:
    """Finds sidecars at the cost of one listing for each folder."""

    def __init__(self) -> None:
        self._folder = lru_cache(maxsize=64)(_listed)

    def of(self, photo: str, *, shared_too: bool = False) -> list[Path]:
        """`photo.jpg.xmp`, then Lightroom's `photo.xmp` unless it could be another photo's."""
        place, name = os.path.split(photo)
        folder, stem = self._folder(place), name.rpartition(".")[0]
        keys = [name, stem] if shared_too or folder.photos[stem] == 1 else [name]
        return [Path(place, folder.sidecars[key]) for key in keys if key in folder.sidecars]

    def stamp_for(self, photo: str) -> str:
        """What changes whenever a photo's sidecars do. It is empty if there are none."""
        if not self._folder(photo[: photo.rfind(os.sep) + 1]).sidecars:
            return ""
        return " ".join(stamp_of(each.stat()) for each in self.of(photo))

    def to_write(self, photo: str) -> Path:
        place, name = os.path.split(photo)
        return Path(place, self._folder(place).sidecars.get(name, f"{name}.xmp"))

    def regions_of(self, photo: PhotoFile) -> Xmp:
        """The first XMP that speaks of regions, so that a sidecar can take back a name."""
        return next((xmp for xmp in self._packets(photo) if xmp.has_regions), None) or Xmp()

    def _packets(self, photo: PhotoFile) -> Iterator[Xmp]:
        yield from map(read_sidecar, self.of(str(photo.path)))
        if REGIONS.encode() in photo.xmp:
            try:
                yield Xmp(photo.xmp)
            except XmpError as error:
                raise XmpError(f"{photo.path}: its XMP cannot be read, as {error}") from None


def read_sidecar(path: Path) -> Xmp:
    try:
        if not path.is_file():
            raise XmpError("it is no ordinary file")
        with path.open("rb") as file:
            return Xmp(file.read(MAX_BYTES + 1))
    except (XmpError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise XmpError(f"{path}: {cause}; mend or remove it") from None


def write_sidecar(path: Path, xmp: Xmp, photo: Path) -> None:
    """Replaces the file at once. A new one is no more widely readable than its photo."""
    with atomically(Path(os.path.realpath(path))) as draft, draft.open("wb") as file:
        if path.exists():
            shutil.copymode(path, draft)
        else:
            draft.chmod(draft.stat().st_mode & (photo.stat().st_mode | 0o600))
        file.write(bytes(xmp))


def _listed(place: str) -> _Folder:
    try:
        names = [name.rpartition(".") for name in sorted(os.listdir(place))]  # noqa: PTH208
    except OSError:  # an unplugged drive
        names = []
    sidecars = {stem: f"{stem}.{end}" for stem, _, end in names if end.lower() == "xmp"}
    if not sidecars:
        return _Folder({}, Counter())
    photos = Counter(stem for stem, _, end in names if f".{end.lower()}" in PHOTO_SUFFIXES)
    return _Folder(sidecars, photos)
