"""Exporting a row for each face, as CSV."""

import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from mien.errors import MienError
from mien.media.spreadsheets import as_text, write_csv
from mien.people.database import Database, from_blob

_COLUMNS = ("path", "face", "person", "name", "confirmed", "score", "x1", "y1", "x2", "y2")


def export_csv(db: Database, path: Path) -> int:
    """Writes the file, and gives its number of rows."""
    if path.exists() and not _is_replaceable(path, db):
        raise MienError(f"{path}: it exists and is no export of mien's; choose another name")
    rows = db.run(
        """SELECT path, face, person, name, confirmed, score, geometry
        FROM files JOIN sightings USING (photo) JOIN faces ON faces.id = face
        LEFT JOIN people ON people.id = person
        WHERE person IS NOT NULL OR NOT confirmed ORDER BY path, sightings.id"""
    )
    write_csv(path, chain([_COLUMNS], map(_cells, rows)))
    return len(rows)


def _is_replaceable(path: Path, db: Database) -> bool:
    """An empty file, or one with exactly these columns, so that none of the user's are lost."""
    if path.suffix.lower() != ".csv" or not path.is_file() or path.samefile(db.path):
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(1000) in ("", f"{','.join(_COLUMNS)}\n")


def _cells(row: Sequence[Any]) -> list[object]:
    photo, face, person, name, confirmed, score, geometry = row
    box = (f"{side:.1f}" for side in from_blob(geometry)[:4])
    who = person, as_text(name or ""), "true" if confirmed else "false"
    return [as_text(os.fsdecode(photo)), face, *who, f"{score:.3f}", *box]
