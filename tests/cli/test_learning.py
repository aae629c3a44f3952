import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import mien
from mien.datasets.evaluation import Scores
from tests import labels
from tests.support import EXAMPLES, fingerprint, head, in_a_row, save

OFFLINE = ("--models", "offline")


def table(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_dataset_counts_gaps_and_draws_samples(run, tmp_path):
    labels.write_kaggle(tmp_path / "kaggle")
    shown = run("dataset", "kaggle/training.csv").stdout
    assert "Kaggle CSV: 4 faces" in shown and "2 have every point, 2 some" in shown
    assert ["2", "50%", "mouth_left_corner"] in [line.split() for line in shown.splitlines()]
    assert np.asarray(Image.open("samples.jpg")).std() > 20
    labels.write_xml(tmp_path / "dlib/faces.xml")
    [summary] = run("dataset", "dlib", "--json", "--draw", "dlib/sheet.png").records
    assert (summary["format"], summary["faces"], summary["boxes_outside"]) == ("dlib XML", 3, 3)
    assert (
        "did not draw it"
        in run("dataset", "dlib", "--draw", "dlib/photos/face0.jpg", status=1).stderr
    )


def test_detect_gives_68_points_with_a_pose_and_draws_them(run):
    done = run(
        "detect", EXAMPLES / "biden.jpg", "--keypoints", 68, "--json", "--draw", "a.png", *OFFLINE
    )
    [face] = done.records[0]["faces"]
    assert np.shape(face["keypoints"]) == (68, 2) and set(face["pose"]) == {"yaw", "pitch", "roll"}
    drawn = Image.open("a.png")
    marks = [drawn.getpixel((round(x), round(y))) for x, y in face["keypoints"]]
    assert marks.count((0, 229, 255)) > 60  # The label may hide the chin's.


def test_scores_are_as_defined_and_pass_over_missing_labels():
    truth = np.array([[[0, 0], [10, 0]], [[0, 0], [np.nan, np.nan]]])
    scores = Scores(np.array([[[3, 4], [10, 0]], [[0, 1], [99, 99]]]), truth, np.array([10, 20]))
    assert_allclose(scores.by_face, [25, 5])
    assert (scores.nme, scores.failure_rate) == (15, 50)
    assert scores.rmse == pytest.approx((26 / 6) ** 0.5)


def test_evaluate_beats_the_mean_shape_and_counts_what_the_detector_misses(run, tmp_path):
    labels.write_pts(tmp_path / "faces", 6)
    [scores] = run("evaluate", 68, "faces", "--json", *OFFLINE).records
    assert scores["nme"] < 3 < scores["mean_shape"]["nme"] and scores["failure_rate"] == 0
    Image.new("RGB", (240, 240)).save("faces/face00.jpg")
    done = run("evaluate", 68, "faces", *OFFLINE)
    assert "RMSE" in done.stdout and "mean shape" in done.stdout and "missed 1" in done.stderr


def test_a_68_point_model_is_scored_on_kaggles_15_but_not_on_imms_58(tmp_path):
    labels.write_kaggle(tmp_path / "kaggle")
    assert mien.evaluate(68, "kaggle/training.csv", models="offline").model.rmse < 2
    labels.write_asf(tmp_path / "imm")
    with pytest.raises(mien.MienError, match="its 58 points are not the model's 68"):
        mien.evaluate(68, "imm", models="offline")


@pytest.mark.parametrize("data", ["kaggle", "kaggle/test.csv"])
def test_predict_writes_a_kaggle_submission(run, tmp_path, data):
    truth = labels.write_kaggle(tmp_path / "kaggle")[4:]
    run("predict", 68, data, "-o", "submission.csv", *OFFLINE)
    assert Path("submission.csv").read_bytes().startswith(b"RowId,Location")
    rows = np.array(table("submission.csv")[1:], float)
    assert rows[:, 0].tolist() == list(range(1, 35))
    assert_allclose(rows[:, 1], np.append(truth[0].ravel()[:4], truth[1]).clip(0, 96), atol=4)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,9,nose_tip_x", "row 2: test.csv has no ImageId 9"),
        ("1,1,ear_x", "row 2: .* not mark ear_x"),
    ],
)
def test_a_bad_lookup_table_is_refused_and_leaves_no_file(tmp_path, row, message):
    labels.write_kaggle(tmp_path)
    Path("table.csv").write_text(f"RowId,ImageId,FeatureName,Location\n{row}\n")
    with pytest.raises(mien.MienError, match=message):
        mien.predict(68, "test.csv", "out.csv", lookup="table.csv", models="offline")
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("out", ["test.csv", "training.csv", "IdLookupTable.csv", "new.jpg"])
def test_predict_never_replaces_the_users_files(tmp_path, out):
    labels.write_kaggle(tmp_path)
    before = fingerprint(tmp_path)
    with pytest.raises(mien.MienError, match="choose"):
        mien.predict(68, "test.csv", out, models="offline")
    assert fingerprint(tmp_path) == before


def test_predict_tables_every_face_and_names_what_it_cannot_read(run, tmp_path):
    save(in_a_row(head("biden"), head("hopper")), tmp_path / "=photos/two.jpg")
    Path("=photos/broken.jpg").write_bytes(b"\xff\xd8\xff")
    for _ in range(2):  # Its own earlier table may be replaced.
        done = run("predict", 15, "=photos", "-o", "points.csv", *OFFLINE, status=1)
    header, *rows = table("points.csv")
    assert "broken.jpg" in done.stderr and header[2:] == labels.KAGGLE_COLUMNS
    assert [row[:2] for row in rows] == [["'=photos/two.jpg", "1"], ["'=photos/two.jpg", "2"]]


def test_predict_says_why_it_wrote_no_labels(run, tmp_path):
    save(head("hopper", side=40), tmp_path / "small.png")
    said = run("predict", 68, "small.png", "-o", "labels.json", *OFFLINE).stderr
    assert "0 faces" in said and "small or doubtful" in said


def test_a_models_labels_read_back_as_model_labelled_data_wherever_they_move(tmp_path):
    truth = labels.write_pts(tmp_path / "here/photos", 5)
    mien.predict(68, "here/photos", "here/made/labels.json", models="offline")
    made = mien.read_dataset(Path(shutil.move("here", "there"), "made/labels.json"))
    with pytest.raises(mien.MienError, match="it exists"):  # It may have been corrected since.
        mien.predict(68, Path("there/photos"), "there/made/labels.json", models="offline")
    assert all(each.model_labelled for each in made.examples)
    assert made.licences == mien.KeypointModel().card.licences
    assert np.abs(made.points - truth).mean() < 1.5


@pytest.mark.parametrize("words", [["--recipe", "vgg"], ["--sigma", "2"], ["--epochs", "0"]])
def test_wrong_training_settings_are_wrong_usage(run, words):
    assert words[0] in run("train", "faces", "-o", "run", *words, status=2).stderr


def test_without_torch_only_training_is_refused(tmp_path):
    labels.write_pts(tmp_path / "faces")
    script = "import sys; sys.modules['torch'] = None; from mien.cli.app import main; main()"

    def without_torch(*words):
        command = [sys.executable, "-c", script, *words, *OFFLINE]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ)

    assert without_torch("dataset", "faces").returncode == 0
    assert without_torch("evaluate", "68", "faces").returncode == 0
    refused = without_torch("train", "faces", "-o", "run")
    assert refused.returncode == 1 and refused.stderr.startswith(
        "mien: training needs the train extra"
    )
