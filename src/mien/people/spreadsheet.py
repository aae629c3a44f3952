"""Exporting a row for each face, as CSV."""

import csv
import os
from pathlib import Path

from mien.errors import MienError
from mien.media.writing import atomically
from mien.people.database import Database, from_blob

_COLUMNS = ("path", "face", "person", "name", "confirmed", "score", "x1", "y1", "x2", "y2")
_FORMULA_STARTS = ("=", "+", "-", "@")


def export_csv(db: Database, path: Path) -> int:
    """Writes the file, and gives its number of rows."""
    if path.exists() and (path.suffix.lower() != ".csv" or path.samefile(db.path)):
        raise MienError(f"{path}: it exists and is no .csv file; choose another name")
    rows = db.run(
        """SELECT path, face, person, name, confirmed, score, geometry
        FROM files JOIN sightings USING (photo) JOIN faces ON faces.id = face
        LEFT JOIN people ON people.id = person ORDER BY path, sightings.id"""
    )
    # Excel reads UTF-8 only when a byte order mark says so.
    with (
        atomically(path) as draft,
        draft.open("w", newline="", encoding="utf-8-sig", errors="backslashreplace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for photo, face, person, name, confirmed, score, geometry in rows:
            box = (f"{side:.1f}" for side in from_blob(geometry)[:4])
            who = person, _as_text(name or ""), "true" if confirmed else "false"
            writer.writerow([_as_text(os.fsdecode(photo)), face, *who, f"{score:.3f}", *box])
    return len(rows)


def _as_text(cell: str) -> str:
    """A cell that no spreadsheet runs as a formula."""
    risky = cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if risky else cell
