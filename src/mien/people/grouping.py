"""Placing faces that belong to nobody yet: in the groups that exist, or in new ones."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mien.geometry import Floats, Indices, Mask
from mien.people.labels import NOBODY, by_label, count_among, firsts, group_means, paired
from mien.people.matching import MARGIN_SHARE, tightened
from mien.people.neighbours import neighbours
from mien.people.whispers import LARGE_GROUP, Cutoffs, spread_labels
from mien.vision.descriptors import normalised

_ESTABLISHED = 3  # faces from which a group's mean is a better likeness than any one photo
_MEAN_REACH = 1.04  # times the cutoff for such a mean; further, LFW's precision starts to fall
# A side view lies further from every frontal face, its own person's and strangers' alike. On CFP
# this much more distance to an established group joins many of them, and none wrongly.
_SIDE_VIEW_REACH = 1.16
_MEANS_EFFORT = 20_000  # A face lies nearer its mean than its fellows, so that is sooner found.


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
    bars = paired(*np.array(list(barred), np.int64).reshape(-1, 2).T)
    tight = Cutoffs(tightened(cutoff, rivals), tightened(cutoff, rivals // LARGE_GROUP))
    labels = _group_sure_faces(faces, bars, tight)
    _join_larger_groups(faces, labels, bars, tight.faces, cutoff)
    return labels


def influence(cutoff: float, rivals: int) -> float:
    """The distance within which a group's mean may take a face, or leave it in doubt."""
    return _SIDE_VIEW_REACH * tightened(cutoff, rivals) + MARGIN_SHARE * cutoff


def _is_open(faces: Faces, labels: Indices, bars: Indices, rows: Indices, wanted: Indices) -> Mask:
    """Whether each row may take the label that it wants."""
    held = count_among(paired(faces.scenes[rows], wanted), paired(faces.scenes, labels))
    is_open: Mask = held + count_among(paired(rows, wanted), bars) == 0
    return is_open


def _group_sure_faces(faces: Faces, bars: Indices, cutoffs: Cutoffs) -> Indices:
    """Whispers, and again among the faces that then had to be turned out of their group."""
    labels = faces.labels.copy()
    settled = np.flatnonzero(faces.sure & (labels != NOBODY))
    waiting = np.flatnonzero(faces.sure & (labels == NOBODY))
    while len(waiting):
        rows, spread = np.concatenate([settled, waiting]), np.full(len(labels), NOBODY)
        spread[rows] = spread_labels(
            faces.descriptors[rows], labels[settled], faces.scenes[rows], cutoffs
        )
        highest_settled = labels[settled].max(initial=NOBODY)
        spread[spread > highest_settled] += labels.max() - highest_settled
        rows = waiting[_is_open(faces, labels, bars, waiting, spread[waiting])]
        rows = rows[np.argsort(-_fits_where_contested(faces, spread, rows), kind="stable")]
        rows = rows[firsts(paired(faces.scenes[rows], spread[rows]))]
        labels[rows] = spread[rows]
        settled, waiting = settled[:0], waiting[labels[waiting] == NOBODY]
    return labels


def _fits_where_contested(faces: Faces, labels: Indices, rows: Indices) -> Floats:
    """How like its group each row is, if another of its scene has the same label, or else 0."""
    places, fits = paired(faces.scenes[rows], labels[rows]), np.zeros(len(rows), np.float32)
    contested = count_among(places, places) > 1
    wanted = labels[rows[contested]]
    among = np.where(np.isin(labels, wanted), labels, NOBODY)
    names, means, _ = group_means(faces.descriptors, among)
    fits[contested] = np.vecdot(
        faces.descriptors[rows[contested]], means[np.searchsorted(names, wanted)]
    )
    return fits


def _join_larger_groups(
    faces: Faces, labels: Indices, bars: Indices, tight: float, cutoff: float
) -> None:
    """Moves doubtful faces and small new groups into a group whose mean they clearly match.

    Only sure faces form a mean, and nothing moves twice, so no face bridges two groups.
    """
    movers, wanted, offers = _offers(faces, labels, tight, MARGIN_SHARE * cutoff)
    rows = np.flatnonzero(np.isin(movers, offers))
    shut_out = movers[rows[~_is_open(faces, labels, bars, rows, wanted[movers[rows]])]]
    members = by_label(movers[rows], rows)
    entered, left, joined = set[tuple[int, int]](), set[int](), set[int]()
    for mover in offers[~np.isin(offers, shut_out)].tolist():
        own, label = members[mover], int(wanted[mover])
        former, places = int(labels[own[0]]), [(s, label) for s in faces.scenes[own].tolist()]
        if entered.isdisjoint(places) and label not in left and former not in joined:
            labels[own] = label
            entered.update(places)
            left.add(former)
            joined.add(label)


def _offers(
    faces: Faces, labels: Indices, tight: float, margin: float
) -> tuple[Indices, Indices, Indices]:
    """The movers are the new groups and then the doubtful faces.

    It gives each face's mover, the label that each mover wants, and those who want one, best first.
    """
    names, means, counts = group_means(faces.descriptors, np.where(faces.sure, labels, NOBODY))
    means = normalised(means)
    new, doubtful = np.flatnonzero(names > faces.labels.max()), np.flatnonzero(labels == NOBODY)
    movers = np.where(labels > faces.labels.max(), np.searchsorted(names[new], labels), NOBODY)
    movers[doubtful] = len(new) + np.arange(len(doubtful))
    own_group = np.append(new, np.full(len(doubtful), NOBODY))
    seen_ahead = np.isin(np.arange(len(own_group)), movers[~faces.side_view])

    looks = np.concatenate([means[new], faces.descriptors[doubtful]])
    pairs = neighbours(looks, means, _SIDE_VIEW_REACH * tight + margin, 3, _MEANS_EFFORT)
    asking, targets, distances = pairs.where(pairs.targets != own_group[pairs.queries])
    nearest = np.diff(asking, prepend=NOBODY) != 0
    rivalled = (np.diff(asking, append=NOBODY) == 0) & (np.diff(distances, append=2) < margin)
    reach = np.where(seen_ahead[asking], _MEAN_REACH, _SIDE_VIEW_REACH)
    within = distances < tight * np.where(counts[targets] >= _ESTABLISHED, reach, 1)
    larger = (own_group[asking] == NOBODY) | (counts[targets] > counts[own_group[asking]])
    clear = np.flatnonzero(nearest & ~rivalled & within & larger)

    wanted = np.full(len(own_group), NOBODY)
    wanted[asking[clear]] = names[targets[clear]]
    return movers, wanted, asking[clear[np.argsort(distances[clear], kind="stable")]]
