"""Each network beside its makers' own implementation, on the same pixels."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mien
from mien.geometry import overlaps
from mien.media.photo import Photo
from mien.models import catalogue
from mien.models.runtime import Network
from mien.vision.descriptors import Describer, normalised
from mien.vision.mtcnn import Mtcnn
from mien.vision.yunet import YuNet
from tests.support import head, in_a_row, left_to_right


@pytest.fixture
def picture():
    row = in_a_row(
        head("obama-2", side=200),
        head("hopper", side=200),
        head("collins", side=140),
        head("biden"),
    )
    return row.resize((864, 320), Image.Resampling.BICUBIC)


def theirs_left_to_right(records):
    assert len(records) == 4
    return sorted(records, key=lambda record: record["box"][0])


def test_yunet_and_sface_equal_opencv(shared, makers, picture):
    theirs = theirs_left_to_right(makers("opencv", picture))
    ours = left_to_right(YuNet(catalogue.YUNET).detect(np.asarray(picture), 0.8))
    for face, record in zip(ours, theirs, strict=True):
        assert face.box == pytest.approx(record["box"], abs=0.01)
        assert face.score == pytest.approx(record["score"], abs=1e-4)
        assert face.keypoints == pytest.approx(np.array(record["keypoints"]), abs=0.01)
    descriptors = Describer(catalogue.SFACE)(Photo(picture), [face.keypoints for face in ours])
    distances = mien.cosine_distances(descriptors, [record["descriptor"] for record in theirs])
    assert distances.diagonal().max() < 1e-3


def test_mtcnns_networks_equal_facenet_pytorchs(makers):
    theirs = makers("mtcnn_networks", head("hopper"))
    for weights, record in zip(catalogue.MTCNN.weights, theirs, strict=True):
        outputs = Network(weights)(np.array([record["crop"]], np.uint8))
        for ours, expected in zip(outputs, record["outputs"], strict=True):
            assert ours == pytest.approx(np.array(expected), abs=1e-4)


def test_mtcnn_agrees_with_facenet_pytorch(makers, picture):
    theirs = theirs_left_to_right(makers("mtcnn", picture))
    ours = left_to_right(Mtcnn(catalogue.MTCNN).detect(np.asarray(picture), 0.9))
    for face, record in zip(ours, theirs, strict=True):  # The two resample their crops differently.
        assert overlaps(face.box, record["box"]).item() > 0.8
        assert face.score == pytest.approx(record["score"], abs=0.01)
        assert np.abs(face.keypoints - record["keypoints"]).max() < 0.05 * face.size


def test_facenet_equals_facenet_pytorch_on_random_weights(makers, monkeypatch):
    picture, weights = head("hopper", side=160), catalogue.FACENET_VGGFACE2.weights
    expected = np.array([record["descriptor"] for record in makers("facenet", picture)])
    Path("reference.pth").rename(weights.file)
    monkeypatch.setenv("MIEN_MODELS", ".")
    monkeypatch.setenv("MIEN_CACHE", "cache")
    crop = np.asarray(picture)
    ours = normalised(Network(weights)(np.stack([crop, 255 - crop]))[0])
    assert ours == pytest.approx(expected, abs=2e-6)
    assert np.abs(expected[0] - expected[1]).max() > 1e-3  # The picture does reach the output.


def test_the_resnet_equals_dlib_and_its_alignment_agrees(makers, picture):
    theirs = theirs_left_to_right(makers("dlib", picture))
    expected = np.array([record["descriptor"] for record in theirs])
    crops = np.array([record["crop"] for record in theirs], np.uint8)
    assert Network(catalogue.DLIB_RESNET.weights)(crops)[0] == pytest.approx(expected, abs=1e-5)
    faces = left_to_right(mien.detect(picture, models="offline"))
    distances = mien.cosine_distances(mien.describe(picture, faces, models="offline"), expected)
    assert distances.diagonal().max() < catalogue.DLIB_RESNET.cutoff / 3
