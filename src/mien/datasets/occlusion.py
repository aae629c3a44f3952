"""Things in front of a face. The points behind them stay where they are."""

import cv2
import numpy as np
from numpy.random import Generator

from mien.geometry import Floats, Pixels, framing, transform

# A hand as strokes from knuckle to tip and their widths, in hand lengths: thumb, fingers, palm.
_STROKES = np.array(
    [
        ((-0.3, -0.1), (0, -0.32)),
        ((-0.1, -0.14), (0.4, -0.17)),
        ((-0.1, -0.05), (0.46, -0.06)),
        ((-0.1, 0.05), (0.42, 0.06)),
        ((-0.1, 0.14), (0.32, 0.17)),
        ((-1, 0), (-0.15, 0)),
    ]
)
_THICKNESSES = (0.12, 0.11, 0.11, 0.11, 0.1, 0.38)


def occlude(pixels: Pixels, surroundings: Pixels, random: Generator) -> None:
    """Draws a hand, a piece of the face's surroundings or the photo's edge over an input."""
    size = np.array(pixels.shape[1::-1])
    kind, angle = random.random(), random.uniform(-np.pi, np.pi)
    if kind < 0.4:
        _draw_hand(pixels, size * random.normal((0.5, 0.75), (0.14, 0.1)), random)
    elif kind < 0.88:
        sides = size.min() * random.uniform(0.12, 0.55, 2)
        shape = (tuple(size * random.uniform(0.15, 0.85, 2)), tuple(sides), np.degrees(angle))
        mask = np.zeros(pixels.shape[:2], np.uint8)
        if random.random() < 0.5:
            cv2.ellipse(mask, shape, 1, -1)
        else:
            cv2.fillConvexPoly(mask, cv2.boxPoints(shape).astype(np.int32), 1)
        spot = random.random(2) * surroundings.shape[1::-1]
        affine = framing(spot, random.uniform(0.7, 2), angle, tuple(size))
        piece = cv2.warpAffine(
            surroundings, affine[:2], size.tolist(), borderMode=cv2.BORDER_REFLECT
        )
        cv2.copyTo(piece, mask, pixels)
    else:
        depth = round(size.min() * random.uniform(0.05, 0.3))
        np.rot90(pixels, int(random.integers(4)))[:depth] = 0


def _draw_hand(pixels: Pixels, centre: Floats, random: Generator) -> None:
    height, width = pixels.shape[:2]
    cheeks = pixels[height * 2 // 5 : height * 3 // 5, width // 4 : width * 3 // 4]
    skin = np.array(cv2.mean(cheeks)[:3]) * random.uniform(0.75, 1.2)
    length, angle = min(width, height) * random.uniform(0.55, 0.95), random.normal(np.pi / 2, 1)
    strokes = _STROKES + random.normal(0, 0.02, _STROKES.shape)
    ends = transform(framing(np.zeros(2), length, angle, (1, 1)), strokes) + centre
    hand, mask = pixels.copy(), np.zeros((height, width), np.uint8)
    for shade, share in ((random.uniform(0.5, 0.95), 1), (0.95, 0.75), (1.03, 0.4)):  # rounded
        for (a, b), thickness in zip(ends.astype(int).tolist(), _THICKNESSES, strict=True):
            stroke = max(round(length * thickness * share), 1)
            cv2.line(hand, a, b, (skin * shade).tolist(), stroke)
            cv2.line(mask, a, b, 1, stroke)
    cv2.copyTo(cv2.GaussianBlur(hand, (0, 0), length * random.uniform(0.005, 0.02)), mask, pixels)
