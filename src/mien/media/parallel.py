"""Keeping every core busy with photos. Decoders and networks release Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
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
