"""What can be told from many labelled shapes alone."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mien.geometry import Floats, pair_off
from mien.layouts import IBUG_68, IMM_58, KAGGLE_15, MAX_POINTS, Layout

_SYMMETRY_TOLERANCE = 0.12  # of the shape's spread
_NAMED_TOLERANCE = 0.4  # wider, as a few turned heads should not overrule the names


def mean_shape(points: Floats) -> Floats:
    """The mean (K, 2) of shapes (N, K, 2). A point that is never labelled lies at their middle."""
    counts = np.isfinite(points).sum(axis=0)
    middle = np.nanmean(points, axis=(0, 1))
    mean: Floats = np.nansum(points, axis=0) / np.maximum(counts, 1)
    return np.where(counts > 0, mean, middle)


def with_mirror(layout: Layout, points: Floats) -> Layout:
    """A layout of the user's own with the mirror that its shapes (N, K, 2) bear out, if any.

    Names can mislead: `left_eye_0` and `right_eye_0` may both be an eye's leftmost point.
    """
    mean = _usual_shape(points)
    if layout in (IBUG_68, IMM_58, KAGGLE_15) or mean is None:
        return layout
    if layout.mirror:
        mirrored = -mean[list(layout.mirror)].conj()
        tilt = np.exp(1j * np.angle(np.vdot(mirrored, mean)))
        if np.abs(tilt * mirrored - mean).max() < _NAMED_TOLERANCE:
            return layout
    return replace(layout, mirror=None if layout.is_one_sided else mirror_of(points))


def mirror_of(points: Floats) -> tuple[int, ...] | None:
    """Each point's counterpart in a mirror, if the mean of shapes (N, K, 2) is symmetric."""
    mean = _usual_shape(points)
    if mean is None or not 3 <= len(mean) <= MAX_POINTS:
        return None
    distances = np.abs(-mean.conj()[:, None] - mean)
    pairs = pair_off(np.where(distances < _SYMMETRY_TOLERANCE, distances, np.inf))
    if len(pairs) < len(mean) or any(pairs[b] != a for a, b in pairs.items()):
        return None
    return tuple(pairs[index] for index in range(len(mean)))


def _usual_shape(points: Floats) -> NDArray[np.complex128] | None:
    """The mean of the complete shapes as x + iy, each centred and scaled to a spread of 1."""
    shapes = points[np.isfinite(points).all(axis=(1, 2))] @ np.array([1, 1j])
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes = shapes[shapes.std(axis=1) > 0]
    return (shapes / shapes.std(axis=1, keepdims=True)).mean(axis=0) if len(shapes) else None
