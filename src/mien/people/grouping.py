"""Placing faces that belong to nobody yet: in the groups that exist, or in new ones."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mien.geometry import Floats, Indices, Mask
from mien.people.labels import NOBODY
from mien.people.matching import MARGIN_SHARE, tightened
from mien.people.neighbours import distance_blocks, group_means, nearest_two
from mien.people.whispers import scenes_by_label, spread_labels
from mien.vision.descriptors import normalised

_ESTABLISHED = 3  # faces from which a group's mean is a better likeness than any one photo
_MEAN_REACH = 1.04  # times the cutoff for such a mean; further, LFW's precision starts to fall
# A side view lies further from every frontal face, its own person's and strangers' alike. On CFP
# this much more distance to an established group joins many of them, and none wrongly.
_SIDE_VIEW_REACH = 1.16
INFLUENCE = _SIDE_VIEW_REACH + MARGIN_SHARE  # cutoffs within which a group's mean sways a face


@dataclass(frozen=True)
class Faces:
    """Columns of equal length."""

    descriptors: Floats
    scenes: Indices
    sure: Mask
    side_view: Mask
    labels: Indices  # NOBODY for the faces to place


def place(faces: Faces, barred: Iterable[tuple[int, int]], cutoff: float, rivals: int) -> Indices:
    """A label for each face. Those that had one keep it, and new labels lie above theirs.

    `barred` lists the index of a face and an existing label that it must not get. A doubtful face
    that fits no group stays NOBODY. `rivals` counts the sure faces, those left out of `faces` too.
    """
    bars = defaultdict(set)
    for face, label in barred:
        bars[face].add(label)
    tight = tightened(cutoff, rivals)
    labels = _group_sure_faces(faces, bars, tight)
    _join_larger_groups(faces, labels, bars, tight, cutoff)
    return labels


def _group_sure_faces(faces: Faces, bars: dict[int, set[int]], cutoff: float) -> Indices:
    """Whispers, and again among the faces that then had to be turned out of their group."""
    labels = faces.labels.copy()
    settled = np.flatnonzero(faces.sure & (labels != NOBODY))
    waiting = np.flatnonzero(faces.sure & (labels == NOBODY))
    while len(waiting):
        rows = np.concatenate([settled, waiting])
        spread = spread_labels(faces.descriptors[rows], labels[settled], faces.scenes[rows], cutoff)
        names, means, _ = group_means(faces.descriptors[rows], spread)
        wanted, seen_in = spread[len(settled) :], scenes_by_label(labels, faces.scenes)
        fits = np.einsum(
            "ij,ij->i", faces.descriptors[waiting], means[np.searchsorted(names, wanted)]
        )
        highest_settled = labels[settled].max(initial=NOBODY)
        wanted = wanted + (wanted > highest_settled) * (labels.max() - highest_settled)
        for index in np.argsort(-fits, kind="stable"):
            face, label = int(waiting[index]), int(wanted[index])
            if faces.scenes[face] not in seen_in[label] and label not in bars.get(face, ()):
                seen_in[label].add(faces.scenes[face])
                labels[face] = label
        settled, waiting = settled[:0], waiting[labels[waiting] == NOBODY]
    return labels


def _join_larger_groups(
    faces: Faces, labels: Indices, bars: dict[int, set[int]], tight: float, cutoff: float
) -> None:
    """Moves doubtful faces and small new groups into a group whose mean they clearly match.

    Only sure faces form a mean, and nothing moves twice, so no face bridges two groups.
    """
    sure = np.flatnonzero(faces.sure)
    names, means, counts = group_means(faces.descriptors[sure], labels[sure])
    if not len(names):
        return
    means = normalised(means)
    members = defaultdict(list)
    for face in sure[faces.labels[sure] == NOBODY].tolist():
        members[int(labels[face])].append(face)
    new = np.flatnonzero(names > faces.labels.max())
    doubtful = np.flatnonzero(labels == NOBODY)
    movers = [members[name] for name in names[new].tolist()] + [
        [face] for face in doubtful.tolist()
    ]
    sizes = np.concatenate([counts[new], np.zeros_like(doubtful)])
    looks = np.concatenate([means[new], faces.descriptors[doubtful]])

    offers = []
    for start, block in distance_blocks(looks, means):
        own = np.arange(start, min(start + len(block), len(new)))
        block[own - start, new[own]] = 2
        for mover, (target, least, runner_up) in enumerate(
            zip(*nearest_two(block), strict=True), start
        ):
            reach = tight
            if counts[target] >= _ESTABLISHED:
                side_views = faces.side_view[movers[mover]].all()
                reach = _SIDE_VIEW_REACH * tight if side_views else _MEAN_REACH * tight
            clear = least < reach and runner_up >= least + MARGIN_SHARE * cutoff
            if clear and counts[target] > sizes[mover]:
                offers.append((least, mover, int(names[target])))

    seen_in, left, joined = scenes_by_label(labels, faces.scenes), set[int](), set[int]()
    for _, mover, label in sorted(offers):
        rows, former = movers[mover], int(labels[movers[mover][0]])
        scenes = faces.scenes[rows].tolist()
        allowed = seen_in[label].isdisjoint(scenes) and all(
            label not in bars.get(r, ()) for r in rows
        )
        if allowed and label not in left and former not in joined:
            labels[rows] = label
            seen_in[label].update(scenes)
            left.add(former)
            joined.add(label)
