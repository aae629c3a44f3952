"""Weighted Chinese whispers: each face takes its neighbours' heaviest label until none changes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mien.errors import MienError
from mien.geometry import Floats, Indices
from mien.models.catalogue import STANDARD
from mien.people.labels import by_label, group_means
from mien.people.neighbours import QUICK, neighbour_batches, neighbours
from mien.people.voting import MAX_NEIGHBOURS, Graph, vote
from mien.vision.descriptors import normalised

BURST_SHARE = 0.25  # of the cutoff, within which copies and bursts lie
_BURST_LINKS = 8  # from each face, which is enough to hold a burst of any size together
LARGE_GROUP = MAX_NEIGHBOURS  # faces, from which a group needs no neighbour outside itself


class Cutoffs(NamedTuple):
    faces: float
    large_groups: float  # They are far fewer than the faces, and so less likely to match by chance.


def whispers(
    descriptors: ArrayLike, cutoff: float = STANDARD.descriptor.cutoff, *, seed: int = 0
) -> Indices:
    """A label from 0 up for each descriptor (N, D) of any norm. A loner has a label of its own.

    Faces nearer than `cutoff`, a cosine distance, are joined by an edge of weight 1/distance².
    """
    if not cutoff > 0:
        raise MienError(f"the cutoff is a cosine distance above 0, not {cutoff}")
    units = normalised(descriptors)
    rows = np.arange(len(units))
    labels = spread_labels(units, rows[:0], rows, Cutoffs(cutoff, cutoff), seed)
    return np.unique(labels, return_inverse=True)[1]


def spread_labels(
    units: Floats, settled: Indices, scenes: Indices, cutoffs: Cutoffs, seed: int = 0
) -> Indices:
    """Labels (N,) for descriptors of length 1, of which the first keep the `settled` labels.

    New labels lie above those. A face avoids any label that another face of its scene holds.
    """
    fixed = len(settled)
    first_new = int(settled.max(initial=-1)) + 1
    labels = np.concatenate([settled, first_new + np.arange(len(units) - fixed)])
    leaders = _burst_leaders(units, fixed, BURST_SHARE * cutoffs.faces)
    nodes = np.flatnonzero(leaders == np.arange(len(units)))
    units, scenes = units[nodes], scenes[nodes]
    spread = vote(Graph(units, fixed, cutoffs.faces), labels[nodes], scenes, seed)
    labels[nodes] = _reunite(units, spread, scenes, first_new, cutoffs)
    return labels[leaders]


def _burst_leaders(units: Floats, fixed: int, reach: float) -> Indices:
    """The first face of each face's burst. It votes for all, or a burst would outvote the world."""
    links = list(neighbour_batches(units[fixed:], units, reach, _BURST_LINKS, QUICK))
    leaders, before = np.arange(len(units)), None
    while before is None or (leaders != before).any():
        before = leaders.copy()
        for faces, others, _ in links:
            np.minimum.at(leaders, leaders[fixed + faces], leaders[others])
            np.minimum.at(leaders, leaders[others], leaders[fixed + faces])
            leaders[:fixed] = before[:fixed]
        leaders = leaders[leaders]
    return leaders


def _reunite(
    units: Floats, labels: Indices, scenes: Indices, first_new: int, cutoffs: Cutoffs
) -> Indices:
    """Joins groups whose faces match on average, which the bound on neighbours may have parted."""
    names, means, counts = group_means(units, labels)
    groups, restless = np.searchsorted(names, labels), np.arange(len(names))
    while len(movable := restless[(names[restless] >= first_new) & (counts[restless] > 1)]):
        matches = _matching_groups(means, counts, movable, cutoffs)
        involved = np.isin(groups, matches)
        seen_in = by_label(groups[involved], scenes[involved])
        renamed, joined, put_off = np.arange(len(names)), set[int](), set[int]()
        for both in matches.tolist():
            low, high = both
            if not joined.isdisjoint(both):
                put_off.update(both)
            elif not np.isin(seen_in[low], seen_in[high]).any():
                means[low] = np.average(means[both], axis=0, weights=counts[both])
                counts[both] = counts[both].sum(), 0
                means[high], renamed[high] = 0, low
                joined.update(both)
        groups, restless = renamed[groups], np.array(sorted(joined | put_off), np.intp)
    return names[groups]


def _matching_groups(means: Floats, counts: Indices, movable: Indices, cutoffs: Cutoffs) -> Indices:
    """Pairs (N, 2), the best first and the lower group of each first."""
    # One minus the product of two plain means is the mean distance over all their pairs.
    pairs = neighbours(means[movable], means, cutoffs.large_groups, MAX_NEIGHBOURS)
    asking, targets, distances = pairs.where(np.argsort(pairs.distances, kind="stable"))
    ends = np.sort(np.column_stack([movable[asking], targets]))
    lesser = counts[ends].min(axis=1)
    match = (lesser >= LARGE_GROUP) | ((lesser > 0) & (distances < cutoffs.faces))
    return ends.compress(match & (ends[:, 0] != ends[:, 1]), axis=0)
