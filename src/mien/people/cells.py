"""An inverted file: descriptors dealt into cells of similar ones, of which a search visits few."""

import math
from collections.abc import Iterator

import numpy as np

from mien.geometry import Floats, Indices
from mien.people.labels import by_label, group_means
from mien.vision.descriptors import normalised

_SAMPLES_A_CELL, _ROUNDS = 32, 4  # of k-means; more of either finds no more neighbours
_BLOCK_ROWS = 1024


class Cells:
    """About as many cells as each has members."""

    def __init__(self, known: Floats) -> None:
        random, count = np.random.default_rng(0), math.isqrt(len(known))
        sample = known[random.permutation(len(known))[: _SAMPLES_A_CELL * count]]
        centres = normalised(sample[:count])
        for _ in range(_ROUNDS):
            centres = normalised(group_means(sample, _nearest(sample, centres, 1)[:, 0])[1])
        # Copies of one face cannot be dealt apart, so a cell that is too large is cut in pieces.
        pieces = [
            (cell, piece)
            for cell, members in by_label(_nearest(known, centres, 1)[:, 0]).items()
            for piece in np.array_split(members, len(members) // (2 * count) + 1)
        ]
        self._centres = centres[[cell for cell, _ in pieces]]
        self._members = [piece for _, piece in pieces]

    def visits(self, queries: Floats, effort: int) -> Iterator[tuple[Indices, Indices]]:
        """Each cell's visitors and members. A query meets about `effort` members in all."""
        count = math.ceil(effort / np.mean([len(members) for members in self._members]))
        visiting = np.zeros((len(self._members), len(queries)), bool)
        for start in range(0, len(queries), _BLOCK_ROWS):
            cells = _nearest(queries[start : start + _BLOCK_ROWS], self._centres, count)
            visiting[cells, start + np.arange(len(cells))[:, None]] = True
        return zip(map(np.flatnonzero, visiting), self._members, strict=True)


def _nearest(queries: Floats, centres: Floats, count: int) -> Indices:
    """So many centres for each query (N, count), in no order."""
    found, skipped = [], max(len(centres) - count, 0)
    for start in range(0, len(queries), _BLOCK_ROWS):
        alike = queries[start : start + _BLOCK_ROWS] @ centres.T
        if count == 1:
            found.append(alike.argmax(axis=1, keepdims=True))
        else:
            found.append(np.argpartition(alike, skipped)[:, skipped:])
    return np.concatenate(found)
