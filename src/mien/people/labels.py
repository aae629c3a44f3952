"""Array work on labels: the ids of people, scenes and faces."""

import numpy as np

from mien.geometry import Indices

NOBODY = -1


def paired(first: Indices, second: Indices) -> Indices:
    """One number for each pair of labels, which sorts as the pairs do."""
    return first * 2**32 + second


def distinct(labels: Indices) -> Indices:
    """The labels in order, each once. `np.unique` hashes them first, at many times the cost."""
    ordered = np.sort(labels)
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) > 0]


def count_among(labels: Indices, others: Indices) -> Indices:
    """How often each label occurs among the others."""
    ordered = np.sort(others)
    return np.searchsorted(ordered, labels, "right") - np.searchsorted(ordered, labels)


def by_label(labels: Indices, values: Indices | None = None) -> dict[int, Indices]:
    """For each label, in order, its sorted values. By default these are its indices."""
    pairs = np.sort(paired(labels, np.arange(len(labels)) if values is None else values))
    labels, values = pairs >> 32, pairs & (2**32 - 1)
    starts = np.flatnonzero(np.diff(labels, prepend=NOBODY - 1))
    return dict(zip(labels[starts].tolist(), np.split(values, starts)[1:], strict=True))
