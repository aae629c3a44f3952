"""A dask.distributed cluster as the executor of a scan."""

import os
import pickle
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from mien.errors import MienError, cause_of
from mien.media.folders import Found
from mien.media.worker import Crashed
from mien.models.catalogue import Pack
from mien.models.weights import prepare

Result = TypeVar("Result")

_SAMPLES = 20  # files that each worker must see before a scan starts
_RETURN_SHARE = 6  # of the timeout: how long a cluster may be without workers in mid-scan
_LOST = "the scheduler has gone"


class Cluster(Executor):
    """The workers of the scheduler at this address, which must be trusted.

    It waits `timeout` seconds for the scheduler, and as long again for a first worker.
    """

    def __init__(self, address: str, *, timeout: float = 10) -> None:
        try:
            distributed = import_module("distributed")
        except ImportError as error:
            raise MienError(
                "a cluster needs the cluster extra: `pip install '.[cluster]'` in mien's folder"
            ) from error
        self.address, self._timeout = address, timeout
        self.cores = 1  # of all workers together, as last counted
        self._jobs: set[Future[Any]] = set()
        self._closed = threading.Event()
        try:
            self._client = distributed.Client(address, timeout=timeout, set_as_default=False)
        except Exception as error:  # The types vary by protocol.
            raise self._error("no Dask scheduler answers there; check the address") from error
        self._executor = self._client.get_executor(pure=False)
        threading.Thread(target=self._watch, daemon=True).start()

    def check(self, pack: Pack, files: Sequence[Found]) -> None:
        """Raises unless every worker can read these files with this pack."""
        from importlib.metadata import version

        try:
            self._client.wait_for_workers(1, self._timeout)
        except TimeoutError:
            start = f"dask worker {self.address}"
            raise self._error(f"it has no workers; start some with `{start}`") from None
        self._count_cores()
        ours = version("mien")
        for worker, theirs in self._on_each(partial(version, "mien")).items():
            if theirs != ours:
                has = "no mien" if isinstance(theirs, ImportError) else f"mien {theirs}"
                raise self._error(f"worker {worker} has {has}; install mien {ours} there")
        spread = files[:: len(files) // _SAMPLES + 1]
        samples = [file.real for file in spread if os.access(file.real, os.R_OK)]
        for worker, problem in self._on_each(partial(_get_ready, pack, samples)).items():
            if problem:
                raise self._error(f"worker {worker}: {cause_of(problem)}")

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        """The result raises `Crashed` if the job kills workers, or else only a `MienError`."""
        job = Future[Result]()
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        try:
            task = self._executor.submit(pickle.loads, _sealed(partial(fn, *args, **kwargs)))
        except Exception as error:
            raise self._error(_LOST) from error
        task.add_done_callback(partial(self._pass_on, job))
        return job

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Leaves the cluster running, and takes back the jobs that are not done."""
        self._closed.set()
        self._client.close()

    def _on_each(self, job: Callable[[], object]) -> dict[str, Any]:
        """By worker, what a job gives or raises there."""
        try:
            outcomes = self._client.run(pickle.loads, _sealed(job), on_error="return")
        except OSError as error:
            raise self._error(_LOST) from error
        # A worker that has just died is no reason to stop.
        return {who: each for who, each in outcomes.items() if not isinstance(each, OSError)}

    def _pass_on(self, job: Future[Result], task: Future[Result]) -> None:
        from distributed import KilledWorker

        with suppress(InvalidStateError):  # The job was cancelled.
            if task.cancelled():
                self._fail(job, _LOST)
            elif (error := task.exception()) is None:
                job.set_result(task.result())
            elif isinstance(error, KilledWorker):
                job.set_exception(Crashed("several of the cluster's"))
            elif isinstance(error, Crashed):
                job.set_exception(error)
            else:
                self._fail(job, f"a worker failed ({type(error).__name__}: {error})")

    def _fail(self, job: Future[Any], cause: str) -> None:
        with suppress(InvalidStateError):
            job.set_exception(self._error(f"{cause}; sort again to go on"))

    def _count_cores(self) -> int:
        cores = sum(self._client.nthreads().values())
        self.cores = max(cores, 1)
        return int(cores)

    def _watch(self) -> None:
        """Dask itself would wait for workers for ever."""
        staffed_at = time.monotonic()
        while not self._closed.wait(1):
            try:
                if self._count_cores() or not self._jobs:
                    staffed_at = time.monotonic()
                elif time.monotonic() > staffed_at + _RETURN_SHARE * self._timeout:
                    self._fail_all("all its workers have gone")
            except Exception:
                self._fail_all(_LOST)

    def _fail_all(self, cause: str) -> None:
        for job in self._jobs.copy():
            self._fail(job, cause)

    def _error(self, cause: str) -> MienError:
        return MienError(f"{self.address}: {cause}")


def _sealed(job: Callable[[], object]) -> bytes:
    """A job that `pickle.loads` runs. The scheduler sees only bytes, and so needs no mien."""

    class Call:
        def __reduce__(self) -> tuple[Callable[[], object], tuple[()]]:
            return job, ()

    return pickle.dumps(Call())


def _get_ready(pack: Pack, paths: Sequence[str]) -> None:
    for path in paths:
        if not os.access(path, os.R_OK):
            raise MienError(f"it cannot read {path}; mount the photos there at the same path")
    prepare(pack)
