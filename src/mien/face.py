"""The one type that goes through all of mien."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mien.geometry import Affine, Box, Floats, scale_of, transform


@dataclass(frozen=True, eq=False)
class Face:
    """A face, in pixels of its photo at full size, turned as the EXIF tag says."""

    box: Box
    score: float  # the detector's probability that this is a face
    keypoints: Floats = field(repr=False)  # (5, 2), in the order of layouts.FIVE_POINTS
    descriptor: Floats | None = field(default=None, repr=False)  # (D,), of length 1
    person: int | None = None
    name: str | None = None
    confirmed: bool = False  # the user said who this is, rather than mien
    id: int | None = None  # its number in a library

    @property
    def centre(self) -> Floats:
        """The middle (x, y) of the box."""
        x1, y1, x2, y2 = self.box
        return np.array([(x1 + x2) / 2, (y1 + y2) / 2])

    @property
    def size(self) -> float:
        """The side of a square with the box's area."""
        x1, y1, x2, y2 = self.box
        return math.sqrt(max(x2 - x1, 0) * max(y2 - y1, 0))

    @property
    def roll(self) -> float:
        """Clockwise tilt in radians, taken from eyes to mouth so that it holds for a profile."""
        x, y = self.keypoints[3] + self.keypoints[4] - self.keypoints[0] - self.keypoints[1]
        return math.atan2(-x, y)

    def moved(self, affine: Affine) -> Self:
        """This face in another picture. Its box stays upright, and does not swell when turned."""
        x1, y1, x2, y2 = self.box
        x, y = transform(affine, self.centre).tolist()
        sides = (x2 - x1, y2 - y1) if abs(affine[0, 0]) >= abs(affine[0, 1]) else (y2 - y1, x2 - x1)
        dx, dy = (side * scale_of(affine) / 2 for side in sides)
        return replace(
            self, box=(x - dx, y - dy, x + dx, y + dy), keypoints=transform(affine, self.keypoints)
        )
