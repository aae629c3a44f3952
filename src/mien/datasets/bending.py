"""Bending a face smoothly, so that a few people stand for many shapes of jaw, nose and mouth."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from mien.geometry import Affine, Floats, Pixels, Size, inverse

_KNOTS = np.linspace(0, 1, 5)  # across the picture, each pushing what lies near it
_REACH = 0.16  # of the picture


def bent(
    source: Pixels, affine: Affine, size: Size, points: Floats, limit: float, random: Generator
) -> tuple[Pixels, Floats]:
    """The picture that `affine` would give, and its points (K, 2), both bent at random."""
    pushes = (
        limit * min(size) * random.normal(0, 0.25, (2, len(_KNOTS), len(_KNOTS))).clip(-0.5, 0.5)
    )
    # A pixel at p shows what lay at p + push(p). Its source is linear in the terms of x and y.
    terms = np.zeros((3, len(_KNOTS) + 2, len(_KNOTS) + 2))
    terms[:2, 2:, 2:], terms[0, 0, 1], terms[1, 1, 0], terms[2, 0, 0] = pushes, 1, 1, 1
    in_source = np.tensordot(inverse(affine)[:2], terms, 1).astype(np.float32)
    x, y = _terms(size[1]) @ in_source @ _terms(size[0]).T
    moved = points
    for _ in range(4):  # Pushes change slowly, so this soon finds the p for each point.
        across, down = _nearness(moved / size).transpose(1, 0, 2)
        moved = points - ((down @ pushes) * across).sum(axis=2).T
    return cv2.remap(source, x, y, cv2.INTER_LINEAR), moved


def _nearness(shares: Floats) -> Floats:
    nearness: Floats = np.exp(-0.5 * ((shares[..., None] - _KNOTS) / _REACH) ** 2)
    return nearness


@cache
def _terms(length: int) -> Floats:
    """For each row or column: 1, its place, and its nearness to each knot."""
    places = np.arange(length, dtype=float)
    return np.column_stack([np.ones(length), places, _nearness(places / length)]).astype(np.float32)
