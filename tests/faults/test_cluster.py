"""A real scheduler and real worker processes, on the loopback address alone."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import mien
from mien import MienError
from tests.faults.support import FRAGILE, Started, contents, until, with_path
from tests.support import head, save


class Site:
    def __init__(self, stack):
        self.stack = stack
        self.scheduler = stack.enter_context(
            LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
            )
        )
        self.address = self.scheduler.scheduler_address
        self.client = stack.enter_context(Client(self.address, set_as_default=False))

    def hire(self, count, environment=()):
        words = "-m", "distributed.cli.dask_worker", self.address, "--no-nanny", "--nthreads", 1
        words += "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        workers = [Started(*words, environment=environment, **quiet) for _ in range(count)]
        for worker in workers:
            self.stack.callback(dismiss, worker)
        self.client.wait_for_workers(count, 120)
        return workers


def dismiss(worker):
    worker.kill()
    worker.wait()
    until(lambda: not worker.family())


@pytest.fixture
def site():
    with ExitStack() as stack:
        yield Site(stack)


def test_a_killed_worker_and_a_crashing_decoder_leave_the_local_result(site, library, album):
    for number in range(20):
        save(head("biden", 0.7 + number / 50), album / f"b{number}.jpg")
    library.sort(album)
    victim, survivor = site.hire(2, with_path(FRAGILE))

    def kill_one(done, total):
        if done == 3:
            victim.kill()

    with mien.Library("far.db", models="offline") as far, mien.Cluster(site.address) as cluster:
        assert far.sort(album, executor=cluster, progress=kill_one).searched == 27
    assert contents("far.db") == contents(library.path)

    fatal = save(head("collins", 0.8), album / "fatal.jpg")
    words = "sort", album, "--cluster", site.address, "--library", "far.db", "--json"
    done = Started("-m", "mien", *words).ended(1)
    records = map(json.loads, done.printed.splitlines())
    assert [each["path"] for each in records if "crashed" in each.get("error", "")] == [str(fatal)]
    assert victim.poll() == -signal.SIGKILL and survivor.poll() is None


def test_a_photo_that_kills_whole_workers_is_reported(site, library, album):
    site.scheduler.scheduler.allowed_failures = 0
    site.hire(2, with_path(FRAGILE))
    fatal = save(head("biden"), album / "fatal-to-parent.jpg")
    with mien.Cluster(site.address) as cluster:
        assert "crashed a worker" in library.sort(fatal, executor=cluster).photos[0].error
        assert library.sort(album / "o1.jpg", executor=cluster).searched == 1


def test_unfit_workers_are_named_before_anything_is_read(site, library, album, tmp_path):
    def refusal(change):
        """Each of these changes to the worker makes it fail an earlier check than the last."""
        site.client.run(exec, f"import os, sys; {change}", {})
        with pytest.raises(MienError, match=r"worker tcp://127") as error:
            library.sort(album, executor=cluster)
        return str(error.value)

    Path("old/mien-0.0.1.dist-info").mkdir(parents=True)
    Path("old/mien-0.0.1.dist-info/METADATA").write_text("Name: mien\nVersion: 0.0.1\n")
    Path("broken").mkdir()
    Path("broken/pnet.lz4").write_text("no weights")
    site.hire(1, {"MIEN_CACHE": str(tmp_path / "empty"), "MIEN_MODELS": str(tmp_path / "broken")})
    with mien.Cluster(site.address) as cluster:
        assert "pnet.lz4: its SHA-256 is not" in refusal("pass")
        assert f"cannot read {album}" in refusal("os.access = lambda path, mode: False")
        assert "has mien 0.0.1" in refusal(f"sys.path.insert(0, {str(tmp_path / 'old')!r})")
        assert "has no mien" in refusal("sys.path[:] = [os.path.dirname(os.__file__)]")
    assert contents(library.path) == []


def test_a_cluster_that_falls_away_ends_the_sort_and_keeps_what_is_done(site, library, album):
    with mien.Cluster(site.address, timeout=0.3) as cluster:
        with pytest.raises(MienError, match="no workers; start some"):
            library.sort(album, executor=cluster)
        (worker,) = site.hire(1)
        with pytest.raises(MienError, match="all its workers have gone"):
            library.sort(album, executor=cluster, progress=lambda *_: worker.kill())
        job = cluster.submit(print)
        site.scheduler.close()
        with pytest.raises(MienError, match="scheduler has gone"):
            job.result(60)
    assert 0 < library.sort(album).searched < 7


def test_no_scheduler_or_no_extra_is_explained(monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{unheard.getsockname()[1]}", "nonsense://"):
            with pytest.raises(MienError, match="no Dask scheduler answers"):
                mien.Cluster(address, timeout=0.2)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MienError, match=r"\[cluster\]"):
        mien.Cluster(address)
