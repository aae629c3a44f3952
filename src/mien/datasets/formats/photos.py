"""Finding the photo that a label file means, and never another of the same name."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PureWindowsPath

from mien.datasets.formats.text import number
from mien.errors import DataError
from mien.geometry import Size
from mien.media.folders import walk
from mien.media.kinds import PHOTO_SUFFIXES
from mien.media.photo import Photo


class Photos:
    """The photos under a folder, found as label files name them: in any case, with any slash."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[Path]]:
        """Each photo under every ending of its path, without the suffix."""
        found = defaultdict(list)
        for path in (Path(file.path) for file in walk([self._folder])):
            if path.suffix.lower() in PHOTO_SUFFIXES:
                for ending in _endings(path):
                    found[ending].append(path)
        return dict(found)

    @cached_property
    def _folder_names(self) -> set[str]:
        return {ending[0] for ending in self._by_ending if len(ending) == 2}

    def beside(self, labels: Path) -> Path:
        """The photo that shares a label file's name: in its folder, or else in one of photos."""
        name = labels.with_suffix("") if Path(labels.stem).suffix in PHOTO_SUFFIXES else labels
        endings = _endings(name)
        found = [p for p in self._by_ending.get(endings[0], []) if p.parent == labels.parent]
        if not found and labels.parent.name.casefold() not in self._folder_names:
            found = self._by_ending.get(endings[-1], [])
        return _only(found, f"{labels}: ", f"its photo ({name.stem}.jpg or the like)")

    def named(self, name: str, labels: Path, place: str) -> Path:
        """The photo that a label file names, relative to itself or on the labeller's machine."""
        written = PureWindowsPath(name.strip())
        if os.path.isfile(direct := labels.parent / written.as_posix()):  # noqa: PTH113 (any name)
            return direct
        endings = _endings(written)
        if written.parent.name.casefold() in self._folder_names:
            endings = endings[:-1]  # Its folder is here, so a namesake elsewhere is another photo.
        found = next((self._by_ending[each] for each in endings if each in self._by_ending), [])
        found = [path for path in found if path.suffix.lower() == written.suffix.lower()]
        return _only(found, f"{place}: ", f"the photo {name}")


def _endings(path: Path | PureWindowsPath) -> list[tuple[str, ...]]:
    """The longest first."""
    parts = tuple(part.casefold() for part in (*path.parent.parts, path.stem))
    return [parts[start:] for start in range(len(parts))]


def size_of(photo: Path, stated: tuple[object, object], place: str) -> Size:
    """A photo's size, which must be the one that its labels were made for."""
    size = Photo(photo).size
    if all(stated) and (labelled := tuple(number(side, place) for side in stated)) != size:
        raise DataError(
            f"{place}: the labels are for a picture of {labelled[0]:g}x{labelled[1]:g}, but "
            f"{photo.name} is {size[0]}x{size[1]}; was it resized, or turned by its EXIF tag?"
        )
    return size


def _only(paths: list[Path], prefix: str, wanted: str) -> Path:
    if len(paths) == 1:
        return paths[0]
    cause = f"could be {paths[0]} or {paths[1]}; keep one" if paths else "is missing"
    raise DataError(f"{prefix}{wanted} {cause}")
