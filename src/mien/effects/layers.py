"""A picture that is pinned to a face's points, and drawing it on a frame."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from mien.effects.mesh import around, delaunay, mesh_map
from mien.geometry import (
    Affine,
    Floats,
    Pixels,
    fit_similarity,
    inverse,
    resizing,
    scale_of,
    shifting,
    transform,
)
from mien.layouts import IBUG_68
from mien.vision.keypoints import keypoint_model
from mien.vision.pose import head_size

_MAP_SIDE = 64  # cells along a bent layer's longer side; between them its map is interpolated


class Layer:
    """`rgba` has straight alpha. Its `pins` (N, 2) go to the points with those `names`."""

    def __init__(self, rgba: Pixels, names: Sequence[str], pins: Floats, *, bends: bool) -> None:
        weights, average_face = IBUG_68.weights_for(names), keypoint_model(68).card.shape
        assert weights is not None
        self._weights, self._pins = weights, pins
        self._levels = _pyramid(rgba)
        self._rim = around((rgba.shape[1], rgba.shape[0]), margin=0.02 * max(rgba.shape))
        to_average = fit_similarity(pins, weights @ average_face)
        self._scale = scale_of(to_average) / head_size(average_face)
        self._axes = np.linalg.svd(pins - pins.mean(axis=0))[2]  # along the pins, then across
        self._axes[1] = -self._axes[0, 1], self._axes[0, 0]
        self._mesh = np.vstack([pins, self._rim])
        self._triangles = delaunay(self._mesh) if bends else None
        nearness = (np.linalg.norm(self._rim[:, None] - pins, axis=2) + 1) ** -3
        self._rim_weights = nearness / nearness.sum(axis=1, keepdims=True)

    def draw(self, frame: Pixels, points: Floats) -> None:
        """Draws it in place, on the face with these 68 points."""
        targets = self._weights @ points
        to_frame = self._fit(targets, self._scale * head_size(points))
        rim = transform(to_frame, self._rim)
        if self._triangles is not None:
            rim += self._rim_weights @ (targets - transform(to_frame, self._pins))
        low = np.maximum(np.floor(rim.min(axis=0)), 0).astype(int)
        high = np.minimum(np.ceil(rim.max(axis=0)), frame.shape[1::-1]).astype(int)
        if (high <= low).any() or scale_of(to_frame) < 1e-4:
            return
        size = int(high[0] - low[0]), int(high[1] - low[1])
        # The level that is about as fine as the frame, since skipped pixels would shimmer.
        level = min(max(int(0.3 - math.log2(scale_of(to_frame))), 0), len(self._levels) - 1)
        picture, to_level = self._levels[level], resizing((2**level, 2**level), (1, 1))
        from_region = to_level @ inverse(to_frame) @ shifting(*low)
        if self._triangles is None:
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            warped = cv2.warpAffine(picture, from_region[:2], size, flags=flags)
        else:
            coarse = min(size[0], _MAP_SIDE), min(size[1], _MAP_SIDE)
            moved = transform(resizing(size, coarse), np.vstack([targets, rim]) - low)
            source, elsewhere = (
                transform(to_level, self._mesh),
                from_region @ resizing(coarse, size),
            )
            places = cv2.resize(mesh_map(source, moved, self._triangles, coarse, elsewhere), size)
            warped = cv2.remap(picture, places, None, cv2.INTER_LINEAR)
        blend(frame[low[1] : high[1], low[0] : high[0]], warped)

    def _fit(self, targets: Floats, scale: float) -> Affine:
        """Along their line the pins set its size, so it narrows as the head turns.

        Across that line they say too little, and the size of the head decides.
        """
        middle = self._pins.mean(axis=0)
        places = (self._pins - middle) @ self._axes[0]
        along = places @ targets / (places @ places)
        across = np.array([-along[1], along[0]]) * scale / max(math.hypot(*along), 1e-9)
        linear = np.eye(3)
        linear[:2, :2] = np.column_stack([along, across]) @ self._axes
        return shifting(*targets.mean(axis=0)) @ linear @ shifting(*-middle)


def blend(region: Pixels, premultiplied: Pixels) -> None:
    """Lays RGBA over RGB of the same size, in place."""
    clear = cv2.cvtColor(cv2.bitwise_not(cv2.extractChannel(premultiplied, 3)), cv2.COLOR_GRAY2RGB)
    cv2.multiply(region, clear, clear, scale=1 / 255)
    cv2.add(clear, cv2.cvtColor(premultiplied, cv2.COLOR_RGBA2RGB), region)


def _pyramid(rgba: Pixels) -> list[Pixels]:
    """Premultiplied first, so that the colour of clear pixels never bleeds into an edge."""
    levels = [cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA)]
    while min(levels[-1].shape[:2]) >= 8:
        height, width = levels[-1].shape[:2]
        even = cv2.copyMakeBorder(levels[-1], 0, height % 2, 0, width % 2, cv2.BORDER_CONSTANT)
        levels.append(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels
