import json
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import settings

os.environ["HF_HUB_OFFLINE"] = "1"  # Only the tests that start a hub of their own may use one.

import mien
from tests.support import ROOT, SHARED, head, in_a_row, save

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

# A background job ignores Ctrl-C, and so would every command that a test starts and interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("MIEN_MODELS", str(SHARED / "models"))
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MIEN_LIBRARY", str(tmp_path / "library.db"))
    monkeypatch.setenv("BROWSER", "true")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shared():
    if not (SHARED / "models").is_dir():
        pytest.skip("needs the research data and weights; point MIEN_SHARED at their folder")
    return SHARED


@pytest.fixture(params=["standard", "offline"])
def pack(request):
    if request.param == "standard":
        request.getfixturevalue("shared")
    return request.param


@pytest.fixture
def library(tmp_path):
    with mien.Library(tmp_path / "library.db", models="offline") as opened:
        yield opened


@pytest.fixture
def album(tmp_path):
    """Obama in four photos, Hopper in three, Collins in one. One photo has both of the first."""
    folder = tmp_path / "album"
    for name, picture in {
        "o1": head("obama-1"),
        "o2": head("obama-1", 0.8),
        "o3": head("obama-1", 1.2),
        "h1": head("hopper"),
        "h2": head("hopper", 0.8),
        "c1": head("collins"),
        "both": in_a_row(head("obama-1"), head("hopper")),
    }.items():
        save(picture, folder / f"{name}.jpg", quality=92)
    return folder


@pytest.fixture
def run():
    """Runs the real command, and checks its exit status and that it shows no traceback."""

    def command(*arguments, status=0, typed="", **environment):
        done = subprocess.run(
            [sys.executable, "-m", "mien", *map(str, arguments)],
            input=typed,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            env=os.environ | {name: str(value) for name, value in environment.items()},
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        if "--json" in arguments:
            done.records = [json.loads(line) for line in done.stdout.splitlines()]
        return done

    return command


@pytest.fixture
def makers(tmp_path):
    """What a model's makers' own implementation finds in a picture."""
    python = ROOT / ".venv-peers/bin/python"
    if not python.exists():
        pytest.skip("needs the makers' implementations; run `python3 run.py peers`")

    def reference(model, picture):
        path = save(picture, tmp_path / "reference.png")
        script = ROOT / "benchmarks/peers/reference.py"
        return json.loads(subprocess.check_output([python, script, model, path]))

    return reference
