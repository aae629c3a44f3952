"""Making faces unrecognisable. In doubt, it covers."""

import math
from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from mien.face import Face
from mien.geometry import Box, Pixels, suppress
from mien.media.photo import Photo
from mien.vision.search import Search

BRIDGE_SECONDS = 0.5  # before and after a sighting, for which its place stays covered
_SOLID, _FADED = (
    1.42,
    1.65,
)  # half sides of the box: an ellipse through its corners, and its soft rim
_CELLS = 4  # colours across all of that, too few to know anyone by
_SAME_PLACE = 0.7
_y, _x = np.mgrid[-1:1:128j, -1:1:128j]
_OPACITY = ((1 - np.hypot(_x, _y)) / (1 - _SOLID / _FADED)).clip(0, 1).astype(np.float32)


class Blur:
    def __init__(self, search: Search) -> None:
        self._search = replace(search, threshold=search.detector.hint_score, cautious=True)
        self._sightings: deque[tuple[float, Box]] = deque()

    def see(self, pixels: Pixels, time: float, known: list[Face]) -> None:
        """Searches a frame. Frames may be seen ahead of those that are drawn."""
        self._sightings.extend((time, face.box) for face in [*self._search(Photo(pixels)), *known])

    def draw(self, pixels: Pixels, time: float) -> None:
        while self._sightings and self._sightings[0][0] < time - BRIDGE_SECONDS:
            self._sightings.popleft()
        boxes = np.array([box for _, box in self._sightings])
        nearness = np.array([-abs(when - time) for when, _ in self._sightings])
        for index in suppress(boxes, nearness, _SAME_PLACE):
            _cover(pixels, boxes[index].tolist())


def _cover(pixels: Pixels, box: list[float]) -> None:
    x1, y1, x2, y2 = box
    # A box that the frame's edge has cut is no narrower than its face.
    half_width, half_height = (
        _FADED * max(a, 0.75 * b) / 2 for a, b in ((x2 - x1, y2 - y1), (y2 - y1, x2 - x1))
    )
    left, top = math.floor((x1 + x2) / 2 - half_width), math.floor((y1 + y2) / 2 - half_height)
    width, height = math.ceil(2 * half_width) + 1, math.ceil(2 * half_height) + 1
    region = pixels[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    if region.size:
        rows, columns = region.shape[:2]
        opacity = cv2.resize(_OPACITY, (width, height))[max(-top, 0) :, max(-left, 0) :][
            :rows, :columns
        ]
        samples = cv2.resize(region, (16 * _CELLS, 16 * _CELLS))
        cells = cv2.resize(samples, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
        smooth = cv2.resize(
            cv2.resize(cells, (32, 32), interpolation=cv2.INTER_CUBIC), (columns, rows)
        )
        region[:] = cv2.blendLinear(smooth, region, opacity, 1 - opacity)
