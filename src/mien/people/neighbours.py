"""Searching among descriptors: exactly while that is quick, and in the likeliest cells beyond."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mien.geometry import Floats, Indices, Mask
from mien.people.cells import Cells
from mien.people.labels import paired

# Efforts, in comparisons a query. The first finds copies, and people who fill whole cells.
QUICK, THOROUGH = 2500, 50_000
_ALWAYS_EXACT = 20_000  # descriptors; all their pairs take about a second
_BATCH_QUERIES = 65_536
_BLOCK_VALUES = 1_000_000  # distances at a time: 4 MB, which stay in the processor's cache
_BLOCK_COLUMNS = 8192
_LEAST_BLOCK_ROWS = 32  # with fewer, the matrix product waits for memory


class Pairs(NamedTuple):
    queries: Indices
    targets: Indices
    distances: Floats

    def where(self, chosen: Indices | Mask) -> "Pairs":
        return Pairs(self.queries[chosen], self.targets[chosen], self.distances[chosen])


def is_exact(queries: int, known: int, effort: int) -> bool:
    """Whether so many are compared with everything, as cells would save too little."""
    return known <= max(effort, _ALWAYS_EXACT) or queries <= 2 * math.isqrt(known)


def neighbours(
    queries: Floats, known: Floats, cutoff: float, limit: int, effort: int = THOROUGH
) -> Pairs:
    """Each query's `limit` nearest below the cutoff, in order of query and then of distance.

    Among many, a query is compared with only about `effort` of the known, the likeliest.
    """
    return _joined(neighbour_batches(queries, known, cutoff, limit, effort))


def neighbour_batches(
    queries: Floats, known: Floats, cutoff: float, limit: int, effort: int
) -> Iterator[Pairs]:
    """`neighbours`, for some of the queries at a time."""
    cells = None if is_exact(len(queries), len(known), effort) else Cells(known)
    for start in range(0, len(queries), _BATCH_QUERIES):
        batch = queries[start : start + _BATCH_QUERIES]
        visits = _everything(batch, known) if cells is None else cells.visits(batch, effort)
        pairs = _search(batch, known, visits, cutoff, limit)
        yield pairs._replace(queries=start + pairs.queries)


def _everything(queries: Floats, known: Floats) -> Iterator[tuple[Indices, Indices]]:
    for start in range(0, len(known), _BLOCK_COLUMNS):
        yield np.arange(len(queries)), np.arange(start, min(start + _BLOCK_COLUMNS, len(known)))


def _search(
    queries: Floats,
    known: Floats,
    visits: Iterable[tuple[Indices, Indices]],
    cutoff: float,
    limit: int,
) -> Pairs:
    """Each visit compares some queries with some of the known."""
    found = []
    floors = np.full(len(queries), 1 - cutoff, np.float32)  # the likeness that a query still wants
    for asking, members in visits:
        candidates, step = known[members].T, _BLOCK_VALUES // len(members) + 1
        for start in range(0, len(asking), step):
            rows = asking[start : start + step]
            alike = queries[rows] @ candidates
            hit = alike.max(axis=1) > floors[rows]
            rows, alike = rows[hit], alike[hit]
            near = alike > floors[rows, None]
            if (crowded := near.sum(axis=1, dtype=np.uint16) > limit).any():
                best = np.argpartition(alike[crowded], -limit)[:, -limit:]
                places = np.flatnonzero(crowded)[:, None], best
                near[crowded], near[places] = False, True
                floors[rows[crowded]] = alike[places].min(axis=1)
            row, column = np.divmod(flat := np.flatnonzero(near), len(members))
            found.append(Pairs(rows[row], members[column], 1 - alike.ravel()[flat]))
    pairs = _joined(found)
    # Positive floats sort as their bits do.
    order = np.argsort(paired(pairs.queries, pairs.distances.clip(0).view(np.int32)))
    ordered = pairs.queries[order]
    surplus = np.zeros(len(order), bool)
    surplus[limit:] = ordered[limit:] == ordered[:-limit]
    return pairs.where(order[~surplus])


def _joined(parts: Iterable[Pairs]) -> Pairs:
    none = np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.float32)
    return Pairs(*map(np.concatenate, zip(none, *parts, strict=True)))


def distance_blocks(queries: Floats, known: Floats) -> Iterator[tuple[int, Floats]]:
    """The first row's index and the distances (rows, N), for one block of queries after another."""
    step = max(_BLOCK_VALUES // max(len(known), 1), _LEAST_BLOCK_ROWS)
    for start in range(0, len(queries), step):
        distances = queries[start : start + step] @ known.T
        yield start, np.subtract(1, distances, out=distances)


def nearest_two(distances: Floats) -> tuple[Indices, Floats, Floats]:
    """For each row, its nearest column, that distance and the runner-up's. It alters the matrix."""
    rows, best = np.arange(len(distances)), distances.argmin(axis=1)
    least = distances[rows, best]
    distances[rows, best] = np.inf
    return best, least, distances.min(axis=1)
