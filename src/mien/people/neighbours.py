"""Exact search among descriptors of length 1, in blocks so that memory stays bounded."""

from collections.abc import Iterator

import numpy as np

from mien.geometry import Floats, Indices

_BLOCK_VALUES = 4_000_000  # distances at a time: 16 MB
_LEAST_BLOCK_ROWS = 32  # with fewer, the matrix product waits for memory


def distance_blocks(queries: Floats, known: Floats) -> Iterator[tuple[int, Floats]]:
    """The first row's index and the distances (rows, N), for one block of queries after another."""
    step = max(_BLOCK_VALUES // max(len(known), 1), _LEAST_BLOCK_ROWS)
    for start in range(0, len(queries), step):
        distances = queries[start : start + step] @ known.T
        yield start, np.subtract(1, distances, out=distances)


def neighbours(
    queries: Floats, known: Floats, cutoff: float, limit: int
) -> tuple[Indices, Indices, Floats]:
    """Query, neighbour and distance of each query's `limit` nearest below the cutoff, by query."""
    found = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.float32))]
    for start, distances in distance_blocks(queries, known):
        near = distances < cutoff
        for row in np.flatnonzero(np.count_nonzero(near, axis=1) > limit):
            near[row] = False
            near[row, np.argpartition(distances[row], limit)[:limit]] = True
        rows, columns = np.divmod(np.flatnonzero(near), len(known))
        found.append((rows + start, columns, distances[rows, columns]))
    sources, targets, lengths = zip(*found, strict=True)
    return np.concatenate(sources), np.concatenate(targets), np.concatenate(lengths)


def nearest_two(distances: Floats) -> tuple[Indices, Floats, Floats]:
    """For each row, its nearest column, that distance and the runner-up's. It alters the matrix."""
    rows, best = np.arange(len(distances)), distances.argmin(axis=1)
    least = distances[rows, best]
    distances[rows, best] = np.inf
    return best, least, distances.min(axis=1)


def group_means(descriptors: Floats, labels: Indices) -> tuple[Indices, Floats, Indices]:
    """The distinct labels in order, the plain mean of each one's descriptors, and its count."""
    order = np.argsort(labels, kind="stable")
    names, starts, counts = np.unique(labels[order], return_index=True, return_counts=True)
    sums = np.add.reduceat(descriptors[order], starts) if len(names) else descriptors
    return names, np.divide(sums, counts[:, None], dtype=np.float32), counts
