import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien import Face
from mien.geometry import fit_similarity, framing, overlaps, pair_off, resizing, suppress, transform

POINTS = np.array([(30, 40), (70, 40), (50, 60), (35, 80), (65, 80)], float)


@given(st.floats(0.1, 10), st.floats(-3, 3), st.floats(-500, 500))
def test_a_similarity_is_recovered_from_its_points(scale, roll, shift):
    affine = framing(np.array([shift, 7]), scale, roll, (64, 48))
    assert fit_similarity(POINTS, transform(affine, POINTS)) == pytest.approx(affine, abs=1e-6)


@given(st.floats(-3, 3))
def test_framing_by_a_faces_roll_makes_it_upright(roll):
    face = Face((0, 0, 100, 120), 1, POINTS).moved(framing(np.zeros(2), 1, -roll, (1, 1)))
    assert face.roll == pytest.approx(roll)
    assert face.moved(framing(face.centre, 2, face.roll, (9, 9))).roll == pytest.approx(0, abs=1e-9)
    assert face.size == pytest.approx((100 * 120) ** 0.5)


def test_resizing_keeps_the_pictures_edges():
    edges = np.array([[-0.5, -0.5], [99.5, 49.5]])
    assert transform(resizing((100, 50), (25, 10)), edges).tolist() == [[-0.5, -0.5], [24.5, 9.5]]


@pytest.mark.parametrize(
    ("other", "of_union", "of_smaller"),
    [
        ((0, 0, 4, 4), 1, 1),
        ((2, 0, 6, 4), 1 / 3, 0.5),
        ((1, 1, 3, 3), 0.25, 1),
        ((5, 5, 6, 6), 0, 0),
    ],
)
def test_overlaps(other, of_union, of_smaller):
    assert overlaps((0, 0, 4, 4), other).item() == pytest.approx(of_union)
    assert overlaps((0, 0, 4, 4), other, of_smaller=True).item() == pytest.approx(of_smaller)


def test_suppress_keeps_the_best_of_each_place():
    boxes = np.array([(0, 0, 10, 10), (1, 0, 11, 10), (20, 0, 30, 10)])
    assert suppress(boxes, np.array([0.5, 0.9, 0.7]), 0.3).tolist() == [1, 2]


def test_pair_off_uses_no_column_twice():
    assert pair_off(np.array([[2, np.inf], [1, 3]])) == {1: 0}
