"""The one type that goes through all of mien."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from mien.geometry import Affine, Box, Floats, scale_of, transform

# Where the five points of a face that looks ahead lie in its box, as shares of the box's sides
_USUAL_POINTS = np.array([(0.29, 0.4), (0.71, 0.4), (0.5, 0.58), (0.33, 0.74), (0.67, 0.74)])


class Pose(NamedTuple):
    """Which way a head points, in degrees. All are 0 when it looks into the camera."""

    yaw: float  # positive toward the right of the picture
    pitch: float  # positive upward
    roll: float  # positive clockwise


@dataclass(frozen=True, eq=False)
class Face:
    """A face, in pixels of its photo at full size, turned as the EXIF tag says."""

    box: Box
    score: float  # the detector's probability that this is a face
    keypoints: Floats = field(repr=False)  # (K, 2): layouts.FIVE_POINTS, unless asked for more
    descriptor: Floats | None = field(default=None, repr=False)  # (D,), of length 1
    person: int | None = None
    name: str | None = None
    confirmed: bool = False  # the user said who this is, rather than mien
    id: int | None = None  # its number in a library
    pose: Pose | None = None  # known where a model has marked the 68 points
    anchors: Floats | None = field(default=None, repr=False)  # the five, where keypoints are others
    track: int | None = None  # in a video, the same for as long as this face stays in view

    @classmethod
    def upright(cls, box: Box) -> Self:
        """The face that would fill a box if it looked ahead."""
        return cls(box, 1, box[:2] + _USUAL_POINTS * np.subtract(box[2:], box[:2]))

    @property
    def five_points(self) -> Floats:
        """The detector's points (5, 2), by which a face is aligned."""
        return self.keypoints if self.anchors is None else self.anchors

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
        (x1, y1), (x2, y2), _, (x3, y3), (x4, y4) = self.five_points.tolist()
        return math.atan2(x1 + x2 - x3 - x4, y3 + y4 - y1 - y2)

    def record(self, *, people: bool = True) -> dict[str, Any]:
        """The face as JSON, with or without who it is."""
        record: dict[str, Any] = {
            "box": [round(side, 2) for side in self.box],
            "score": round(self.score, 4),
            "keypoints": self.keypoints.astype(float).round(2).tolist(),
        }
        if self.track is not None:
            record = {"track": self.track} | record
        if self.pose:
            record["pose"] = {name: round(angle, 1) for name, angle in self.pose._asdict().items()}
        who = {"person": self.person, "name": self.name, "confirmed": self.confirmed}
        return record | who if people else record

    def moved(self, affine: Affine) -> Self:
        """This face in another picture. Its box stays upright, and does not swell when turned."""
        x1, y1, x2, y2 = self.box
        x, y = transform(affine, self.centre).tolist()
        sides = (x2 - x1, y2 - y1) if abs(affine[0, 0]) >= abs(affine[0, 1]) else (y2 - y1, x2 - x1)
        dx, dy = (side * scale_of(affine) / 2 for side in sides)
        return replace(
            self,
            box=(x - dx, y - dy, x + dx, y + dy),
            keypoints=transform(affine, self.keypoints),
            anchors=None if self.anchors is None else transform(affine, self.anchors),
        )
