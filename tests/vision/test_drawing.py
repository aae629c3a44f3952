import numpy as np
import pytest
from fontTools.ttLib import TTFont

from mien import Face
from mien.media.photo import Photo
from mien.vision import fonts
from mien.vision.drawing import draw


def has(font, text):
    return set(map(ord, text)) <= set(TTFont(font, fontNumber=0).getBestCmap())


@pytest.mark.parametrize(
    "name", ["Zoë", "Мария", "山田", "김민준", "प्रिया", "مريم", "Ada 山田 प्रिया"]
)
def test_each_letter_gets_a_font_that_has_it(name):
    if not all(fonts._font_with(letter) for letter in name):
        pytest.skip("no font for this script is installed")
    pieces = fonts.runs(name)
    assert "".join(piece for piece, _ in pieces) == name
    assert all(has(font, piece) for piece, font in pieces)


@pytest.mark.parametrize("box", [(0, 0, 40, 40), (260, 160, 299, 199), (0, 0, 299, 199)])
def test_a_label_stays_inside_the_picture_and_the_photo_is_unchanged(box):
    pixels = np.zeros((200, 300, 3), np.uint8)
    picture = draw(Photo(pixels), [Face(box, 1, np.zeros((5, 2)))], ["Grace Hopper"], points=False)
    lettering = np.argwhere(np.asarray(picture).min(axis=2) > 150)
    assert len(lettering) > 40 and not pixels.any()
    assert (lettering > 0).all() and (lettering < (199, 299)).all()
