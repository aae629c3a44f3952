import json
import os
import re
import resource
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn

import mien
from mien import MienError
from mien.datasets.cutouts import Cutout
from mien.datasets.labelled import Dataset, Example
from mien.layouts import FIVE_POINTS, Layout
from mien.training.batches import Batches
from mien.training.recipes import RECIPES
from mien.vision.framing import Framing
from tests import labels
from tests.faults.support import Started
from tests.support import ROOT


@pytest.fixture
def kaggle(tmp_path):
    labels.write_kaggle(tmp_path / "kaggle", 40)
    return tmp_path / "kaggle/training.csv"


def tiny(count=15):
    torch.manual_seed(0)
    layers = nn.AvgPool2d(4), nn.Conv2d(1, 8, 3, 2), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten()
    dense = nn.Dropout(0.1), nn.Linear(968, 64), nn.ReLU(), nn.Linear(64, 2 * count)
    return nn.Sequential(*layers, *dense)


def train(data, out="run", **settings):
    usual = {
        "recipe": "cnn96",
        "network": tiny(),
        "batch_size": 8,
        "epochs": 2,
        "models": "offline",
    }
    return mien.train(data, out, **usual | settings)


def weights(run):
    return torch.cat([each.flatten().float() for each in run.network.state_dict().values()])


def test_a_users_own_network_learns_and_its_best_epoch_is_what_is_saved(kaggle):
    run = train(kaggle, epochs=150, learning_rate=3e-3)
    assert run.evaluation.model.rmse < 0.7 * run.evaluation.mean_shape.rmse
    saved = torch.load("run/checkpoint.pt")["best"]
    assert all(torch.equal(saved[f"network.{k}"], v) for k, v in run.network.state_dict().items())
    assert {path.name for path in Path("run").iterdir()} == {
        "checkpoint.pt",
        "model.onnx",
        "report.html",
    }
    for private in (Path.cwd(), ROOT, sys.prefix):
        assert os.fsencode(private) not in run.model.read_bytes()
    onnx.checker.check_model(run.model)


def test_the_checkpoint_that_is_kept_is_the_best_and_not_the_last(kaggle):
    def spoil(epoch):
        if epoch.number == 2:
            network[-1].bias.data += 5

    network = tiny()
    run = train(kaggle, network=network, epochs=3, on_epoch=spoil)
    assert run.history[2].validation_error > 5 * run.history[1].validation_error
    assert run.network[-1].bias.mean() < 1


def test_a_stopped_run_ends_exactly_as_an_unbroken_one_and_another_seed_does_not(kaggle):
    def stop(epoch):
        if epoch.number == 2:
            raise KeyboardInterrupt

    whole, epochs = train(kaggle, "whole", epochs=4), []
    with pytest.raises(KeyboardInterrupt):
        train(kaggle, "broken", epochs=4, on_epoch=stop)
    resumed = train(kaggle, "broken", epochs=4, on_epoch=lambda epoch: epochs.append(epoch.number))
    assert epochs[0] > 1 and torch.equal(weights(whole), weights(resumed))
    assert not torch.equal(weights(whole), weights(train(kaggle, "other", epochs=4, seed=1)))
    with pytest.raises(MienError, match="differs in its learning rate"):
        train(kaggle, "whole", learning_rate=0.5)
    Path("whole/checkpoint.pt").write_bytes(b"junk")
    with pytest.raises(MienError, match=r"checkpoint\.pt: it is damaged"):
        train(kaggle, "whole")
    Path("whole/checkpoint.pt").unlink()
    with pytest.raises(MienError, match=r"model\.onnx: it exists"):
        train(kaggle, "whole")


def test_the_command_goes_on_after_a_kill_and_after_ctrl_c(kaggle, run):
    words = ["train", kaggle, "--recipe", "nose", "--epochs", "40", "-o", "run", "--json"]
    words += ["--models", "offline"]
    with subprocess.Popen([sys.executable, "-m", "mien", *words], stdout=subprocess.PIPE) as first:
        assert json.loads(first.stdout.readline())["number"] == 1
        first.send_signal(signal.SIGKILL)
    assert not Path("run/model.onnx").exists()
    second = Started("-m", "mien", *words)
    assert json.loads(second.stdout.readline())["number"] > 1
    second.send_signal(signal.SIGINT)
    assert "The same command goes on" in second.ended(130).said
    *epochs, scores = run(*words).records
    assert epochs[0]["number"] > 1 and epochs[-1]["number"] == 40
    assert scores["rmse"] < scores["mean_shape"]["rmse"]
    assert mien.KeypointModel("run/model.onnx").layout.names == ("nose_tip",)


def test_a_full_disk_is_named_and_keeps_the_last_checkpoint(kaggle):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(*_):
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, usual[1]))

    try:
        with pytest.raises(OSError, match=r"run/checkpoint\.pt"):
            train(kaggle, on_epoch=fill_disk)
        with pytest.raises(OSError, match="'run'"):  # while it cuts the faces out
            train(kaggle)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert [path.name for path in Path("run").iterdir()] == ["checkpoint.pt"]
    assert len(torch.load("run/checkpoint.pt")["history"]) == 1


TWO_PROCESSES = """
import os, sys, torch
from tests.training.test_run import tiny, train

network, seen = tiny(), []
network.register_forward_hook(lambda m, x, y: seen.append(x[0].detach()) if m.training else None)
train(sys.argv[1], network=network)
world = torch.distributed.get_world_size()
torch.save((world, seen[0], list(network.parameters())), f"rank{os.environ['RANK']}.pt")
"""


def test_two_processes_share_each_batch_and_end_with_equal_weights(kaggle):
    Path("two.py").write_text(TWO_PROCESSES)
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *place]
    environment = os.environ | {
        "PYTHONPATH": str(ROOT),
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
    }
    subprocess.run([*launch, "two.py", kaggle], check=True, env=environment, timeout=240)
    (world, seen_a, weights_a), (_, seen_b, weights_b) = (torch.load(f"rank{n}.pt") for n in (0, 1))
    assert world == 2 and len(seen_a) == len(seen_b) == 4 and not torch.equal(seen_a, seen_b)
    assert all(map(torch.equal, weights_a, weights_b))
    assert not torch.equal(weights_a[0], next(tiny().parameters()))
    assert Path("run/model.onnx").exists()


def test_a_few_faces_teach_the_shipped_model_a_new_layout_that_detect_then_marks(tmp_path, run):
    file = tmp_path / "<b>faces&/labels.json"
    labels.write_coco(file, 30)
    file.write_text(file.read_text().replace('"Chin"', '"<script>$x^$"'))
    done = run("train", file.parent, "-o", "run", "--epochs", 25, "--models", "offline")
    assert (
        "mean shape" in done.stdout
        and "mien detect PHOTO --keypoints run/model.onnx" in done.stderr
        and "Licence: 300-W" in done.stderr
        and "These chose the epoch" in done.stderr
    )

    truth = labels.write_coco(tmp_path / "new/labels.json", 4, seed=9)[3]
    found = run(
        "detect",
        "new/images/face3.jpg",
        "--keypoints",
        "run/model.onnx",
        "--json",
        "--models",
        "offline",
    )
    assert_allclose(found.records[0]["faces"][0]["keypoints"], truth, atol=6)
    assert any("300-W" in terms for terms in mien.KeypointModel("run/model.onnx").card.licences)

    page = Path("run/report.html").read_text()
    assert "<script" not in page and "<b>faces" not in page and "&lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    for part in ("Loss curves", "Best", "Worst", "by point", "cumulative", "filters", "Heatmaps"):
        assert part in page


def test_fine_tuning_starts_from_exactly_the_shipped_network(tmp_path):
    labels.write_pts(tmp_path / "faces", 20)
    run = mien.train("faces", "run", epochs=1, learning_rate=1e-9, models="offline")
    assert run.history[0].validation_error < 1.5 and run.evaluation.model.nme < 3


@pytest.mark.parametrize("name", ["resnet96", "resnet18", "heatmap", "teacher"])
def test_each_large_recipe_becomes_a_working_model(tmp_path, name):
    labels.write_pts(tmp_path / "faces", 3)
    small = RECIPES[name] if name == "resnet96" else replace(RECIPES[name], size=(64, 64))
    mien.train("faces", "run", recipe=small, epochs=1, from_scratch=True, models="offline")
    [face] = mien.detect("faces/face00.jpg", keypoints="run", models="offline")
    assert face.keypoints.shape == (68, 2) and np.isfinite(face.keypoints).all()
    assert ("Heatmaps" in Path("run/report.html").read_text()) == (name in ("heatmap", "teacher"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"network": tiny(3)}, r"must take \(N, 1, 96, 96\) and give \(N, 30\)"),
        ({"recipe": "cnn"}, r"must take \(N, 1, 180, 240\)"),
        ({"epochs": 0}, "needs an epoch"),
        ({"learning_rate": 1e30}, "lower the learning rate"),
    ],
)
def test_what_cannot_be_trained_is_explained(kaggle, settings, message):
    with pytest.raises(MienError, match=message):
        train(kaggle, **settings)


def test_what_is_no_face_is_learnt_from_whole_pictures_without_the_points_that_nobody_marked():
    spots = np.random.default_rng(0).integers(20, 76, (12, 2))
    examples = [
        Example(
            f"row {n}",
            cv2.circle(np.zeros((96, 96), np.uint8), spot.tolist(), 5, 255),
            np.array([spot, [np.nan] * 2]),
        )
        for n, spot in enumerate(spots)
    ]
    data = Dataset("spots", "", Layout(("spot", "never")), examples)
    card = train(data, recipe=replace(RECIPES["cnn96"], whole_picture=False), network=tiny(1)).card
    assert (
        card.framing.whole_picture and card.framing.face is None and card.layout.names == ("spot",)
    )


def test_one_eye_alone_is_not_mirrored_onto_the_other(tmp_path):
    for n, points in enumerate(labels.write_pts(tmp_path / "eyes", 10)):
        Path(f"eyes/face{n:02}.pts").write_text(labels.pts_text(points[36:42]))
    recipe = replace(RECIPES["cnn96"], whole_picture=False)
    eyes = mien.read_dataset("eyes")
    eyes = replace(eyes, layout=replace(eyes.layout, mirror=(3, 2, 1, 0, 5, 4)))
    assert train(eyes, recipe=recipe, network=tiny(6)).card.layout.mirror is None


def test_unlabelled_pictures_cannot_be_trained_on(kaggle):
    with pytest.raises(MienError, match="it has no labels"):
        train(kaggle.with_name("test.csv"))


def test_an_epoch_has_every_hand_label_and_as_many_of_a_models():
    cutouts = [Cutout(np.zeros((4, 4, 3), np.uint8), np.zeros((5, 2)), np.eye(3))] * 100
    batches = Batches(
        cutouts,
        Framing.face_crop((8, 8), True),
        FIVE_POINTS,
        8,
        model_labelled=np.arange(100) >= 20,
    )
    first, second = (set(np.concatenate(batches.plan(epoch))) for epoch in (0, 1))
    assert len(first) == 40 and first != second and set(range(20)) <= first & second
