"""Pictures to show, by the id of a face or a photo."""

from collections.abc import Sequence
from pathlib import Path

from mien.errors import NotFound
from mien.people.database import LISTED, Database, listed
from mien.people.records import is_unchanged, paths_of


def thumbnails(db: Database, faces: Sequence[int]) -> dict[int, bytes]:
    """Faces' small JPEGs, which are there even when their photos are out of reach."""
    return dict(db.run(f"SELECT face, jpeg FROM thumbnails WHERE face IN {LISTED}", listed(faces)))


def file_of(db: Database, photo: int) -> Path:
    """A file that still holds what was scanned, so that no id ever leads to another file."""
    for path in paths_of(db, photo):
        if is_unchanged(db, path):
            return path
    raise NotFound("the photo has been moved, changed or unplugged; scan its folder again")
