"""The real command, in a process of its own."""

import os
import pty
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import mien
from tests.support import EXAMPLES, fingerprint, head, save

OFFLINE = ("--models", "offline")


def names_in(record):
    return [face["name"] for face in sorted(record["faces"], key=lambda face: face["box"])]


def test_detect_prints_the_contracts_json(run, pack):
    (record,) = run("detect", EXAMPLES / "collins.jpg", "--json", "--models", pack).records
    (face,) = record.pop("faces")
    assert record == {"path": str(EXAMPLES / "collins.jpg"), "width": 512, "height": 512}
    assert list(face) == ["box", "score", "keypoints"] and np.shape(face["keypoints"]) == (5, 2)
    assert not Path("library.db").exists()


def test_sort_goes_on_past_broken_files_and_counts_the_skipped(run, album):
    (album / "cut.jpg").write_bytes((album / "o1.jpg").read_bytes()[:2000])
    shutil.copy(album / "cut.jpg", album / "cut again.jpg")
    (album / "notes.txt").write_text("not a photo")
    (album / "._o1.jpg").write_text("left by macOS")
    (album / "clip.mov").write_bytes(b"\0\0\0\x14ftypqt  ")
    save(head("biden"), album / "raw.dng", format="TIFF")
    save(head("biden"), album / "\udcff\x1b[2J.jpg")
    done = run("sort", "album", "gone", "--out", "people", "--json", *OFFLINE, status=1)
    failed = {r["path"]: r["faces"] for r in done.records if "error" in r}
    assert failed == {"album/cut.jpg": [], "album/cut again.jpg": [], "gone": []}
    assert len(done.records) == 11
    assert list(done.records[0]["faces"][0])[3:] == ["person", "name", "confirmed"]
    assert "album/cut.jpg: the file ends early" in done.stderr
    assert "Skipped 1 camera RAW file and 1 video." in done.stderr and "Next:" in done.stderr
    assert len(list(Path("people").glob("*/*"))) == 9
    assert "\x1b" not in run("detect", "album", status=1).stdout


def test_naming_and_correcting(run, album):
    run("sort", album, *OFFLINE)
    run("people", "rename", "1", "2")
    assert "name:2 or id:2" in run("people", "forget", "2", "--yes", status=1).stderr
    run("people", "rename", "name:2", "[bold]Barack")
    assert "[bold]Barack" in run("people", "list").stdout
    faces = run("people", "show", "[bold]barack", "--json").records
    assert [face["confirmed"] for face in faces] == [True] * 4
    run("people", "reject", faces[0]["face"])
    run("people", "assign", album / "c1.jpg", "Eileen")
    run("people", "merge", "2", "Eileen")
    assert len(run("find", "Eileen").stdout.splitlines()) == 4
    assert run("people", "undo", "--json").records == [{"undone": "merge"}]
    assert run("find", album / "c1.jpg").stdout == f"{album / 'c1.jpg'}\n"
    assert run("export", "--csv", "a.csv", "--folders", "out", "--json").records[0]["rows"] == 8

    for refusal in ("", "n\n"):
        assert "[y/N]" in run("people", "forget", "Eileen", typed=refusal, status=1).stderr
    run("people", "forget", "Eileen", typed="y\n")
    listed = run("people", "list", "--json").records
    assert [person["name"] for person in listed] == ["[bold]Barack", None, None]


def test_enroll_from_folders_takes_names_as_they_are(run, album):
    save(head("obama-1"), Path("known/Barack_Obama/1.jpg"))
    save(head("hopper"), Path("known/007/1.jpg"))
    save(Image.new("RGB", (50, 50)), Path("known/Nobody/1.jpg"))
    assert "no face" in run("enroll", "--from-folders", "known", *OFFLINE, status=1).stderr
    assert names_in(run("identify", album / "both.jpg", "--json").records[0]) == [
        "Barack_Obama",
        "007",
    ]
    assert len(run("people", "show", "007", "--json").records) == 1


def test_enroll_asks_in_a_terminal_and_refuses_elsewhere(run, album):
    assert "2 faces" in run("enroll", "Ada", album / "both.jpg", *OFFLINE, status=1).stderr
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"7\n2\n")
    command = [sys.executable, "-m", "mien", "enroll", "Ada", album / "both.jpg", *OFFLINE]
    subprocess.run(command, stdin=terminal, check=True, timeout=60)
    os.close(keyboard), os.close(terminal)
    second = mien.detect(album / "both.jpg", models="offline")[1]
    assert run("people", "show", "Ada", "--json").records[0]["box"] == pytest.approx(
        second.box, abs=0.1
    )


def test_ask_shows_the_picture_and_learns_from_each_answer(run, album):
    browser = Path("browser").resolve()
    browser.write_text('#!/bin/sh\ncp "${1#file://}" shown.jpg; echo noise\n')
    browser.chmod(0o755)
    photos = [album / name for name in ("o1.jpg", "o2.jpg", "c1.jpg", "h1.jpg")]
    typed = "Barack Obama\n\nbarack obama\n"
    done = run("identify", *photos, "--ask", "--json", *OFFLINE, typed=typed, BROWSER=browser)
    assert [names_in(r) for r in done.records] == [["Barack Obama"]] * 2 + [
        [None],
        ["Barack Obama"],
    ]
    assert done.stderr.count("Who is") == 3
    assert Image.open("shown.jpg").size == (240, 240)


def test_camera(run):
    clip = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 30, (240, 240))
    for light in np.linspace(0, 1, 15):
        clip.write(np.asarray(head("hopper", light))[..., ::-1].copy())
    clip.release()
    run("identify", "camera", "--camera", "clip.avi", "--ask", *OFFLINE, typed="Grace\n")
    assert "Grace" in run("identify", EXAMPLES / "hopper.jpg").stdout
    assert "gives no picture" in run("identify", "camera", "--camera", "99", status=1).stderr


def test_draw_writes_pictures_and_never_over_a_photo(run, album):
    before = fingerprint(album)
    for _ in range(2):
        run("identify", album / "both.jpg", "--draw", "named.png", *OFFLINE)
    assert (
        np.abs(np.asarray(Image.open("named.png"), int) - Image.open(album / "both.jpg")).max()
        > 100
    )
    run("detect", album, "--draw", "marked", *OFFLINE)
    assert len(list(Path("marked").iterdir())) == 7
    for out in (album / "o1.jpg", album):
        assert (
            "did not draw it"
            in run("detect", album / "o1.jpg", "--draw", out, *OFFLINE, status=1).stderr
        )
    assert fingerprint(album) == before


def test_compare(run, album):
    assert run("compare", album / "o1.jpg", album / "both.jpg", "--json", *OFFLINE).records[0][
        "same"
    ]
    assert "Different people" in run("compare", album / "o1.jpg", album / "h1.jpg", *OFFLINE).stdout
    blank = save(Image.new("RGB", (50, 50)), Path("blank.png"))
    assert (
        "blank.png: no face" in run("compare", album / "o1.jpg", blank, *OFFLINE, status=1).stderr
    )


def test_calibrate_draws_and_stores(run):
    for name in ("obama-1", "biden", "hopper", "collins"):
        for light in (0.7, 1, 1.2):
            save(head(name, light), Path(f"family/{name}/{light}.jpg"))
    save(Image.open(EXAMPLES / "obama-1.jpg").crop((0, 0, 300, 900)), Path("flags/1.jpg"))
    options = "--without-faces", "flags", "--false-match-rate", "0.001", "--save", "--json"
    (result,) = run("calibrate", "family", *options, *OFFLINE).records
    assert result["extrapolated"] and result["true_match_rate"] == 1
    assert Image.open("calibration.png").width > 1000
    with mien.Library(models="offline") as library:
        assert (library.cutoff, library.threshold) == (result["cutoff"], result["threshold"])
    assert "no subfolders" in run("calibrate", "flags", *OFFLINE, status=1).stderr


def test_models_list_shows_the_pack_in_use(run, album):
    run("sort", album / "o1.jpg", *OFFLINE)
    packs = {r["pack"]: r["in_use"] for r in run("models", "list", "--json").records}
    assert packs == {"standard": False, "offline": True, "facenet": False, "arcface": False}


def test_ctrl_c_stops_a_scan_cleanly(run, album):
    for number in range(300):
        (album / f"{number}.jpg").write_bytes((album / "both.jpg").read_bytes() + bytes(number + 1))
    script = "import mien.people.scan as s, mien.cli.app as a; s._SAVE_EVERY_SECONDS = 0; a.main()"
    with (
        mien.Library(models="offline") as library,
        subprocess.Popen(
            [sys.executable, "-c", script, "sort", album, *OFFLINE], stderr=-1
        ) as scan,
    ):
        while not library.db.value("SELECT count(*) FROM photos") and scan.poll() is None:
            pass
        scan.send_signal(signal.SIGINT)
        assert b"Traceback" not in scan.communicate(timeout=60)[1]
        assert 0 < library.db.value("SELECT count(*) FROM photos") < 300
        assert library.people()


@pytest.mark.parametrize(
    "words",
    [
        "sort",
        "sort . --copy",
        "detect . --models best",
        "detect . --keypoints 7",
        "detect . --draw one.jpg",
        "enroll Ada",
        "export",
        "people rename 1",
        "calibrate . --false-match-rate 2",
    ],
)
def test_wrong_usage_exits_with_2(run, words):
    assert "Usage:" in run(*words.split(), status=2).stderr


def test_a_mistyped_library_is_not_created(run):
    assert "no library yet" in run("find", "Ada", "--library", "typo.db", status=1).stderr
    assert run("people", "list", "--library", "typo.db", "--json").records == []
    assert not Path("typo.db").exists()


@pytest.mark.parametrize("group", ["", "people", "models"])
def test_help_cuts_no_summary_short(run, group):
    assert "...\n" not in run(*group.split(), "--help", COLUMNS=80).stdout.split("Commands:")[1]


def test_version(run):
    assert run("--version").stdout == f"mien {version('mien')}\n"


def test_a_photo_without_a_filter_is_asked_for_that_alone(run):
    message = run("filter", EXAMPLES / "hopper.jpg", status=2).stderr
    assert "--with" in message and "--virtual-camera" not in message


def test_detect_says_where_to_see_the_points(run):
    assert "--draw" in run("detect", EXAMPLES / "hopper.jpg", "--keypoints", 68, *OFFLINE).stderr


def test_help_loads_nothing_heavy_and_telemetry_is_off():
    script = (
        "import os, sys, mien.cli.app; print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    )
    bare = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    words = subprocess.check_output([sys.executable, "-c", script], text=True, env=bare).split()
    assert words[0] == "1" and not {"numpy", "cv2", "onnxruntime", "PIL", "rich"} & set(words)


def test_an_empty_argument_is_not_the_current_folder(run, album):
    assert "empty" in run("sort", "", status=2).stderr


def test_drawn_pictures_are_not_taken_for_photos(run, album):
    for out in ("drawn.jpg", "drawn.png"):
        run("detect", album / "o1.jpg", "--draw", album / out, *OFFLINE)
    assert len(run("sort", album, "--json", *OFFLINE).records) == 7
    assert len(run("detect", album / "drawn.png", "--json").records[0]["faces"]) == 1
