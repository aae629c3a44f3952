import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mien
from mien import Face, KeypointModel, MienError
from mien.geometry import framing, shifting, transform
from mien.layouts import IBUG_68, KAGGLE_15
from mien.media.photo import Photo
from mien.vision.keypoints import SHIPPED, keypoint_model
from mien.vision.pose import HEAD, head_pose
from tests.labels import PEOPLE, portrait
from tests.support import EXAMPLES


def nme(points, truth):
    return (
        100 * np.linalg.norm(points - truth, axis=1).mean() / np.linalg.norm(truth[36] - truth[45])
    )


def test_the_shipped_model_is_small_and_names_its_terms():
    assert SHIPPED.stat().st_size <= 3_000_000
    assert any("non-commercial" in terms for terms in KeypointModel().card.licences)


def test_it_scores_as_its_card_says_on_faces_that_it_never_saw(shared):
    scores = mien.evaluate(68, shared / "data/300w/val", models="standard")
    assert scores.model.nme <= 3.3 and scores.missed == 0


@pytest.mark.parametrize("name", PEOPLE)
def test_its_points_agree_with_the_detectors_and_the_15_follow_from_the_68(name, pack):
    pixels = portrait(name)[0]
    [five], [few], [all_68] = (mien.detect(pixels, keypoints=n, models=pack) for n in (5, 15, 68))
    named = dict(zip(KAGGLE_15.names, few.keypoints, strict=True))
    like_five = [
        "right_eye_center",
        "left_eye_center",
        "nose_tip",
        "mouth_right_corner",
        "mouth_left_corner",
    ]
    assert_allclose([named[name] for name in like_five], five.keypoints, atol=0.1 * five.size)
    assert_allclose(named["left_eye_outer_corner"], all_68.keypoints[45])
    assert five.pose is None and few.pose == all_68.pose and five.box == all_68.box


def test_recognition_is_the_same_whatever_points_were_asked_for(library):
    photo = EXAMPLES / "hopper.jpg"
    plain, marked = (mien.detect(photo, keypoints=n, models="offline") for n in (5, 68))
    assert_allclose(*(mien.describe(photo, faces, models="offline") for faces in (plain, marked)))
    library.enroll("Grace", photo, marked[0])
    assert library.identify(photo)[0].name == "Grace"


@pytest.mark.parametrize("degrees", [-45, 45, 90, 180])
def test_points_and_roll_follow_a_turned_photo(degrees, pack):
    pixels, points = portrait("obama-1")
    affine = framing(np.array([120, 120]), 1, -np.radians(degrees), (320, 320))
    [face] = mien.detect(Photo(pixels).warp(affine, (320, 320)), keypoints=68, models=pack)
    upright = head_pose(points)
    assert nme(face.keypoints, transform(affine, points)) < 2.5
    assert abs((face.pose.roll - upright.roll - degrees + 180) % 360 - 180) < 3
    assert_allclose(face.pose[:2], upright[:2], atol=4)


@pytest.mark.parametrize(("factor", "shift"), [(0.7, 0), (1.5, 0), (1, 0.2), (1, -0.2)])
@pytest.mark.parametrize("name", PEOPLE)
def test_a_loose_tight_or_misplaced_box_gives_the_same_points(name, factor, shift):
    pixels, points = portrait(name)
    [face] = mien.detect(pixels, models="offline")
    centre, half = face.centre + shift * face.size, factor * face.size / 2
    marks = keypoint_model(68).find(pixels, Face.upright((*centre - half, *centre + half)))
    assert nme(marks.points, points) < 2.5 and marks.presence > 0.5


def test_it_follows_a_moving_face_and_says_when_it_has_gone():
    (pixels, start), model = portrait("biden"), keypoint_model(68)
    points = start
    for step in range(1, 12):
        frame = Photo(pixels).warp(shifting(9 * step, 3 * step), (480, 360))
        points, presence = model.follow(frame, points)
        assert presence > 0.9
    assert nme(points, start + np.array([99, 33])) < 2.5
    flag = np.ascontiguousarray(
        Photo(EXAMPLES / "obama-1.jpg").at_least(1)[300:660, :240].repeat(2, 1)
    )
    for empty in (np.zeros_like(frame), np.full_like(frame, 128), flag):
        assert model.follow(empty, points).presence < 0.5


def test_lids_close_in_a_blink_and_lips_part_in_speech(shared):
    video, model = cv2.VideoCapture(str(shared / "data/video/portrait_d14.mp4")), keypoint_model(68)
    points, lids, lips = None, [], []
    while (frame := video.read()[1]) is not None:
        pixels = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        points = mien.detect(pixels, keypoints=68)[0].keypoints if points is None else points
        points, presence = model.follow(pixels, points)
        assert presence > 0.5
        gaps = points[[41, 40, 47, 46, 66]] - points[[37, 38, 43, 44, 62]]
        gaps = np.linalg.norm(gaps, axis=1) / np.linalg.norm(points[36] - points[45])
        lids.append(gaps[:4].mean())
        lips.append(gaps[4])
    assert min(lids) < 0.35 * np.median(lids)
    assert min(lips) < 0.02 and max(lips) > 0.08


def test_threads_may_share_a_model():
    pixels, points = portrait("collins")
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(lambda _: keypoint_model(68).follow(pixels, points).points, range(16))
        )
    assert (np.ptp(results, axis=0) == 0).all()


@given(yaw=st.floats(-70, 70), pitch=st.floats(-50, 50), roll=st.floats(-170, 170))
def test_a_turned_head_gives_back_its_angles(yaw, pitch, roll):
    def turn(points, a, b, degrees):
        """Turns axis `a` toward axis `b`."""
        turned = (points[:, a] + 1j * points[:, b]) * np.exp(1j * np.radians(degrees))
        points[:, a], points[:, b] = turned.real, turned.imag

    head = np.array([HEAD.get(name, (0, 0, 0)) for name in IBUG_68.names], float)
    turn(head, 2, 1, pitch)  # The nose, at negative z, rises.
    turn(head, 0, 2, yaw)  # The nose moves to the picture's right.
    turn(head, 0, 1, roll)
    assert_allclose(head_pose(80 * head[:, :2] + 200), (yaw, pitch, roll), atol=1e-6)


def test_yaw_points_the_way_that_real_heads_turn(shared):
    # In IMM, each person's photos 3 and 4 show them turned to either side.
    yaws = [
        [
            mien.detect(next((shared / "data/imm").glob(f"{person}-{view}?.jpg")), keypoints=68)[0]
            for view in (1, 3, 4)
        ]
        for person in (33, 34, 35)
    ]
    for ahead, *turned in yaws:
        assert abs(ahead.pose.yaw) < 8
        for face in turned:
            nose_offset = face.keypoints[30, 0] - face.keypoints[[0, 16], 0].mean()
            assert face.pose.yaw * np.sign(nose_offset) > 10


def with_card(path, change):
    model = onnx.load(SHIPPED)
    onnx.helper.set_model_props(model, change(json.loads(model.metadata_props[0].value)))
    onnx.save(model, path)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "no such model"),
        (
            lambda path: path.write_bytes(SHIPPED.read_bytes()[:9999]),
            "no ONNX model, or a damaged one",
        ),
        (lambda path: with_card(path, lambda card: {}), "does not name its points"),
        (lambda path: with_card(path, lambda card: {"mien": "{"}), "damaged"),
        (
            lambda path: with_card(path, lambda card: {"mien": json.dumps(card | {"format": 2})}),
            "newer",
        ),
    ],
)
def test_a_file_that_is_no_model_is_refused_by_name(tmp_path, make, message):
    make(tmp_path / "odd.onnx")
    with pytest.raises(MienError, match=rf"odd\.onnx: .*{message}"):
        mien.detect(portrait("biden")[0], keypoints=tmp_path / "odd.onnx", models="offline")


def test_a_whole_picture_model_that_knows_no_face_is_shown_the_whole_picture():
    model, (pixels, points) = KeypointModel(), portrait("biden")
    model.card = replace(
        model.card, framing=replace(model.card.framing, whole_picture=True, face=None)
    )
    assert nme(model.find(pixels, Face.upright((0, 0, 9, 9))).points, points) < 8
    [whole] = mien.detect(np.zeros((50, 80), np.uint8), keypoints=model, models="offline")
    assert whole.box == (0, 0, 79, 49)


def test_integers_hardly_move_the_points_and_a_damaged_cache_is_mended(tmp_path, monkeypatch):
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path / "cache"))
    KeypointModel()
    (cached,) = (tmp_path / "cache").iterdir()
    assert cached.stat().st_size < SHIPPED.stat().st_size / 2
    cached.write_bytes(cached.read_bytes()[:1000])
    pixels, points = portrait("biden")
    whole, exact = (KeypointModel(path).follow(pixels, points).points for path in (None, SHIPPED))
    span = np.linalg.norm(exact[36] - exact[45])
    assert 0 < np.linalg.norm(whole - exact, axis=1).mean() < 0.004 * span
