"""What part of a photo a keypoint model is shown."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from mien.face import Face
from mien.geometry import Affine, Floats, Pixels, Size, as_complex, framing, shifting, similarity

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


class Shape:
    """Where a face's points (K, 2) should lie in a view. It is fitted twice on every frame."""

    def __init__(self, points: Floats) -> None:
        self._points = as_complex(points) - as_complex(points).mean()
        self._low, self._high = _bounds(as_complex(points))

    def view_of(self, points: Floats) -> Affine:
        """The map that brings points upright, and their bounds onto this shape's.

        A least-squares fit would follow the nose of a turned head, and cut off its far cheek.
        """
        return similarity(*self._fit(points))

    def misfit(self, points: Floats) -> float:
        """The px by which that map would move the middle of a side of the bounds, at most."""
        (turn, shift), middle = self._fit(points), (self._low + self._high) / 2
        half = self._high - middle
        sides = (
            middle + half.real,
            middle - half.real,
            middle + 1j * half.imag,
            middle - 1j * half.imag,
        )
        moves = [(turn - 1) * side + shift for side in sides]
        return max(max(abs(move.real), abs(move.imag)) for move in moves)

    def _fit(self, points: Floats) -> tuple[complex, complex]:
        places = as_complex(points)
        turn = complex(np.vdot(places, self._points)) or 1
        low, high = _bounds(turn * places)
        zoom = abs(self._high - self._low) / (abs(high - low) or 1)
        return zoom * turn, (self._low + self._high - zoom * (low + high)) / 2


def _bounds(places: NDArray[np.complex128]) -> tuple[complex, complex]:
    x, y = places.real.tolist(), places.imag.tolist()
    return complex(min(x), min(y)), complex(max(x), max(y))
