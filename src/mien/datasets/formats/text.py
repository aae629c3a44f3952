"""What the readers share: lines, numbers and tables."""

import csv
import math
import mmap
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from mien.errors import DataError
from mien.layouts import MAX_POINTS

MAX_BYTES = 2**29  # of JSON or XML; twice COCO's own largest file of keypoints
MAX_ROWS = 1_000_000  # lines of a table, or faces in a file
MAX_LINE = 2**20  # characters; a row of Kaggle's has 37,000
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_HEADER_WITHIN = 20  # lines


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path}: it is larger than {MAX_BYTES // 2**20} MB; split it into several")


def check_rows(count: int, path: Path, what: str) -> None:
    if count > MAX_ROWS:
        raise DataError(f"{path}: it has more than {MAX_ROWS:,} {what}; split it into several")


def check_points(count: int, place: object) -> None:
    if count > MAX_POINTS:
        raise DataError(f"{place}: a face can have {MAX_POINTS:,} points at most; keep fewer")


def lines_of(path: Path) -> Iterator[str]:
    # Bytes that are not UTF-8 occur in comments and titles, where they do no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for row, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
            if "\0" in line:
                raise DataError(f"{path}: it is UTF-16, or no text at all; save it as UTF-8")
            if len(line) > MAX_LINE:
                raise DataError(
                    f"{path}, row {row}: it is longer than {MAX_LINE:,} characters; "
                    "check that the file's line ends were kept"
                )
            check_rows(row, path, "rows")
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
    if twice := next((name for name, count in Counter(names).items() if name and count > 1), None):
        raise DataError(f"{path}, row {header_row}: the column {twice} stands twice")
    deque(lines_of(path), 0)  # Too many rows are refused before any is worked on.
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


def holds(path: Path, *patterns: bytes) -> bool:
    """Whether each pattern occurs in a file, in any letter case."""
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        return all(re.search(pattern, text, re.IGNORECASE) is not None for pattern in patterns)
