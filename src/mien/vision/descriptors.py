"""Descriptors: vectors that lie close together for faces of one person."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from mien.errors import MienError
from mien.geometry import Floats, Pixels, fit_similarity
from mien.media.photo import Photo
from mien.models.catalogue import DescriptorModel
from mien.models.foreign import ForeignNetwork
from mien.models.runtime import Network
from mien.models.weights import fetch

_BATCH = 4  # faces a run: larger batches leave the processor's cache and gain nothing


class Describer:
    def __init__(self, model: DescriptorModel) -> None:
        self._model = model
        self._network: Callable[[Pixels], list[Floats]] = (
            ForeignNetwork(str(fetch(model.weights)), model.preparation)
            if model.preparation
            else Network(model.weights)
        )

    def __call__(self, photo: Photo, keypoints: Sequence[Floats]) -> Floats:
        """Descriptors (N, D) of length 1, for faces given by their five points."""
        size, widen = (self._model.side,) * 2, np.diag([self._model.stretch, 1, 1])
        template = np.divide(self._model.template, (self._model.stretch, 1))
        batches = [np.empty((0, self._model.length), np.float32)]
        for at in range(0, len(keypoints), _BATCH):
            maps = [widen @ fit_similarity(each, template) for each in keypoints[at : at + _BATCH]]
            batches += self._network(np.stack([photo.warp(each, size) for each in maps]))
        return normalised(np.concatenate(batches))


def normalised(vectors: ArrayLike) -> Floats:
    """One vector (D,) or several (N, D) as float32 rows (N, D) of length 1. Zeros stay zeros."""
    rows = np.asarray(vectors, dtype=np.float32)
    if rows.ndim == 1:
        rows = rows.reshape(min(len(rows), 1), len(rows))
    if rows.ndim != 2 or not np.isfinite(rows).all():
        raise MienError(f"descriptors must be finite numbers of shape (N, D), not {rows.shape}")
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    units: Floats = rows / np.where(lengths > 0, lengths, 1)
    return units


def cosine_distances(a: ArrayLike, b: ArrayLike) -> Floats:
    """Distances (M, N) between descriptors (M, D) and (N, D): 0 is alike, 2 opposite."""
    left, right = normalised(a), normalised(b)
    if not (len(left) and len(right)):
        return np.empty((len(left), len(right)), np.float32)
    if left.shape[1] != right.shape[1]:
        raise MienError(
            f"descriptors of {left.shape[1]} and {right.shape[1]} values cannot be compared"
        )
    distances: Floats = left @ right.T
    np.subtract(1, distances, out=distances)  # in place, as the matrix may be large
    return distances.clip(0, 2, out=distances)
