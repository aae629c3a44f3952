"""What part of a photo a keypoint model is shown."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from mien.face import Face
from mien.geometry import Affine, Floats, Pixels, Size, fit_similarity, framing, shifting, transform

# A detector's box in a face crop, as shares of the crop. This leaves a tenth free around the
# 68 points of the average face; the box lies higher than they do because it holds the forehead.
_FACE_SIZE, _FACE_HEIGHT = 0.8, 0.42


@dataclass(frozen=True)
class Framing:
    """A model's input: its size and colours, and where a face lies in it."""

    size: Size
    grey: bool
    whole_picture: bool  # trained on whole pictures rather than on crops around faces
    face: tuple[float, float, float] | None  # a detector's box: x, y and size; None if unknown

    @classmethod
    def face_crop(cls, size: Size, grey: bool) -> Self:
        """The framing of a model that is shown one upright face."""
        face = ((size[0] - 1) / 2, _FACE_HEIGHT * size[1], _FACE_SIZE * min(size))
        return cls(size, grey, False, face)

    @property
    def centre(self) -> Floats:
        return np.array([(side - 1) / 2 for side in self.size])

    def of_picture(self, size: Size) -> Affine:
        """The map that fits a whole picture into the input, undistorted."""
        scale = min(self.size[0] / size[0], self.size[1] / size[1])
        return framing((np.array(size) - 1) / 2, scale, 0, self.size)

    def around(self, face: Face) -> Affine:
        """The map that shows a face upright, where and as large as training showed faces."""
        x, y, size = self.face or (*self.centre, min(self.size))
        return shifting(x, y) @ framing(face.centre, size / face.size, face.roll, (1, 1))

    def prepared(self, pixels: Pixels) -> Pixels:
        """RGB pixels as the planes (C, H, W) that the network takes."""
        if self.grey:
            return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[None]
        return pixels.transpose(2, 0, 1)


def onto_shape(points: Floats, shape: Floats) -> Affine:
    """The map that brings points (K, 2) upright and their bounds onto those of a shape.

    A least-squares fit would follow the nose of a turned head, and cut off its far cheek.
    """
    turn = fit_similarity(points, shape)
    turned = transform(turn, points)
    low, high, shape_low, shape_high = turned.min(0), turned.max(0), shape.min(0), shape.max(0)
    scale = math.dist(shape_low, shape_high) / math.dist(low, high)
    middle = (shape_low + shape_high) / 2
    return shifting(*middle) @ framing((low + high) / 2, scale, 0, (1, 1)) @ turn
