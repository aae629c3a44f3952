from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien import MienError
from mien.datasets.labelled import Dataset, Example
from mien.datasets.splits import groups, split
from mien.layouts import IBUG_68

RANDOM = np.random.default_rng(0)
PIXELS, POINTS = RANDOM.integers(0, 255, (96, 96), np.uint8), RANDOM.uniform(0, 96, (68, 2))


def face(image, points=None, **more):
    points = RANDOM.uniform(0, 96, (68, 2)) if points is None else points
    return Example("", Path(image) if isinstance(image, str) else image, points, **more)


def dataset(*examples):
    return Dataset("faces", "", IBUG_68, list(examples))


@pytest.mark.parametrize(
    ("a", "b", "together"),
    [
        (face("party.jpg"), face("party.jpg"), True),
        (face("image_0001.png"), face("image_0001_mirror.jpg"), True),
        (face("afw_111076519_1.jpg"), face("afw_111076519_2_mirror.jpg"), True),
        (face("01-1m.jpg", person="01"), face("01-2m.jpg", person="01"), True),
        (face("image_005_1.jpg"), face("image_005_2.jpg"), True),
        (face("a_png.rf.0f3c.jpg"), face("a_png.rf.77b1.jpg"), True),
        (face(PIXELS), face(PIXELS[:, ::-1]), True),
        (face("a.jpg", POINTS), face("b.jpg", (95, 0) + POINTS[::-1] * (-1, 1)), True),
        (face("image_0001.png"), face("image_0002.png"), False),
        (face("face_1.jpg"), face("face_2.jpg"), False),
        (face(PIXELS), face(PIXELS.T), False),
    ],
)
def test_what_belongs_together(a, b, together):
    assert len(groups(dataset(a, b))) == (1 if together else 2)


@pytest.mark.parametrize("photos", [("a", "b", "c"), ("june/a", "june/b", "may/a")])
def test_a_folder_for_each_person_keeps_each_person_whole(photos):
    faces = dataset(*(face(f"all/{person}/{photo}.jpg") for person in range(5) for photo in photos))
    assert sorted(map(len, groups(faces))) == [3] * 5


@given(sizes=st.lists(st.integers(1, 9), min_size=2, max_size=30), seed=st.integers(0, 99))
def test_a_split_has_everyone_on_exactly_one_side(sizes, seed):
    people = [str(person) for person, size in enumerate(sizes) for _ in range(size)]
    faces = dataset(*(face(f"{n}.jpg", person=person) for n, person in enumerate(people)))
    training, validation = split(faces, seed)
    assert training and validation and len(training) + len(validation) == len(faces)
    assert not {e.person for e in training.examples} & {e.person for e in validation.examples}
    assert validation.examples == split(faces, seed)[1].examples


def test_a_checkpoint_is_never_chosen_by_a_models_own_labels():
    faces = dataset(*(face(f"{max(n, 19)}/{n}.jpg", model_labelled=n >= 20) for n in range(200)))
    assert not any(each.model_labelled for each in split(faces)[1].examples)


def test_one_person_cannot_be_split():
    with pytest.raises(MienError, match="at least two different people or photos"):
        split(dataset(face("a.jpg"), face("a_mirror.jpg")))
