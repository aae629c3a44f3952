"""The scan: bringing files into the library. It can be stopped at any point and run again."""

import os
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TypeAlias

from mien.media.folders import Found, PathLike
from mien.media.kinds import Kind
from mien.media.parallel import Progress
from mien.models.catalogue import Pack
from mien.people import records
from mien.people.database import LISTED, Database, listed
from mien.people.reading import Reading, analyse, read_files

_SAVE_EVERY_SECONDS = 2.0


Outcome: TypeAlias = int | str  # a file's photo, or why it has none


@dataclass
class Scan:
    """What a scan met. `outcomes` has each photo's file, in the order that they were given."""

    outcomes: list[tuple[Found, Outcome]] = field(default_factory=list)
    searched: int = 0  # photos that were new to the library
    skipped: Counter[Kind] = field(default_factory=Counter)
    cancelled: bool = False
    tags_read: dict[str, str | None] = field(default_factory=dict)  # of unchanged files, by path


def scan(
    db: Database,
    files: Sequence[Found],
    progress: Progress | None = None,
    cancel: threading.Event | None = None,
    executor: Executor | None = None,
) -> Scan:
    """Searches the files whose content is new, and notes where the known ones are now."""
    pack, result = db.pack, Scan()
    known = list(records.unchanged_files(db, files, pack))
    outcomes: list[Outcome | None] = [each[0] if each else None for each in known]
    result.tags_read = {f.real: each[1] for f, each in zip(files, known, strict=True) if each}
    due = [index for index, outcome in enumerate(outcomes) if outcome is None]

    def go_on(left: int) -> bool:
        if progress:
            progress(len(files) - left, len(files))
        result.cancelled = bool(cancel and cancel.is_set())
        return not result.cancelled

    if len(due) < len(files):
        go_on(len(due))
    while due and not result.cancelled:
        ledger = _Ledger(db, pack, outcomes, result)
        readings = read_files(
            [files[index] for index in due],
            partial(analyse, pack=pack, threshold=db.threshold),
            remembered=partial(records.remembered_digest, db),
            wanted=ledger.wants,
            executor=executor,
        )
        try:
            with closing(readings):
                for done, (index, reading) in enumerate(zip(due, readings, strict=True), 1):
                    ledger.add(index, reading)
                    if not go_on(len(due) - done):
                        break
        finally:  # Ctrl-C keeps what is done.
            ledger.save()
        due = ledger.unread
    pairs = zip(files, outcomes, strict=True)
    result.outcomes = [(file, outcome) for file, outcome in pairs if outcome is not None]
    return result


class _Ledger:
    """Takes readings into the library, a few seconds' worth at a time."""

    def __init__(
        self, db: Database, pack: Pack, outcomes: list[Outcome | None], result: Scan
    ) -> None:
        self._db, self._pack, self._outcomes, self._result = db, pack, outcomes, result
        self._claimed: set[bytes] = set()  # so that copies within one scan are searched once
        self._failed: dict[bytes | None, Reading] = {}
        self._unsaved: list[tuple[int, Reading]] = []
        self._saved_at = time.monotonic()
        self.unread: list[int] = []  # copies of a file that changed while it stood in for them

    def wants(self, digest: bytes) -> bool:
        searched_by = self._db.value("SELECT pack FROM photos WHERE digest = ?", digest)
        if searched_by == self._pack.name or digest in self._claimed:
            return False
        self._claimed.add(digest)
        return True

    def add(self, index: int, reading: Reading) -> None:
        self._unsaved.append((index, reading))
        if time.monotonic() > self._saved_at + _SAVE_EVERY_SECONDS:
            self.save()

    def save(self) -> None:
        batch, self._unsaved = self._unsaved, []
        with self._db.transaction():
            for index, reading in batch:
                self._outcomes[index] = self._saved(index, reading)
        self._saved_at = time.monotonic()

    def _saved(self, index: int, reading: Reading) -> Outcome | None:
        if reading.kind is not Kind.PHOTO:
            self._result.skipped[reading.kind] += 1
            return None
        if reading.error:
            self._failed[reading.digest] = reading
        if not (failed := self._failed.get(reading.digest)):
            self._result.searched += reading.analysis is not None
            return records.store(self._db, reading, self._pack)
        if failed.has_changed and failed is not reading:
            self.unread.append(index)
            return None
        return failed.error


def drop_vanished_files(db: Database, roots: Sequence[PathLike], result: Scan, prune: bool) -> None:
    """Forgets the paths, never the photos, of files that were moved or deleted.

    A missing file in a missing or empty folder may be on an unplugged drive, so its path stays
    unless the same photo has just been seen elsewhere, or `prune` says that it is gone.
    """
    photos = listed([photo for _, photo in result.outcomes if isinstance(photo, int)])
    elsewhere = set(db.column(f"SELECT path FROM files WHERE photo IN {LISTED}", photos))
    missed = set(elsewhere)
    for root in roots:
        prefix = os.fsencode(Path(os.path.realpath(root), "_"))[:-1]
        after = prefix[:-1] + bytes([prefix[-1] + 1])
        missed.update(
            db.column("SELECT path FROM files WHERE path > ? AND path < ?", prefix, after)
        )
    missed.difference_update(os.fsencode(file.real) for file, _ in result.outcomes)
    is_in_use = cache(lambda folder: any(folder.glob("*")))
    vanished = [
        (stored,)
        for stored in missed
        if _is_gone(path := Path(os.fsdecode(stored)))
        and (prune or stored in elsewhere or is_in_use(path.parent))
    ]
    if vanished:
        with db.transaction():
            db.run_many("DELETE FROM files WHERE path = ?", vanished)


def _is_gone(path: Path) -> bool:
    """A file in a folder that cannot be entered may well be there."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
