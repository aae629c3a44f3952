"""What the readers share: lines, numbers, and finding the photo that a label file names."""

import csv
import math
import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path, PureWindowsPath

from mien.errors import DataError
from mien.geometry import Size
from mien.media.folders import walk
from mien.media.kinds import PHOTO_SUFFIXES
from mien.media.photo import Photo

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_HEADER_WITHIN = 20  # lines


def lines_of(path: Path) -> Iterator[str]:
    # Bytes that are not UTF-8 occur in comments and titles, where they do no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            if "\0" in line:
                raise DataError(f"{path}: it is UTF-16, or no text at all; save it as UTF-8")
            yield line


def rows_of(path: Path) -> Iterator[tuple[str, str]]:
    """The place and text of each line that is neither blank nor a comment."""
    for number, line in enumerate(lines_of(path), 1):
        if text := line.partition("#")[0].strip():
            yield f"{path}, row {number}", text


def number(text: object, place: str) -> float:
    """A finite number, with a decimal point or a decimal comma."""
    written = str(text).strip()
    if _NUMBER.fullmatch(written) and math.isfinite(value := float(written.replace(",", "."))):
        return value
    raise DataError(f"{place}: {written[:30]!r} is not a number")


def number_or_gap(text: str, place: str) -> float:
    return math.nan if text.strip().casefold() in _BLANKS else number(text, place)


def column_name(cell: str) -> str:
    """One spelling for `ImageId` and `Image ID`, and for `nose_tip_x` and `Nose tip X`."""
    words = "_".join(cell.strip(" \"'\n").casefold().split())
    return re.sub(r"_(?=id$|name$)", "", words)


def header_of(path: Path, is_column: Callable[[str], bool]) -> tuple[int, str, list[str]] | None:
    """The row, delimiter and column names of the first line in which such a column stands."""
    for row, line in zip(range(1, _HEADER_WITHIN + 1), lines_of(path), strict=False):
        delimiter = max(",;\t|", key=line.count)
        names = [column_name(cell) for cell in line.split(delimiter)]
        if any(map(is_column, names)) and not any(map(_NUMBER.fullmatch, names)):
            return row, delimiter, names
    return None


def records_of(
    path: Path, header: tuple[int, str, list[str]]
) -> Iterator[tuple[str, dict[str, str]]]:
    """The place and cells of each row under a header, but for the empty ones."""
    header_row, delimiter, names = header
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise DataError(f"{path}, row {header_row}: the column {twice} stands twice")
    width = max(index for index, name in enumerate(names, 1) if name)
    lines = (line if row > header_row else "" for row, line in enumerate(lines_of(path), 1))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            place = f"{path}, row {reader.line_num}"
            if not any(cell.strip() for cell in cells):
                continue
            # Kaggle's own lookup table leaves its last, empty column out.
            if len(cells) < width - ("location" in names) or "".join(cells[width:]).strip():
                raise DataError(f"{place}: it has {len(cells)} cells, but the header has {width}")
            yield place, dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise DataError(f"{path}, row {reader.line_num}: {error}; check its quotes") from None


class Photos:
    """The photos under a folder, found as label files name them: in any case, with any slash."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in (Path(file.path) for file in walk([self._folder])):
            if path.suffix.lower() in PHOTO_SUFFIXES:
                found.setdefault(path.stem.casefold(), []).append(path)
        return found

    def beside(self, labels: Path) -> Path:
        """The photo that shares a label file's name."""
        stem = Path(labels.stem).stem if Path(labels.stem).suffix in PHOTO_SUFFIXES else labels.stem
        namesakes = self._by_stem.get(stem.casefold(), [])
        near = [path for path in namesakes if path.parent == labels.parent]
        return _only(near or namesakes, f"{labels}: ", f"its photo ({stem}.jpg or the like)")

    def named(self, name: str, labels: Path, place: str) -> Path:
        """The photo that a label file names, relative to itself or to a folder of photos."""
        written = PureWindowsPath(name.strip())
        if os.path.isfile(direct := labels.parent / written.as_posix()):  # noqa: PTH113 (any name)
            return direct
        parts = [part.casefold() for part in written.parts]
        found = self._by_stem.get(written.stem.casefold(), [])
        for length in range(len(parts), 0, -1):
            ending = [
                p for p in found if [x.casefold() for x in p.parts[-length:]] == parts[-length:]
            ]
            if ending:
                return _only(ending, f"{place}: ", f"the photo {name}")
        raise DataError(f"{place}: the photo {name} is missing")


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
