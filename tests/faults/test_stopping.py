"""kill -9 and Ctrl-C at chosen steps, and then the same again. MIEN_STOPS=50 tries more steps."""

import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import mien
from mien.media.manifest import MANIFEST, read_manifest
from tests.faults.support import OFFLINE, Started, contents, with_path
from tests.support import fingerprint

STOPPED = Path(__file__).with_name("stopped.py")
STOPS = int(os.environ.get("MIEN_STOPS", 2))
STATUS = {"SIGKILL": [-signal.SIGKILL], "SIGINT": [130, -signal.SIGINT]}


def check_resuming(words, reset, resume, result, first=0.0):
    """Stops the command at steps from this share of its way on, by each signal in turn."""
    reset()
    steps = int(Started(STOPPED, "SIGINT", 0, *words).ended(0).printed.split()[-1])
    expected = result()
    for turn, share in enumerate(np.linspace(first, 1, STOPS + 2)[1:-1]):
        name = list(STATUS)[turn % 2]
        reset()
        Started(STOPPED, name, max(round(share * steps), 1), *words).ended(*STATUS[name])
        with mien.Library("work.db") as library:
            resume(library)
        assert result() == expected, (name, share)


def start_from(path):
    for file in Path().glob("work.db*"):
        file.unlink()
    if path:
        shutil.copy(path, "work.db")


def test_a_first_sort(album):
    def resume(library):
        with mien.Library("work.db", models="offline") as bound:
            bound.sort(album)

    words = "sort", album, "--library", "work.db", *OFFLINE
    check_resuming(words, lambda: start_from(None), resume, lambda: contents("work.db"))


def test_a_change_of_pack(shared, named):
    check_resuming(
        ("models", "use", "standard", "--library", "work.db"),
        lambda: start_from(named),
        lambda library: library.use("standard"),
        lambda: contents("work.db"),
    )
    assert {name for name, _ in contents("work.db")} == {"", "Barack Obama", "Grace Hopper"}


def test_exports_over_earlier_ones(named, album):
    def export(library):
        library.export_xmp(guesses=True)
        library.export_folders("out/people", copy=True)
        library.export_csv("out/faces.csv")

    def reset():
        shutil.rmtree("out", ignore_errors=True)
        for sidecar in album.glob("*.xmp"):
            sidecar.unlink()
        start_from(named)
        with mien.Library("work.db") as library:
            export(library)
            library.rename(1, "Barack")

    def result():
        made = {path: path.is_file() and path.read_bytes() for path in Path("out").rglob("*")}
        made[Path("out/people", MANIFEST)] = read_manifest(Path("out/people"))
        made |= {path: path.read_bytes() for path in album.iterdir()}
        with mien.Library("work.db") as library:
            assert library.sort(album).imported.faces == 0
        return made, contents("work.db")

    def resume(library):  # in a new process, as only that looks for a killed one's drafts
        Started("-m", "mien", *words).ended(0)

    words = ["export", "--xmp", "--guesses", "--folders", "out/people", "--csv", "out/faces.csv"]
    words += ["--library", "work.db", "--copy"]
    photos = fingerprint(album)
    check_resuming(words, reset, resume, result, first=0.7)
    assert photos.items() <= fingerprint(album).items()


def test_a_stopped_export_still_shows_the_photos_of_earlier_sorts(library, album):
    def interrupt(done, total):
        raise KeyboardInterrupt

    library.export_folders("out", only=library.sort(album), copy=True)
    library.rename(1, "Barack Obama")
    with pytest.raises(KeyboardInterrupt):
        library.export_folders("out", only=library.sort(album / "c1.jpg"), progress=interrupt)
    assert library.export_folders("out", only=library.sort(album / "c1.jpg")).files == 8
    assert [path.is_symlink() for path in Path("out/Barack Obama").iterdir()] == [False] * 4


WRITER = """
import sys, pathlib
from mien.media.writing import atomically
with atomically(pathlib.Path("out", sys.argv[1])) as draft:
    draft.write_text("whole")
    print(flush=True)
    sys.stdin.read()
"""


def test_a_killed_writers_draft_is_cleared_away_and_a_living_ones_is_not():
    killed, living = (Started("-c", WRITER, name, stdin=-1) for name in "ab")
    killed.stdout.readline(), living.stdout.readline()
    killed.kill()
    killed.ended(-signal.SIGKILL)
    assert len(list(Path("out").glob(".mien-*.part"))) == 2
    Started("-c", WRITER, "c", stdin=-1).ended(0)
    living.ended(0)
    assert {file.name: file.read_text() for file in Path("out").iterdir()} == dict.fromkeys(
        "bc", "whole"
    )


AT_IMPORT = """
import os, signal, sys
def on_event(event, arguments):
    if event == "import" and arguments[0] == {module!r} and os.getpid() == os.getpgid(0):
        if "sort" in sys.argv:
            os.killpg(0, signal.SIGINT)
sys.addaudithook(on_event)
"""


@pytest.mark.parametrize("module", ["typer", "numpy._core._exceptions"])
def test_ctrl_c_while_it_is_still_loading(tmp_path, module):
    Path("sitecustomize.py").write_text(AT_IMPORT.format(module=module))
    stopped = Started("-m", "mien", "sort", ".", environment=with_path(tmp_path)).ended(130)
    assert not stopped.said.strip()
