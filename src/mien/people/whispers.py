"""Weighted Chinese whispers: each face takes its neighbours' heaviest label until none changes."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import ArrayLike

from mien.errors import MienError
from mien.geometry import Floats, Indices
from mien.models.catalogue import STANDARD
from mien.people.neighbours import distance_blocks, group_means, neighbours
from mien.vision.descriptors import normalised

MAX_NEIGHBOURS = 32
# As shares of the cutoff: copies and bursts lie within the first, and no edge weighs more than
# one of the second length, which is about that of two good photos from one day.
BURST_SHARE, _WEIGHT_CAP_SHARE = 0.25, 0.5
_MAX_ROUNDS = 100  # a safeguard: every change adds weight, so the labels settle long before


def whispers(
    descriptors: ArrayLike, cutoff: float = STANDARD.descriptor.cutoff, *, seed: int = 0
) -> Indices:
    """A label from 0 up for each descriptor (N, D) of any norm. A loner has a label of its own.

    Faces nearer than `cutoff`, a cosine distance, are joined by an edge of weight 1/distance².
    """
    if not cutoff > 0:
        raise MienError(f"the cutoff is a cosine distance above 0, not {cutoff}")
    units = normalised(descriptors)
    labels = spread_labels(units, np.empty(0, np.intp), np.arange(len(units)), cutoff, seed)
    return np.unique(labels, return_inverse=True)[1]


def spread_labels(
    units: Floats, settled: Indices, scenes: Indices, cutoff: float, seed: int = 0
) -> Indices:
    """Labels (N,) for descriptors of length 1, of which the first keep the `settled` labels.

    New labels lie above those. A face avoids any label that another face of its scene holds.
    """
    fixed = len(settled)
    first_new = int(settled.max(initial=-1)) + 1
    labels = np.concatenate([settled, first_new + np.arange(len(units) - fixed)])
    leaders = _burst_leaders(units, fixed, BURST_SHARE * cutoff)
    nodes = np.flatnonzero(leaders == np.arange(len(units)))
    spread = _propagate(units[nodes], labels[nodes], scenes[nodes], fixed, cutoff, seed)
    labels[nodes] = _reunite(units[nodes], spread, scenes[nodes], first_new, cutoff)
    return labels[leaders]


def _burst_leaders(units: Floats, fixed: int, reach: float) -> Indices:
    """The first face of each face's burst. It votes for all, or a burst would outvote the world."""
    leaders = np.arange(len(units))
    for start, distances in distance_blocks(units[fixed:], units):
        rows = fixed + start + np.arange(len(distances))
        distances[rows - rows[0], rows] = 0
        leaders[rows] = (distances[:, : rows[-1] + 1] < reach).argmax(axis=1)
    while (leaders != leaders[leaders]).any():
        leaders = leaders[leaders]
    return leaders


def _edges(units: Floats, fixed: int, cutoff: float) -> tuple[Indices, Indices, Floats]:
    """Each face's neighbours both ways: where its run starts, then the targets and weights."""
    sources, targets, distances = neighbours(units[fixed:], units, cutoff, MAX_NEIGHBOURS + 1)
    sources, count = sources + fixed, len(units)
    apart = np.tile(sources != targets, 2)
    both_ways = np.concatenate([sources * count + targets, targets * count + sources])
    pairs, first = np.unique(both_ways[apart], return_index=True)
    weights = np.maximum(np.tile(distances, 2)[apart][first] / cutoff, _WEIGHT_CAP_SHARE) ** -2
    return np.searchsorted(pairs, np.arange(count + 1) * count), pairs % max(count, 1), weights


def _propagate(
    units: Floats, labels: Indices, scenes: Indices, fixed: int, cutoff: float, seed: int
) -> Indices:
    starts, targets, weights = _edges(units, fixed, cutoff)
    held = Counter(zip(scenes.tolist(), labels.tolist(), strict=True))
    random, unsettled = np.random.default_rng(seed), np.diff(starts) > 0
    for _ in range(_MAX_ROUNDS):
        if not unsettled[fixed:].any():
            break
        for face in random.permutation(fixed + np.flatnonzero(unsettled[fixed:])).tolist():
            unsettled[face] = False
            edges, scene, own = (
                slice(*starts[face : face + 2]),
                int(scenes[face]),
                int(labels[face]),
            )
            votes: defaultdict[int, float] = defaultdict(float, {own: 1e-6})  # A tie keeps it.
            voters = zip(labels[targets[edges]].tolist(), weights[edges].tolist(), strict=True)
            for label, weight in voters:
                votes[label] += weight
            open_labels = (label for label in votes if label == own or not held[scene, label])
            if (heaviest := max(open_labels, key=votes.__getitem__)) != own:
                held[scene, own] -= 1
                held[scene, heaviest] += 1
                labels[face] = heaviest
                unsettled[targets[edges]] = True
    return labels


def _reunite(
    units: Floats, labels: Indices, scenes: Indices, first_new: int, cutoff: float
) -> Indices:
    """Joins groups whose faces match on average, which the bound on neighbours may have parted."""
    while True:
        names, means, counts = group_means(units, labels)
        movable = np.flatnonzero((names >= first_new) & (counts > 1))
        # One minus the product of two plain means is the mean distance over all their pairs.
        rows, targets, distances = neighbours(means[movable], means, cutoff, MAX_NEIGHBOURS)
        seen_in = scenes_by_label(labels, scenes)
        renamed, busy = names.copy(), set[int]()
        for edge in np.argsort(distances, kind="stable"):
            low, high = sorted((int(movable[rows[edge]]), int(targets[edge])))
            free = low != high and busy.isdisjoint((low, high))
            if free and seen_in[names[low]].isdisjoint(seen_in[names[high]]):
                renamed[high] = names[low]
                busy |= {low, high}
        if not busy:
            return labels
        labels = renamed[np.searchsorted(names, labels)]


def scenes_by_label(labels: Indices, scenes: Indices) -> defaultdict[int, set[int]]:
    """The scenes in which each label appears."""
    seen_in = defaultdict(set)
    for label, scene in zip(labels.tolist(), scenes.tolist(), strict=True):
        seen_in[label].add(scene)
    return seen_in
