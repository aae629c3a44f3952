"""Calling functions in a second process, so that a decoder's crash cannot end this one.

One process serves every thread, and so holds each network once. It is a plain subprocess:
multiprocessing would run the user's script again, or fork a server that has threads.
"""

import atexit
import gc
import io
import logging
import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

from mien.errors import MienError
from mien.media.parallel import CORES

Result = TypeVar("Result")

_IDLE_SECONDS = 5  # after which a process gives its memory back
_MOST_THREADS = 12  # On photos of crowds each comes to hold about 50 MB.
_READY = b"mien's worker is ready\n"
_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve()"
_IS_PACKAGED = getattr(sys, "frozen", False)  # as an application, with no Python to start


class Crashed(Exception):
    """The process ended during a call."""


def start(preparation: str) -> None:
    """Starts the worker ahead of its first job. Meanwhile it calls a `module:function`."""
    if not _IS_PACKAGED:
        _workers.process("shared", preparation)


def apart(job: Callable[[], Result]) -> Result:
    """What a job gives or raises in the worker. It is `Crashed` only if it crashes on its own."""
    if _IS_PACKAGED:
        return job()
    try:
        return _workers.call("shared", job)
    except Crashed:
        with _workers.one_at_a_time:
            return _workers.call("for suspects", job)


def quieten_libraries() -> None:
    """For a process that is mien's own."""
    # Each core has a photo of its own, so further threads inside OpenCV would only contend.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # OpenBLAS's idle threads spin, from its import on. This lets them sleep after 2**20 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    warnings.filterwarnings("ignore", module="PIL")  # about damaged tags, which are passed over
    for chatty in ("PIL", "fontTools", "huggingface_hub"):
        logging.getLogger(chatty).addHandler(logging.NullHandler())


def serve() -> None:
    """The worker's side. Its input ends when its parent does, however that comes about."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    quieten_libraries()
    answers, writing = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Nothing that a library prints may get in.

    def answer(number: int, job: bytes) -> None:
        outcome = _outcome_of(job)
        with writing:
            _send(answers, number, outcome)

    with suppress(OSError):
        os.write(answers.fileno(), _READY)
    if sys.argv[1]:
        gc.disable()
        with suppress(Exception):  # A job will meet the same trouble, and report it.
            pkgutil.resolve_name(sys.argv[1])()
        gc.freeze()
        gc.enable()
    pool = ThreadPoolExecutor(min(CORES, _MOST_THREADS))
    for message in _messages(sys.stdin.buffer):
        pool.submit(answer, *message)
    os._exit(0)


def _outcome_of(job: bytes) -> bytes:
    try:
        return pickle.dumps((pickle.loads(job)(), None))
    except BaseException as error:
        error.add_note(traceback.format_exc())
        try:
            return pickle.dumps((None, error))
        except Exception:  # Those of compiled libraries often cannot be pickled.
            return pickle.dumps((None, RuntimeError(error.__notes__[-1])))


def _send(pipe: IO[bytes], number: int, content: bytes) -> None:
    with suppress(OSError):  # The other side has gone, which the reader finds out too.
        pickle.dump((number, content), pipe)
        pipe.flush()


def _messages(pipe: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


class _Process:
    """One worker, from its start to its end."""

    def __init__(self, preparation: str) -> None:
        self._popen = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, preparation, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is the parent's to answer.
        )
        self.input = cast(io.BufferedWriter, self._popen.stdin)
        self.has_ended = threading.Event()
        self._lock, self._was_used = threading.Lock(), False
        self._calls: dict[int, Future[bytes]] = {}
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        threading.Thread(target=self._end_when_idle, daemon=True).start()

    def submit(self, job: bytes) -> Future[bytes] | None:
        """The job's outcome to come, or None if the process has just ended."""
        with self._lock:
            if self.has_ended.is_set():
                return None
            call, self._was_used = Future[bytes](), True
            self._calls[id(call)] = call
            _send(self.input, id(call), job)
            return call

    def end(self) -> None:
        self._popen.kill()
        self._listener.join()

    def _listen(self) -> None:
        with cast(IO[bytes], self._popen.stdout) as output:
            started = any(line.endswith(_READY) for line in output)
            for number, outcome in _messages(output):
                self._calls.pop(number).set_result(outcome)
        self._popen.kill()
        status = self._popen.wait()
        with self._lock, suppress(OSError):
            self.has_ended.set()
            self.input.close()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        for call in self._calls.values():
            call.set_exception(
                Crashed(str(how).lower())
                if started or status < 0
                else MienError(f"{sys.executable}: it could not start mien's worker ({how})")
            )

    def _end_when_idle(self) -> None:
        while not self.has_ended.wait(_IDLE_SECONDS):
            with self._lock:
                if not (self._calls or self._was_used):
                    self.has_ended.set()
                    self._popen.kill()
                self._was_used = False


class _Workers:
    """This process's workers, each started when it is needed."""

    def __init__(self) -> None:
        self.one_at_a_time, self._lock = threading.Lock(), threading.Lock()
        self.processes: dict[object, _Process] = {}

    def process(self, role: str, preparation: str = "") -> _Process:
        # A worker keeps the environment of its start, so other weights need another worker.
        key = role, os.environ.get("MIEN_CACHE"), os.environ.get("MIEN_MODELS")
        with self._lock:
            if key not in self.processes or self.processes[key].has_ended.is_set():
                self.processes[key] = _Process(preparation)
            return self.processes[key]

    def call(self, role: str, job: Callable[[], Result]) -> Result:
        pickled, call = pickle.dumps(job), None
        while call is None:
            call = self.process(role).submit(pickled)
        outcome: tuple[Result, Any] = pickle.loads(call.result())
        if outcome[1] is not None:
            raise outcome[1]
        return outcome[0]


@atexit.register
def _end_all() -> None:
    for process in _workers.processes.values():
        process.end()


def _disown() -> None:
    """A forked copy must not keep its parent's workers alive, nor talk to them."""
    global _workers
    for process in _workers.processes.values():
        process.input.raw.close()
    _workers = _Workers()


_workers = _Workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
