"""Boxes, points and the affine maps between pictures. A pixel's centre has whole coordinates."""

import cmath
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Pixels: TypeAlias = NDArray[Any]  # (H, W, 3) RGB uint8
Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Affine: TypeAlias = Floats  # (3, 3), acting on columns (x, y, 1)
Box: TypeAlias = tuple[float, float, float, float]  # x1, y1, x2, y2
Size: TypeAlias = tuple[int, int]  # width, height

_ROWS_AT_ONCE = 256


def transform(affine: Affine, points: Floats) -> Floats:
    """Points (..., 2) moved by an affine map."""
    return points @ affine[:2, :2].T + affine[:2, 2]


def scale_of(affine: Affine) -> float:
    """How much an affine map enlarges lengths."""
    (a, b, _), (c, d, _), _ = affine.tolist()
    return math.sqrt(abs(a * d - b * c))


def inverse(affine: Affine) -> Affine:
    """The map back. On so few numbers, plain arithmetic takes a fifth of numpy's time."""
    (a, b, x), (c, d, y), _ = affine.tolist()
    k = 1 / (a * d - b * c)
    rows = (k * d, -k * b, k * (b * y - d * x)), (-k * c, k * a, k * (c * x - a * y)), (0, 0, 1)
    return np.array(rows)


def as_complex(points: Floats) -> NDArray[np.complex128]:
    """Points (N, 2) as x + iy, for which a turn and a zoom are one product."""
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[:, 0]


def similarity(turn: complex, shift: complex) -> Affine:
    """The map that takes each x + iy to `turn` times that, plus `shift`."""
    return np.array(
        [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]]
    )


def resizing(source: Size, target: Size) -> Affine:
    """The map from a picture to a resized copy of it."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def shifting(x: float, y: float) -> Affine:
    """The map that adds (x, y) to every point."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], dtype=float)


def framing(centre: Floats, scale: float, roll: float, size: Size) -> Affine:
    """The map to a picture of `size` around `centre`, where a line at `roll` radians is level."""
    turn, middle = cmath.rect(scale, -roll), complex(size[0] - 1, size[1] - 1) / 2
    return similarity(turn, middle - turn * complex(centre[0], centre[1]))


def fit_similarity(source: Floats, target: Floats) -> Affine:
    """The turn, scale and shift that brings points (N, 2) nearest to others, by least squares."""
    a, b = as_complex(source), as_complex(target)
    centred = a - a.mean()
    turn = np.vdot(centred, b) / np.vdot(centred, centred)
    return similarity(turn, b.mean() - turn * a.mean())


def overlaps(a_xyxy: ArrayLike, b_xyxy: ArrayLike, *, of_smaller: bool = False) -> Floats:
    """Intersections (M, N) of boxes (M, 4) and (N, 4), over their union or the smaller box."""
    a = np.asarray(a_xyxy, dtype=float).reshape(-1, 1, 4)
    b = np.asarray(b_xyxy, dtype=float).reshape(1, -1, 4)
    if len(a) > _ROWS_AT_ONCE:  # Each step below would hold all pairs, twice over.
        parts = np.array_split(a, math.ceil(len(a) / _ROWS_AT_ONCE))
        return np.vstack([overlaps(part, b, of_smaller=of_smaller) for part in parts])
    sides = np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0)
    shared = sides[..., 0] * sides[..., 1]
    area_a, area_b = ((x[..., 2] - x[..., 0]) * (x[..., 3] - x[..., 1]) for x in (a, b))
    whole = np.minimum(area_a, area_b) if of_smaller else area_a + area_b - shared
    ratios: Floats = shared / np.maximum(whole, 1e-12)
    return ratios


def suppress(xyxy: Floats, scores: Floats, overlap: float, *, of_smaller: bool = False) -> Indices:
    """Indices, best first, of the boxes that no better box overlaps by more than `overlap`."""
    waiting, kept = np.argsort(-scores, kind="stable"), []
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        if len(waiting):
            shared = overlaps(xyxy[best], xyxy[waiting], of_smaller=of_smaller)[0]
            waiting = waiting[shared <= overlap]
    return np.array(kept, dtype=np.intp)


def pair_off(costs: Floats) -> dict[int, int]:
    """A column for each row of a matrix, cheapest pairs first, no column twice. Inf never pairs."""
    pairs: dict[int, int] = {}
    taken, finite = set[int](), np.flatnonzero(np.isfinite(costs))
    for index in finite[np.argsort(costs.flat[finite], kind="stable")]:
        row, column = divmod(int(index), costs.shape[1])
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
            if len(pairs) == min(costs.shape):
                break
    return pairs
