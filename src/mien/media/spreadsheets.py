"""Writing CSV files that spreadsheets open safely."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from mien.media.writing import atomically

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, rows: Iterable[Sequence[object]], *, for_excel: bool = True) -> None:
    """Writes the file whole or not at all. Excel reads UTF-8 only after a byte order mark."""
    encoding = "utf-8-sig" if for_excel else "utf-8"
    with (
        atomically(path) as draft,
        draft.open("w", newline="", encoding=encoding, errors="backslashreplace") as file,
    ):
        csv.writer(file).writerows(rows)


def as_text(cell: str) -> str:
    """A cell that no spreadsheet runs as a formula."""
    risky = cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if risky else cell
