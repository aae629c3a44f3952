"""Array work on labels: the ids of people, scenes and faces."""

import numpy as np

from mien.geometry import Floats, Indices

NOBODY = -1
_SUMMED_ROWS = 16_384  # at a time, unless one group has more


def paired(first: Indices, second: Indices) -> Indices:
    """One number for each pair of labels, which sorts as the pairs do."""
    return first * 2**32 + second


def unpaired(pairs: Indices) -> tuple[Indices, Indices]:
    """The inverse of `paired`, where the second is not negative."""
    return pairs >> 32, pairs & (2**32 - 1)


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
    pairs = paired(labels, np.arange(len(labels)) if values is None else values)
    labels, values = unpaired(np.sort(pairs))
    starts = np.flatnonzero(np.diff(labels, prepend=NOBODY - 1))
    return dict(zip(labels[starts].tolist(), np.split(values, starts)[1:], strict=True))


def runs(starts: Indices, lengths: Indices) -> Indices:
    """The ranges with these starts and lengths, one after another."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def firsts(labels: Indices) -> Indices:
    """The index at which each label first occurs, in order of label."""
    return np.unique(labels, return_index=True)[1]


class Company:
    """Which rows share a scene."""

    def __init__(self, scenes: Indices) -> None:
        self._scenes, self._order = scenes, np.argsort(scenes, kind="stable")
        self._ordered = scenes[self._order]

    def beside(self, rows: Indices) -> tuple[Indices, Indices]:
        """Each of these rows, paired with each row of its scene, itself included."""
        starts = np.searchsorted(self._ordered, self._scenes[rows])
        sizes = np.searchsorted(self._ordered, self._scenes[rows], "right") - starts
        return np.repeat(rows, sizes), self._order[runs(starts, sizes)]


def group_means(descriptors: Floats, labels: Indices) -> tuple[Indices, Floats, Indices]:
    """The labels but NOBODY in order, the plain mean of each one's descriptors, and its count."""
    labelled = np.flatnonzero(labels != NOBODY)
    labels, rows = unpaired(np.sort(paired(labels[labelled], labelled)))
    starts = np.flatnonzero(np.diff(labels, prepend=NOBODY))
    counts = np.diff(starts, append=len(rows))
    means = np.empty((len(starts), descriptors.shape[1]), np.float32)
    # Groups of one size are summed as one array, which is many times faster than `reduceat`.
    for size, groups in by_label(counts).items():
        for some in np.array_split(
            groups, min(len(groups), size * len(groups) // _SUMMED_ROWS + 1)
        ):
            means[some] = descriptors[rows[starts[some, None] + np.arange(size)]].mean(axis=1)
    return labels[starts], means, counts
