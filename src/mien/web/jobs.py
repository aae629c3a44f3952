"""Scans and exports, which run in the background, one at a time."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mien.errors import LibraryError, MienError, cause_of
from mien.media.names import legible
from mien.people.library import Library

_MOST_PROBLEMS = 200
# A scan shows its people at least so many seconds apart, and spends at most this share on that.
_PEEK_SECONDS, _PEEK_SHARE = 2.0, 0.05


@dataclass
class Job:
    """The running job, or the latest."""

    kind: Literal["scan", "folders", "xmp"]
    state: Literal["running", "done", "cancelled", "failed"] = "running"
    done: int = 0  # files
    total: int | None = None  # unknown while they are being listed
    counts: dict[str, int] = field(default_factory=dict)  # of what it made, once it has ended
    problems: list[str] = field(default_factory=list)  # the first 200
    error: str | None = None
    fell_back: bool = False  # to the less accurate offline pack


class Jobs:
    def __init__(self, open_library: Callable[[], Library], on_end: Callable[[], None]) -> None:
        self.latest: Job | None = None
        self._open_library, self._on_end = open_library, on_end
        self._thread: threading.Thread | None = None
        self._cancel = threading.Event()

    def scan(self, folder: Path) -> Job:
        def work(library: Library, job: Job) -> list[str]:
            job.fell_back, peek_at = library.fell_back, 0.0

            def progress(done: int, total: int) -> None:
                nonlocal peek_at
                job.done, job.total = done, total
                if (started := time.monotonic()) > peek_at and library.db.setting("unsettled"):
                    library.settle()
                    spent = time.monotonic() - started
                    peek_at = started + max(_PEEK_SECONDS, spent / _PEEK_SHARE)

            result = library.sort(folder, progress=progress, cancel=self._cancel)
            job.counts = {"photos": len(result.photo_ids), "new": result.searched}
            job.counts["imported"] = result.imported.faces
            unread = [f"{photo.path}: {photo.error}" for photo in result.failures]
            return unread + result.imported.problems

        return self._start(Job("scan"), work)

    def export_folders(self, folder: Path, copy: bool) -> Job:
        def work(library: Library, job: Job) -> list[str]:
            job.counts = vars(library.export_folders(folder, copy=copy, progress=self._progress))
            return []

        return self._start(Job("folders"), work)

    def export_xmp(self, guesses: bool) -> Job:
        def work(library: Library, job: Job) -> list[str]:
            made = library.export_xmp(guesses=guesses, progress=self._progress)
            job.counts = {"sidecars": made.sidecars, "unchanged": made.unchanged}
            return made.problems

        return self._start(Job("xmp"), work)

    def cancel(self) -> None:
        self._cancel.set()

    def close(self) -> None:
        self.cancel()
        if self._thread:
            self._thread.join()

    def _progress(self, done: int, total: int) -> None:
        assert self.latest is not None
        self.latest.done, self.latest.total = done, total
        if self._cancel.is_set():
            raise InterruptedError

    def _start(self, job: Job, work: Callable[[Library, Job], list[str]]) -> Job:
        if self.latest and self.latest.state == "running":
            raise LibraryError("a scan or an export is running; wait for it, or stop it")
        self.latest = job
        self._cancel.clear()
        self._thread = threading.Thread(target=self._run, args=(job, work))
        self._thread.start()
        return job

    def _run(self, job: Job, work: Callable[[Library, Job], list[str]]) -> None:
        try:
            with self._open_library() as library:
                problems = work(library, job)
            job.problems = [legible(problem) for problem in problems[:_MOST_PROBLEMS]]
            job.counts["problems"] = len(problems)
        except InterruptedError:
            pass
        except Exception as error:  # The page must hear of it, or it would wait forever.
            job.error = legible(cause_of(error))
            if not isinstance(error, MienError | OSError):
                logging.getLogger(__name__).exception("The %s failed", job.kind)
        self._on_end()
        job.state = "failed" if job.error else "cancelled" if self._cancel.is_set() else "done"
