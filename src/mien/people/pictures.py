"""Pictures to show, by the id of a face or a photo."""

from pathlib import Path

from mien.errors import NotFound
from mien.people.database import Database
from mien.people.records import is_unchanged, paths_of


def thumbnail(db: Database, face: int) -> bytes:
    """A face's small JPEG, which is there even when its photo is out of reach."""
    jpeg: bytes | None = db.value("SELECT jpeg FROM thumbnails WHERE face = ?", face)
    if jpeg is None:
        raise NotFound(f"there is no face {face}")
    return jpeg


def file_of(db: Database, photo: int) -> Path:
    """A file that still holds what was scanned, so that no id ever leads to another file."""
    for path in paths_of(db, photo):
        if is_unchanged(db, path):
            return path
    raise NotFound("the photo has been moved, changed or unplugged; scan its folder again")
