import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mien
from tests.support import Crowd


def partition(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels.tolist())}


@given(st.integers(0, 999), st.lists(st.integers(1, 60), min_size=1, max_size=6))
def test_people_come_apart_at_any_norm_and_order(seed, counts):
    crowd = Crowd(seed)
    order = crowd.random.permutation(sum(counts))
    descriptors = np.vstack([crowd.looks(crowd.person(), count) for count in counts])[order]
    labels = mien.whispers(descriptors * crowd.random.uniform(0.1, 9, (len(order), 1)), cutoff=0.5)
    assert partition(labels) == partition(np.repeat(range(len(counts)), counts)[order])
    assert set(labels) == set(range(len(counts)))


def test_the_same_seed_gives_the_same_labels():
    descriptors = np.random.default_rng(0).normal(size=(300, 4))
    assert (mien.whispers(descriptors, 0.1) == mien.whispers(descriptors, 0.1)).all()


@pytest.mark.parametrize("tremor", [0, 0.02, 0.1])
def test_duplicates_and_bursts_do_not_split_off(tremor):
    crowd = Crowd()
    looks = crowd.looks(crowd.person(), 8)
    bursts = [crowd.near(look, tremor) for look in looks[:3] for _ in range(120)]
    assert set(mien.whispers(np.vstack([looks, bursts]), cutoff=0.5)) == {0}


def test_one_child_in_thousands_of_photos_and_moods_is_one_group():
    crowd = Crowd(spread=0.2)
    moods = crowd.looks(crowd.person(), 20)
    assert set(mien.whispers(np.vstack([crowd.looks(mood, 150) for mood in moods]), 0.5)) == {0}


def test_a_face_between_two_people_does_not_join_them():
    crowd = Crowd()
    a, b = crowd.person(), crowd.person()
    labels = mien.whispers(np.vstack([crowd.looks(a, 10), crowd.looks(b, 10), a + b]), cutoff=0.5)
    assert partition(labels[:20]) == partition(np.repeat([0, 1], 10))


def test_a_near_edge_outweighs_two_far_ones():
    crowd = Crowd(spread=0.14)
    face = crowd.person()
    near, far = crowd.looks(crowd.near(face, 0.2), 2), crowd.looks(crowd.near(face, 0.44), 3)
    labels = mien.whispers(np.vstack([face, near, far]), cutoff=0.5)
    assert labels[0] == labels[1] != labels[3]


def test_a_cutoff_past_a_right_angle_joins_everyone():
    crowd = Crowd()
    looks = np.vstack([crowd.looks(crowd.person(), 40) for _ in range(5)])
    assert not mien.whispers(looks, 1.3).any()


def test_edge_cases():
    assert mien.whispers([]).tolist() == []
    assert mien.whispers(np.empty((0, 128))).tolist() == []
    assert mien.whispers(np.zeros((3, 4))).tolist() == [0, 1, 2]
    with pytest.raises(mien.MienError, match="finite"):
        mien.whispers([[np.nan, 1]])
