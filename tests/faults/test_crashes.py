"""A decoder that crashes, and the worker process that takes the blow."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import psutil
import pytest

import mien
from benchmarks.processes import served
from mien.errors import PhotoError
from mien.media import worker
from mien.media.photo import Photo
from tests.faults.support import FRAGILE, OFFLINE, Started, contents, until, with_path
from tests.support import head, save


@pytest.fixture
def fatal(album):
    return save(head("biden"), album / "fatal.jpg")


def command(*words):
    return Started("-m", "mien", *words, *OFFLINE, "--json", environment=with_path(FRAGILE))


def test_sort_names_the_file_and_does_all_the_others(library, album):
    library.sort(album)
    fatal = save(head("biden"), album / "fatal.jpg")
    done = command("sort", album, "--library", "other.db").ended(1)
    assert f"{fatal}: reading it crashed a worker (segmentation fault)" in done.said
    assert contents("other.db") == contents(library.path)


@pytest.mark.parametrize("verb", ["identify", "detect", "enroll Ada"])
def test_the_other_commands_do_too(album, fatal, verb):
    done = command(*verb.split(), fatal, album / "o1.jpg").ended(1)
    crashed, good = map(json.loads, done.printed.splitlines())
    assert "crashed" in crashed["error"] and len(good["faces"]) == 1


def test_the_server_lives_on(album, fatal, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", with_path(FRAGILE)["PYTHONPATH"])
    with served("library.db", *OFFLINE) as address:
        site, token = address.split("/?token=")
        with httpx.Client(base_url=site, headers={"Authorization": f"Bearer {token}"}) as page:
            page.post("/api/scan", json={"path": str(album)}).raise_for_status()
            until(lambda: page.get("/api/job").json()["state"] != "running")
            job = page.get("/api/job").json()
    assert job["state"] == "done" and job["counts"]["photos"] == 7
    assert [problem.partition(":")[0] for problem in job["problems"]] == [str(fatal)]


UNGUARDED = """
import os, sys, time, mien
print("once", flush=True)
with mien.Library(models="offline") as library:
    (photo,) = library.sort(sys.argv[1]).photos
    assert "crashed" in photo.error
    assert library.sort(sys.argv[2]).photos[0].faces
print(os.fork() or time.sleep(600), flush=True)
time.sleep(600)
"""


def test_a_plain_script_runs_once_and_its_workers_die_with_it_though_a_fork_lives(album, fatal):
    Path("script.py").write_text(UNGUARDED)
    with Started("script.py", fatal, album / "o1.jpg", environment=with_path(FRAGILE)) as script:
        assert script.stdout.readline() == "once\n"
        fork = int(script.stdout.readline())
        try:
            assert len(script.family()) == 3
            script.kill()
            until(lambda: [process.pid for process in script.family()] == [fork])
        finally:
            os.kill(fork, signal.SIGKILL)
        assert script.ended(-signal.SIGKILL).printed == ""


def test_one_worker_serves_call_after_call_and_another_follows_a_killed_one():
    first = worker.apart(os.getpid)
    assert first == worker.apart(os.getpid) != os.getpid()
    os.kill(first, signal.SIGKILL)
    assert worker.apart(os.getpid) != first


def test_jobs_that_were_beside_a_crash_are_not_blamed():
    with ThreadPoolExecutor(9) as pool:
        innocent = [pool.submit(worker.apart, partial(time.sleep, 0.02)) for _ in range(4)]
        guilty = pool.submit(worker.apart, partial(os._exit, 3))
        innocent += [pool.submit(worker.apart, partial(time.sleep, 0.02)) for _ in range(4)]
    assert [job.exception() for job in innocent] == [None] * 8
    assert isinstance(guilty.exception(), worker.Crashed)


def test_errors_come_back_as_they_are_and_printing_does_no_harm():
    assert worker.apart(partial(os.write, 1, b"noise")) == 5
    with pytest.raises(PhotoError, match=r"gone\.jpg: no such file"):
        worker.apart(partial(Photo, "/gone.jpg"))


def test_an_idle_worker_ends(monkeypatch):
    monkeypatch.setattr(worker, "_IDLE_SECONDS", 0.05)
    monkeypatch.setenv("MIEN_CACHE", "for a worker of its own")
    process = worker.apart(os.getpid)
    until(lambda: not psutil.pid_exists(process))
    assert worker.apart(os.getpid) != process


def test_one_image_needs_no_worker(library, album, monkeypatch):
    monkeypatch.setenv("MIEN_MODELS", "for a worker of its own")
    monkeypatch.setattr("sys.executable", "/bin/false")
    assert len(library.identify(album / "both.jpg")) == 2
    with pytest.raises(mien.MienError, match="could not start"):
        library.sort(album)
