"""Running mien and its peers as whole processes."""

import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
PEERS_PYTHON = Path(__file__).parents[1] / ".venv-peers/bin/python"
FAISS_PYTHON = Path(__file__).parents[1] / ".venv-faiss/bin/python"
MESH_PYTHON = Path(__file__).parents[1] / ".venv-mesh/bin/python"


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # the peaks of the process and of its children, added up
    output: str

    @property
    def photos(self):
        return [json.loads(line) for line in self.output.splitlines()]


@contextmanager
def _peaks_of(parent):
    """Kilobytes by process, as last seen. `wait4` would count this process's own in."""
    peaks, ended = {}, threading.Event()

    def watch():
        while not ended.wait(0.05):
            with suppress(OSError, TypeError):  # A process has just ended.
                lists = Path(f"/proc/{parent}/task").glob("*/children")
                for pid in (parent, *(pid for each in lists for pid in each.read_text().split())):
                    status = Path(f"/proc/{pid}/status").read_text()
                    peaks[pid] = int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peaks
    finally:
        ended.set()
        watcher.join()


def run(*command, allowed=(0,)):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=errors
        )
        with _peaks_of(process.pid) as peaks:
            process.wait()
            seconds = time.perf_counter() - started
        output.seek(0), errors.seek(0)
        if process.returncode not in allowed:
            raise RuntimeError(f"{command} failed:\n{errors.read()}")
        return Run(seconds, sum(peaks.values()) / 1024, output.read())


def mien(*arguments, allowed=(0,)):
    return run(sys.executable, "-m", "mien", *arguments, allowed=allowed)


@contextmanager
def served(library, *options, verb=("serve",)):
    """The address of `mien serve`. It must stop quietly at Ctrl-C."""
    words = [*verb, "--no-browser", "--port", "0", "--library", library, *options]
    with tempfile.TemporaryFile("w+") as errors:
        command = [sys.executable, "-m", "mien", *map(str, words)]
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job would not.
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, preexec_fn=heed
        ) as process:
            try:
                yield process.stdout.readline().strip()
            finally:
                process.send_signal(signal.SIGINT)
        errors.seek(0)
        said = errors.read()
        if "Traceback" in said or process.returncode not in (0, 130):
            raise RuntimeError(f"mien serve failed:\n{said}")


def launch_chromium(playwright, camera_clip=None):
    """Debian's browser. A clip of JPEG frames one after another plays as its camera."""
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    if camera_clip:
        flags += ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
        flags += [f"--use-file-for-fake-video-capture={camera_clip}"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def mien_sort(folder, pack="standard"):
    """A first sort, into a new library, with a folder for each person."""
    with tempfile.TemporaryDirectory() as scratch:
        places = ["--library", f"{scratch}/library.db", "--out", f"{scratch}/people"]
        return mien("sort", folder, "--json", "--models", pack, *places)


def peer_sort(name, folder):
    return run(PEERS_PYTHON, PEERS / "sort.py", name, folder)
