"""The scan: bringing files into the library. It can be stopped at any point and run again."""

import os
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mien.media.folders import Found, PathLike
from mien.media.kinds import Kind
from mien.media.parallel import Progress
from mien.models.catalogue import Pack
from mien.people import records
from mien.people.database import Database
from mien.people.reading import Reading, analyse, read_files

_SAVE_EVERY_SECONDS = 2.0


@dataclass
class Scan:
    """What a scan met. `outcomes` has each photo's file with its id, or with why it has none."""

    outcomes: list[tuple[Found, int | str]] = field(default_factory=list)
    searched: int = 0  # photos that were new to the library
    skipped: Counter[Kind] = field(default_factory=Counter)
    cancelled: bool = False


def scan(
    db: Database,
    files: Sequence[Found],
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
    executor: Executor | None = None,
) -> Scan:
    """Searches the files whose content is new, and notes where the known ones are now."""
    pack, result = db.pack, Scan()
    claimed: set[bytes] = set()  # so that copies within one scan are searched once
    failures: dict[bytes | None, str] = {}

    def wanted(digest: bytes) -> bool:
        known = db.value("SELECT pack FROM photos WHERE digest = ?", digest) == pack.name
        if known or digest in claimed:
            return False
        claimed.add(digest)
        return True

    readings = read_files(
        files,
        partial(analyse, pack=pack, threshold=db.threshold),
        remembered=partial(records.remembered_digest, db),
        wanted=wanted,
        executor=executor,
    )
    unsaved: list[Reading] = []
    saved_at = time.monotonic()
    try:
        with closing(readings):
            for done, reading in enumerate(readings, 1):
                unsaved.append(reading)
                if time.monotonic() > saved_at + _SAVE_EVERY_SECONDS:
                    batch, unsaved = unsaved, []
                    _save(db, batch, pack, result, failures)
                    saved_at = time.monotonic()
                if progress:
                    progress(done, len(files))
                if cancel and cancel.is_set():
                    result.cancelled = True
                    break
    finally:  # Ctrl-C keeps what is done.
        _save(db, unsaved, pack, result, failures)
    return result


def _save(
    db: Database,
    readings: list[Reading],
    pack: Pack,
    result: Scan,
    failures: dict[bytes | None, str],
) -> None:
    with db.transaction():
        for reading in readings:
            if reading.kind is not Kind.PHOTO:
                result.skipped[reading.kind] += 1
            elif reading.error:
                failures[reading.digest] = reading.error
                result.outcomes.append((reading.file, reading.error))
            elif reading.digest in failures:  # a copy of a broken file
                result.outcomes.append((reading.file, failures[reading.digest]))
            else:
                result.outcomes.append((reading.file, records.store(db, reading, pack)))
                result.searched += reading.analysis is not None


def drop_vanished_files(db: Database, roots: Sequence[PathLike], result: Scan, prune: bool) -> None:
    """Forgets the paths, never the photos, of files that were moved or deleted.

    A missing file in a missing or empty folder may be on an unplugged drive, so its path stays
    unless the same photo has just been seen elsewhere, or `prune` says that it is gone.
    """
    seen_paths = {os.fsencode(file.real) for file, _ in result.outcomes}
    seen_photos = {photo for _, photo in result.outcomes}
    prefixes = tuple(os.fsencode(Path(root).resolve() / "_")[:-1] for root in roots)
    in_use: dict[Path, bool] = {}
    vanished = []
    for stored, photo in db.run("SELECT path, photo FROM files"):
        if stored in seen_paths or not (photo in seen_photos or stored.startswith(prefixes)):
            continue
        path = Path(os.fsdecode(stored))
        if path.parent not in in_use:
            in_use[path.parent] = any(path.parent.glob("*"))
        if (prune or photo in seen_photos or in_use[path.parent]) and not os.path.lexists(path):
            vanished.append((stored,))
    with db.transaction():
        db.run_many("DELETE FROM files WHERE path = ?", vanished)
