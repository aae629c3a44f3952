"""Keeping every core busy with photos. Decoders and networks release Python's lock."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

Progress: TypeAlias = Callable[[int, int], None]  # how many are done, and of how many
Job = TypeVar("Job")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(
    work: Callable[[Job], Result], jobs: Sequence[Job], progress: Progress | None = None
) -> Generator[Result, None, None]:
    """Each job's result, in order. Only a few are worked out ahead of the caller."""
    pool, ahead = ThreadPoolExecutor(CORES), 2 * CORES
    waiting: deque[Future[Result]] = deque(pool.submit(work, job) for job in jobs[:ahead])
    try:
        for done in range(len(jobs)):
            result = waiting.popleft().result()
            if done + ahead < len(jobs):
                waiting.append(pool.submit(work, jobs[done + ahead]))
            if progress:
                progress(done + 1, len(jobs))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


class Budget:
    """An amount that threads share. Two may always go on, however much they take."""

    def __init__(self, total: float) -> None:
        self._total, self._taken, self._change = total, list[float](), threading.Condition()

    @contextmanager
    def spending(self, amount: float) -> Iterator[None]:
        with self._change:
            self._change.wait_for(
                lambda: len(self._taken) < 2 or sum(self._taken) + amount <= self._total
            )
            self._taken.append(amount)
        try:
            yield
        finally:
            with self._change:
                self._taken.remove(amount)
                self._change.notify_all()
