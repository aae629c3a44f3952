import numpy as np
import pytest

from mien.people.grouping import Faces, place
from mien.people.labels import NOBODY
from tests.support import Crowd


def placed(descriptors, scenes=None, doubtful=(), labels=None, barred=(), side_views=()):
    rows = np.arange(len(descriptors))
    faces = Faces(
        np.array(descriptors, np.float32),
        rows if scenes is None else np.array(scenes),
        ~np.isin(rows, doubtful),
        np.isin(rows, side_views),
        np.full(len(rows), NOBODY) if labels is None else np.array(labels),
    )
    return place(faces, barred, 0.5, len(rows)).tolist()


def test_doubtful_faces_join_a_group_but_start_none():
    crowd = Crowd()
    looks = [*crowd.looks(crowd.person(), 4), *crowd.looks(crowd.person(), 3)]
    labels = placed(looks, doubtful=[3, 4, 5, 6])
    assert labels[:4] == [labels[0]] * 4 and labels[4:] == [NOBODY] * 3


def test_doubtful_faces_bridge_nothing():
    crowd = Crowd()
    a, b = crowd.person(), crowd.person()
    between = [(a * t + b * (1 - t)) / np.hypot(t, 1 - t) for t in np.linspace(0.1, 0.9, 30)]
    labels = placed([*crowd.looks(a, 3), *crowd.looks(b, 3), *between], doubtful=range(6, 36))
    assert labels[0] != labels[3] and labels[21] == NOBODY


def test_siblings_who_are_always_together_stay_apart():
    crowd = Crowd(spread=0.2)
    one = crowd.person()
    looks = [*crowd.looks(one, 12), *crowd.looks(crowd.near(one, 0.25), 12)]
    labels = placed(looks, scenes=[*range(12)] * 2)
    assert len(set(labels[:12])) == len(set(labels[12:])) == 1 and labels[0] != labels[12]


@pytest.mark.parametrize("seed", range(10))
def test_siblings_who_are_sometimes_together_stay_apart_in_any_order(seed):
    crowd = Crowd(seed, spread=0.2)
    one, order = crowd.person(), crowd.random.permutation(24)
    looks = np.vstack([crowd.looks(one, 12), crowd.looks(crowd.near(one, 0.25), 12)])
    labels = np.array(placed(looks[order], scenes=np.r_[0:12, 6:18][order]))[np.argsort(order)]
    assert len(set(labels[:12])) == len(set(labels[12:])) == 1 and labels[0] != labels[12]


def test_one_photo_together_keeps_lookalikes_apart():
    crowd = Crowd(spread=0.25)
    one = crowd.person()
    looks = np.vstack([crowd.looks(one, 100), crowd.looks(crowd.near(one, 0.15), 100)])
    labels = placed(looks, scenes=[*range(199), 0])
    assert set(labels[:100]).isdisjoint(labels[100:])


def test_identical_faces_in_one_photo_are_different_people():
    assert len(set(placed([Crowd().person()] * 4, scenes=[0] * 4))) == 4


def test_new_faces_join_and_settled_ones_never_move():
    crowd = Crowd()
    looks = [*crowd.looks(crowd.person(), 6), *crowd.looks(crowd.person(), 2)]
    labels = placed(looks, labels=[7, 7, 7, 9] + [NOBODY] * 4)
    assert labels[:6] == [7, 7, 7, 9, 7, 7] and labels[6] == labels[7] > 9


def test_rejected_faces_form_a_group_of_their_own():
    crowd = Crowd()
    looks = crowd.looks(crowd.person(), 6)
    labels = placed(looks, labels=[1] * 4 + [NOBODY] * 2, barred=[(4, 1), (5, 1)])
    assert labels[4] == labels[5] > 1


def test_only_a_side_view_may_lie_further_from_its_group():
    crowd = Crowd(spread=0.02)
    person = crowd.person()
    looks = [*crowd.looks(person, 5), crowd.near(person, 0.53), crowd.near(person, 0.53)]
    labels = placed(looks, side_views=[5])
    assert labels[5] == labels[0] != labels[6]
