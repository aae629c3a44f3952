"""What can be told from many labelled shapes alone."""

import numpy as np

from mien.geometry import Floats, pair_off

_SYMMETRY_TOLERANCE = 0.12  # of the shape's spread; the public sets stay under half of it
_MOST_POINTS = 1000  # beyond it, comparing all pairs would take too long


def mean_shape(points: Floats) -> Floats:
    """The mean (K, 2) of shapes (N, K, 2). A point that is never labelled lies at their middle."""
    counts = np.isfinite(points).sum(axis=0)
    middle = np.nanmean(points, axis=(0, 1))
    mean: Floats = np.nansum(points, axis=0) / np.maximum(counts, 1)
    return np.where(counts > 0, mean, middle)


def mirror_of(points: Floats) -> tuple[int, ...] | None:
    """Each point's counterpart in a mirror, if the mean of shapes (N, K, 2) is symmetric."""
    shapes = points[np.isfinite(points).all(axis=(1, 2))] @ np.array([1, 1j])
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes = shapes[shapes.std(axis=1) > 0]
    if not len(shapes) or not 3 <= shapes.shape[1] <= _MOST_POINTS:
        return None
    mean = (shapes / shapes.std(axis=1, keepdims=True)).mean(axis=0)
    distances = np.abs(-mean.conj()[:, None] - mean)
    pairs = pair_off(np.where(distances < _SYMMETRY_TOLERANCE, distances, np.inf))
    if len(pairs) < len(mean) or any(pairs[b] != a for a, b in pairs.items()):
        return None
    return tuple(pairs[index] for index in range(len(mean)))
