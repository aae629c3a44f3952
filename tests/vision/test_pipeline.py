"""One contract, over every pack."""

import math

import numpy as np
import pytest
from PIL import Image, ImageOps

import mien
from mien.geometry import overlaps
from mien.models.catalogue import PACKS
from mien.vision.quality import main_face
from tests.support import EXAMPLES, head, in_a_row, save


def descriptor(image, pack):
    return mien.describe(image, mien.detect(image, models=pack)[:1], models=pack)


def test_box_and_points_lie_on_the_face(pack):
    (face,) = mien.detect(EXAMPLES / "obama-1.jpg", models=pack)
    assert overlaps(face.box, (365, 85, 615, 435)).item() > 0.75
    assert 0.9 < face.score <= 1
    seen = [(437, 215), (549, 215), (495, 278), (432, 329), (553, 329)]  # model-labelled
    assert np.abs(face.keypoints - seen).max() < 15


def test_one_person_matches_and_others_do_not(pack):
    names = ["obama-1", "obama-2", "biden", "collins", "hopper"]
    descriptors = np.vstack([descriptor(EXAMPLES / f"{name}.jpg", pack) for name in names])
    assert np.linalg.norm(descriptors, axis=1) == pytest.approx(1, abs=1e-5)
    matches = mien.cosine_distances(descriptors, descriptors) < PACKS[pack].descriptor.cutoff
    assert np.argwhere(np.triu(matches, 1)).tolist() == [[0, 1]]


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (5000, 2), (640, 480)])
def test_no_face_is_an_empty_list(pack, size):
    blank = Image.new("RGB", size, "teal")
    assert mien.detect(blank, models=pack) == []
    assert mien.describe(blank, [], models=pack).shape == (0, 128)


@pytest.mark.parametrize("width", [90, 700, 3000])
def test_a_close_up_that_fills_the_frame(pack, width, tmp_path):
    close = Image.open(EXAMPLES / "obama-1.jpg").crop((360, 95, 620, 440))
    photo = save(close.resize((width, width * 4 // 3)), tmp_path / "close.jpg")
    (face,) = mien.detect(photo, models=pack)
    assert face.size > 0.8 * width


@pytest.mark.parametrize("size", [(4032, 3024), (14000, 2400)])
def test_faces_at_the_back_of_a_group_or_panorama(pack, size, tmp_path):
    photo = Image.new("RGB", size, "grey")
    sides = (600, 300, 200, 150, 110)  # The last face is some 55 px wide.
    places = [(size[0] * (i + 1) // 6, 400 + 250 * i) for i in range(len(sides))]
    for side, place in zip(sides, places, strict=True):
        photo.paste(head("obama-1", side=side), place)
    faces = mien.detect(save(photo, tmp_path / "group.jpg"), models=pack)
    assert len(faces) == len(sides)
    for face, side, place in zip(faces, sides, places, strict=True):
        assert face.centre == pytest.approx(np.add(place, side / 2), abs=side / 10)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_scan_that_lies_the_wrong_way_up(pack, degrees):
    upright = in_a_row(head("obama-1", side=300), head("hopper"), head("collins", side=160))
    turned = upright.rotate(degrees, expand=True)
    faces = mien.detect(turned, models=pack)
    assert [math.cos(face.roll + math.radians(degrees)) > 0.9 for face in faces] == [True] * 3
    distance = mien.cosine_distances(descriptor(turned, pack), descriptor(upright, pack)).item()
    assert distance < PACKS[pack].descriptor.cutoff / 4


def test_coordinates_mirror_about_pixel_centres(pack):
    picture = head("collins")
    (face,), (twin,) = (mien.detect(p, models=pack) for p in (picture, ImageOps.mirror(picture)))
    assert face.keypoints[0, 0] == pytest.approx(239 - twin.keypoints[1, 0], abs=1.5)


@pytest.mark.parametrize("box", [(365, 85, 615, 435), (330, 100, 660, 430)])
def test_a_callers_box_gives_the_same_descriptor(pack, box):
    photo = EXAMPLES / "obama-1.jpg"
    distance = mien.cosine_distances(
        mien.describe(photo, [box], models=pack), descriptor(photo, pack)
    )
    assert distance.item() < PACKS[pack].descriptor.cutoff / 5


def test_a_box_in_the_wrong_order_is_refused():
    with pytest.raises(mien.MienError, match="x1 < x2"):
        mien.describe(head("hopper"), [(100, 200, 50, 10)], models="offline")


@pytest.mark.parametrize(
    ("sides", "main"), [((240, 240), None), ((240, 240, 240), None), ((130, 300), 1), ((240,), 0)]
)
def test_only_a_clear_lead_makes_a_main_face(pack, sides, main):
    picture = in_a_row(*(head("obama-1", side=side) for side in sides))
    faces = sorted(mien.detect(picture, models=pack), key=lambda face: face.box)
    assert main_face(faces, picture.size) is (None if main is None else faces[main])


def test_cosine_distances():
    distances = mien.cosine_distances([[2, 0], [0, 3]], [[1, 0], [-5, 0], [0, 0]])
    assert distances.tolist() == [[0, 2, 1], [1, 1, 1]]
    assert mien.cosine_distances([], [[1, 0]]).shape == (0, 1)
    with pytest.raises(mien.MienError, match="cannot be compared"):
        mien.cosine_distances([[1, 0]], [[1, 0, 0]])
