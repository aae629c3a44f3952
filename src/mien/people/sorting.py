"""A sort from start to end: the scan, the groups, the names in XMP, and what came of them."""

import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

from mien.media.folders import PathLike
from mien.media.kinds import Kind
from mien.media.parallel import Progress
from mien.people.database import Database
from mien.people.reading import PhotoResult, files_at
from mien.people.records import stored_photo
from mien.people.scan import drop_vanished_files, scan
from mien.people.settling import begin_sort, finish_sort, settle
from mien.people.xmp_import import Imported, import_names


@dataclass(frozen=True)
class Sorted:
    """What `Library.sort` met."""

    photos: list[PhotoResult]
    photo_ids: list[int]
    searched: int  # photos that were new to the library
    skipped: Counter[Kind]
    cancelled: bool
    imported: Imported  # names from XMP


def sort(
    db: Database,
    paths: Sequence[PathLike],
    prune: bool,
    progress: Progress | None,
    cancel: threading.Event | None,
    executor: Executor | None,
) -> Sorted:
    db.require_one_pack()
    files = [file for file in files_at(paths, db.path) if not file.exported]
    begin_sort(db)
    done = scan(db, files, progress, cancel, executor)
    if done.cancelled:
        settle(db)
    else:
        drop_vanished_files(db, paths, done, prune)
        finish_sort(db)
    scanned = [(file, photo) for file, photo in done.outcomes if isinstance(photo, int)]
    imported = import_names(db, scanned)
    photos = []
    for file, outcome in done.outcomes:
        if isinstance(outcome, str):
            photos.append(PhotoResult(file.path, error=outcome))
        else:
            stored = stored_photo(db, outcome)
            photos.append(PhotoResult(file.path, stored.size, stored.remembered))
    ids = [photo for _, photo in scanned]
    return Sorted(photos, ids, done.searched, done.skipped, done.cancelled, imported)
