"""Closing the eyes of a face with 68 points. Photographers throw blinks away, so data has few."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from mien.datasets.cutouts import Cutout
from mien.geometry import Floats, Pixels, framing, inverse, transform

_EYES = (slice(36, 42), slice(42, 48))  # each: a corner, two upper, a corner, two lower points
_UPPER, _LOWER = [0, 1, 2, 3], [0, 5, 4, 3]
# In eye widths: the skin above that stretches, the lashes that do not, and the skin below
_LID, _LASHES, _BAG = 0.26, 0.05, 0.25
_LOWER_LID_RISE = 0.2  # its share of the way, in a full blink
_LEAST_WIDTH = 6  # px


def with_eyes_closing(cutout: Cutout, random: Generator) -> Cutout:
    """The face with its lids drawn partly or fully shut: both of them, or now and then one."""
    pixels, points = cutout.pixels.copy(), cutout.points.copy()
    closure = min(random.uniform(0.4, 1.5), 1)
    lashes = random.uniform(0, 0.6) * closure
    for eye in _EYES if random.random() < 0.9 else [_EYES[random.integers(2)]]:
        points[eye] = _close(pixels, points[eye], closure, lashes)
    return replace(cutout, pixels=pixels, points=points)


def _close(pixels: Pixels, eye: Floats, closure: float, lashes: float) -> Floats:
    """Moves the lids and darkens their lashes in the pixels. It gives the eye's new points."""
    across = eye[3] - eye[0]
    width = float(np.hypot(*across))
    if not (np.isfinite(eye).all() and width >= _LEAST_WIDTH):
        return eye
    level = framing(eye[0], 1 / width, np.arctan2(across[1], across[0]), (1, 1))
    own = transform(level, eye)  # The corners lie at (0, 0) and (1, 0).

    def lids(x: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The heights of the upper and lower lid, open and then closing."""
        upper, lower = (np.interp(x, *own[lid].T) for lid in (_UPPER, _LOWER))
        way = closure * np.maximum(lower - upper, 0)
        return upper, lower, upper + (1 - _LOWER_LID_RISE) * way, lower - _LOWER_LID_RISE * way

    x1, y1 = np.maximum(eye.mean(axis=0) - 0.75 * width, 0).astype(int)
    x2, y2 = np.minimum(eye.mean(axis=0) + 0.75 * width, pixels.shape[1::-1]).astype(int)
    if x2 <= x1 or y2 <= y1:
        return eye
    grid = transform(level, np.dstack(np.meshgrid(np.arange(x1, x2), np.arange(y1, y2))))
    y, (upper, lower, new_upper, new_lower) = grid[..., 1], lids(grid[..., 0])

    def ramp(start: Floats, end: Floats) -> Floats:
        return np.clip((y - start) / np.maximum(end - start, 1e-3), 0, 1)

    # Each pixel is fetched from where its piece of lid lay while the eye was open.
    between = ramp(new_upper, new_lower)
    fall = (new_upper - upper) * (ramp(upper - _LID, new_upper - _LASHES) - between)
    rise = (lower - new_lower) * (between - ramp(new_lower, lower + _BAG))
    grid[..., 1] += rise - fall
    back = inverse(level)
    sources = transform(back, grid).astype(np.float32)
    closed = cv2.remap(pixels, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR)
    line = (1 - np.abs(y - new_upper) / (2 * _LASHES)).clip(0) * (10 * (lower - upper)).clip(0, 1)
    pixels[y1:y2, x1:x2] = closed * (1 - lashes * line[..., None])
    *_, new_upper, new_lower = lids(own[:, 0])
    own[1:3, 1], own[4:6, 1] = new_upper[1:3], new_lower[4:6]
    return transform(back, own)
