from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mien.datasets.augmentation import HARSH, Augmentation, augmented
from mien.datasets.cutouts import Cutout, cut_out
from mien.geometry import framing, transform
from mien.layouts import FIVE_POINTS, IBUG_68, Layout
from mien.media.photo import Photo
from tests.labels import portrait

SEEDS = st.integers(0, 2**32)
PAIR = Layout.named(["left_spot", "right_spot"])


def with_spots(size, points, sigma):
    """A black picture with a soft red spot under the first point and a green under the second."""
    x, y = np.meshgrid(np.arange(size[0]), np.arange(size[1]))
    spots = [250 * np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * sigma**2)) for a, b in points]
    return np.dstack([*spots, 0 * x]).round().astype(np.uint8)


def spot_in(plane):
    moments = cv2.moments(np.clip(plane - (plane.max() / 2 + plane.min() / 2), 0, None))
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


@given(
    seed=SEEDS,
    size=st.sampled_from([(80, 60), (96, 96), (240, 180)]),
    photo_scale=st.sampled_from([0.6, 1, 2.3, 4.1]),
    mirror=st.booleans(),
    roll=st.floats(-1, 1),
    blur=st.booleans(),
)
def test_a_marked_pixel_stays_under_its_point(seed, size, photo_scale, mirror, roll, blur):
    random = np.random.default_rng(seed)
    photo_size = tuple(round(side * photo_scale) + 1 for side in size)
    points = random.uniform(0.35, 0.65, (2, 2)) * photo_size
    photo = Photo(with_spots(photo_size, points, photo_size[0] / 25))
    view = framing(np.divide(photo_size, 2), 1 / photo_scale, roll, size)
    how = replace(HARSH, mirror=mirror, blur=blur, hue=0, dim=0, occlusion=0, faceless=0)
    pixels, moved = augmented(cut_out(photo, points, view, size), size, PAIR, how, random)
    assume((np.abs(moved / size - 0.5) < 0.38).all())
    spots = [spot_in(pixels[..., plane].astype(float)) for plane in ((1, 0) if mirror else (0, 1))]
    assert_allclose(moved, spots, atol=0.5 if blur else 0.2)


@pytest.fixture(scope="module")
def face():
    pixels, points = portrait("obama-1")
    return Cutout(pixels, points, np.eye(3))


def changed(face, how, seed=0, layout=IBUG_68):
    return augmented(face, (240, 240), layout, how, np.random.default_rng(seed))


def test_without_augmentation_nothing_changes(face):
    pixels, points = changed(face, Augmentation())
    assert_array_equal(pixels, face.pixels)
    assert_allclose(points, face.points)


@pytest.mark.parametrize(
    "change",
    [{"brightness": 2}, {"contrast": 2}, {"hue": 40}, {"blur": 1}, {"dim": 1}, {"occlusion": 1}],
    ids=str,
)
@given(seed=SEEDS)
def test_changes_of_appearance_leave_the_points_and_the_source_alone(face, change, seed):
    before = face.pixels.copy()
    results = [changed(face, Augmentation(**change), seed + step) for step in range(2)]
    assert any((pixels != before).any() for pixels, _ in results)
    assert_allclose(results[0][1], face.points)
    assert_array_equal(face.pixels, before)


@given(seed=SEEDS)
def test_turns_and_shifts_keep_within_their_limits(face, seed):
    _, points = changed(face, Augmentation(turn=20), seed)
    turn = np.angle(
        (points[45] - points[36]) @ [1, 1j] / ((face.points[45] - face.points[36]) @ [1, 1j])
    )
    assert abs(np.degrees(turn)) <= 20.001
    assert (
        np.abs(changed(face, Augmentation(shift=30 / 240), seed)[1] - face.points).max() <= 30.001
    )


def test_a_mirror_keeps_left_points_on_the_left_and_takes_gaps_along(face):
    gappy = face.points.copy()
    gappy[36] = np.nan
    _, points = changed(replace(face, points=gappy), Augmentation(mirror=1))
    assert np.flatnonzero(np.isnan(points[:, 0])).tolist() == [45]
    assert points[16, 0] > points[0, 0]


def test_a_layout_without_twins_is_never_mirrored(face):
    five = replace(face, points=face.points[:5])
    pixels, _ = changed(five, Augmentation(mirror=1), layout=replace(FIVE_POINTS, mirror=None))
    assert_array_equal(pixels, face.pixels)


def test_a_view_that_misses_the_face_has_no_points(face):
    assert np.isnan(changed(face, Augmentation(faceless=1))[1]).all()


@given(seed=SEEDS)
def test_a_blink_takes_the_lid_down_with_its_points_and_moves_nothing_else(seed):
    eye = np.array([(0, 0), (20, -10), (40, -10), (60, 0), (40, 10), (20, 10)], float)
    points = np.zeros((68, 2))
    points[36:42], points[42:48] = eye + np.array([40, 100]), eye + np.array([140, 100])
    pixels = np.zeros((240, 240, 3), np.uint8)
    pixels[:90] = 255  # the lids, down to their upper points
    closed, moved = changed(Cutout(pixels, points, np.eye(3)), Augmentation(blink=1), seed)
    for index in (37, 43):
        assert np.count_nonzero(closed[:, round(moved[index, 0]), 0]) == pytest.approx(
            moved[index, 1], abs=3
        )
    assert min(moved[41, 1] - moved[37, 1], moved[47, 1] - moved[43, 1]) <= 12
    assert_allclose(np.delete(moved, np.s_[36:48], 0), 0, atol=1e-9)


def test_a_cutout_shows_exactly_what_a_model_is_shown_in_use():
    photo = Photo(cv2.resize(portrait("hopper")[0], (1501, 1203)))
    view = framing(np.array([700, 650]), 0.23, 0.3, (112, 112))
    cutout = cut_out(photo, np.array([[700.0, 600], [800, 650]]), view, (112, 112))
    pixels, points = augmented(cutout, (112, 112), PAIR, Augmentation(), np.random.default_rng(0))
    assert_allclose(pixels, photo.warp(view, (112, 112)), atol=1)
    assert_allclose(points, transform(view, np.array([[700, 600], [800, 650]])))
