"""Filters by name, and drawing them on frames."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from mien.effects.blurring import BRIDGE_SECONDS, Blur
from mien.effects.filter_files import ARTWORK, FILE, read_filter, shipped
from mien.effects.layers import Layer
from mien.errors import FilterError
from mien.face import Face
from mien.geometry import Pixels
from mien.layouts import IBUG_68
from mien.media.frame import Frame
from mien.vision.drawing import draw_name
from mien.vision.search import Search
from mien.vision.tracking import TrackedFrame

_BUILT_IN = ("keypoints", "names", "blur")
_LOOK_AHEAD_BYTES = 200 * 2**20  # of frames held back, so that blur knows of faces about to appear
_POINT_COLOUR, _SUBPIXEL_BITS = (0, 229, 255), 4


def filter_names() -> list[str]:
    return [*shipped(), *_BUILT_IN]


def is_filter(name: str) -> bool:
    return name in filter_names() or (_folder_of(name) / FILE).is_file()


def layers_of(name: str) -> list[Layer]:
    """For a shipped filter's name, or the path of a filter's folder or file."""
    if name in _BUILT_IN:
        return []
    if name in shipped():
        return _shipped_layers(name)
    if not is_filter(name):
        choices = ", ".join(filter_names())
        raise FilterError(
            f"there is no filter {name!r}; choose from {choices}, or a folder with a {FILE}"
        )
    return read_filter(_folder_of(name))


def _folder_of(path: str) -> Path:
    return Path(path).parent if Path(path).name == FILE else Path(path)


@cache
def _shipped_layers(name: str) -> list[Layer]:
    return read_filter(ARTWORK / name)


class Filters:
    """Some filters, on one photo or one video. Later ones are drawn over earlier ones."""

    def __init__(self, names: Sequence[str], search: Search) -> None:
        self.names = list(names)
        self._layers = [layer for name in names for layer in layers_of(name)]
        self._blur = Blur(search) if "blur" in names else None

    def __call__(self, pixels: Pixels, faces: list[Face], time: float = 0) -> Pixels:
        """A filtered copy of a frame, given its faces with their 68 points."""
        if self._blur:
            self._blur.see(pixels, time, faces)
        return self._drawn(pixels, faces, time)

    def over(self, frames: Iterable[TrackedFrame], *, look_ahead: bool) -> Iterator[Frame]:
        """Filtered frames. With `look_ahead`, blur also covers a face before it is first found."""
        held: deque[TrackedFrame] = deque()
        seconds = BRIDGE_SECONDS if look_ahead and self._blur else 0
        for frame in frames:
            if self._blur:
                self._blur.see(frame.pixels, frame.time, frame.faces)
            held.append(frame)
            while held and (
                frame.time - held[0].time >= seconds
                or len(held) * frame.pixels.nbytes > _LOOK_AHEAD_BYTES
            ):
                yield self._finished(held.popleft())
        yield from map(self._finished, held)

    def _finished(self, frame: TrackedFrame) -> Frame:
        return Frame(self._drawn(frame.pixels, frame.faces, frame.time), frame.time)

    def _drawn(self, pixels: Pixels, faces: list[Face], time: float) -> Pixels:
        pixels = pixels.copy()
        if self._blur:
            self._blur.draw(pixels, time)
        far_to_near = sorted(faces, key=lambda face: np.ptp(face.keypoints, axis=0).max())
        for face in far_to_near:
            for layer in self._layers:
                layer.draw(pixels, face.keypoints)
            if "keypoints" in self.names:
                _draw_keypoints(pixels, face)
        for face in far_to_near if "names" in self.names else ():
            draw_name(pixels, face)
        return pixels


def _draw_keypoints(pixels: Pixels, face: Face) -> None:
    points, stroke = (face.keypoints * 2**_SUBPIXEL_BITS).round().astype(np.int32), face.size / 250
    lines = [points[list(outline)] for outline in IBUG_68.outlines]
    cv2.polylines(
        pixels, lines, False, _POINT_COLOUR, max(int(stroke), 1), cv2.LINE_AA, _SUBPIXEL_BITS
    )
    radius = round(2.2 * stroke * 2**_SUBPIXEL_BITS)
    for point in points.tolist() if stroke > 0.4 else ():
        cv2.circle(pixels, point, radius, _POINT_COLOUR, -1, cv2.LINE_AA, _SUBPIXEL_BITS)
