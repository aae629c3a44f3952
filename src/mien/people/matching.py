"""Naming faces by their distance to the profiles of people whom the user has confirmed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mien.geometry import Floats, Indices
from mien.people.neighbours import distance_blocks, group_means, nearest_two
from mien.vision.descriptors import normalised

NOBODY = -1
MARGIN_SHARE = 0.1  # of the cutoff, by which the best match must beat the runner-up
SURE_SHARE = 0.8  # of the cutoff; on LFW, fewer than one pair of strangers in a million is nearer
_LOOKALIKE_REACH = 1.5  # cutoffs; a face further from a profile than this draws no match from it
_MAX_EXAMPLES = 24
_EXAMPLE_SPACING = 0.5  # of the cutoff: a face nearer than this to an example adds nothing


@dataclass(frozen=True, eq=False)
class Profile:
    """What a person looks like: the descriptors (N, D) of the faces that the user confirmed."""

    descriptors: Floats = field(repr=False)

    def __len__(self) -> int:
        return len(self.descriptors)

    @cached_property
    def mean(self) -> Floats:
        """The descriptors' mean (D,), scaled to length 1. All zeros for an empty profile."""
        mean: Floats = normalised(self.descriptors.sum(axis=0))[0]
        return mean

    def examples(self, cutoff: float) -> Floats:
        """The mean, then the faces least like it and each other: other ages, angles and looks."""
        chosen = [self.mean]
        gaps = 1 - self.descriptors @ self.mean
        while len(chosen) <= _MAX_EXAMPLES and gaps.max(initial=0) > _EXAMPLE_SPACING * cutoff:
            farthest = gaps.argmax()
            chosen.append(self.descriptors[farthest])
            gaps = np.minimum(gaps, 1 - self.descriptors @ chosen[-1])
            gaps[farthest] = 0
        return np.array(chosen)


def tightened(cutoff: float, rivals: int) -> float:
    """The cutoff among so many faces, each of which is one more chance of a false match.

    On LFW, false matches fall about fivefold for each 8% that the cutoff is lowered.
    """
    return cutoff * max(1 - 0.08 * math.log10(max(rivals, 500) / 500), 0.85)


class Matcher:
    """Says which of some people a face is, or that it is none of them."""

    def __init__(
        self, profiles: Mapping[int, Profile], unlike: Mapping[int, Floats], cutoff: float
    ) -> None:
        """`unlike` holds, by person, the descriptors of faces that are known not to be theirs."""
        examples = {person: profile.examples(cutoff) for person, profile in profiles.items()}
        self._people = np.array(list(examples), dtype=np.intp)
        self._starts = np.cumsum([0, *map(len, examples.values())])
        self._examples = np.concatenate(list(examples.values()) or [np.empty((0, 0))])
        self._cutoff = tightened(cutoff, len(self._examples))
        self._lookalikes = {
            person: faces[(1 - faces @ examples[person].T).min(axis=1) < _LOOKALIKE_REACH * cutoff]
            for person, faces in unlike.items()
            if person in examples
        }

    def match(
        self,
        descriptors: Floats,
        scenes: Indices,
        taken: Mapping[tuple[int, int], int],
        barred: Sequence[tuple[int, int]] = (),
        groups: Indices | None = None,
    ) -> Indices:
        """A person or NOBODY for each face. No person is given twice in a scene.

        `taken` maps a scene and a person to the index of the face that already is that person
        there, or to NOBODY if that face is not among these. `barred` lists the index of a face
        and a person whom it is not. `groups` labels the faces that seem to be one person.
        """
        people, distances = self._nearest(descriptors, barred)
        for person, lookalikes in self._lookalikes.items():
            rows = np.flatnonzero(people == person)
            for start, block in distance_blocks(descriptors[rows], lookalikes):
                some = rows[start : start + len(block)]
                people[some[block.min(axis=1, initial=2) < distances[some]]] = NOBODY
        if groups is not None and len(self._people):
            # A stranger with many photos has a few that come close, but their mean does not.
            names, means, _ = group_means(descriptors, groups)
            as_a_whole = self._nearest(normalised(means), ())[0][np.searchsorted(names, groups)]
            weak = (distances > SURE_SHARE * self._cutoff) & (groups != NOBODY)
            people[weak & (as_a_whole != people)] = NOBODY
        holders = dict(taken)
        named = np.flatnonzero(people != NOBODY)
        for row in named[np.argsort(distances[named], kind="stable")].tolist():
            if holders.setdefault((int(scenes[row]), int(people[row])), row) != row:
                people[row] = NOBODY
        return people

    def _nearest(
        self, descriptors: Floats, barred: Sequence[tuple[int, int]]
    ) -> tuple[Indices, Floats]:
        people, distances = np.full(len(descriptors), NOBODY), np.zeros(len(descriptors))
        if not len(self._people):
            return people, distances
        column_of = {person: column for column, person in enumerate(self._people.tolist())}
        cells = [(row, column_of[person]) for row, person in barred if person in column_of]
        rows, columns = np.array(cells, dtype=np.intp).reshape(-1, 2).T
        for start, block in distance_blocks(descriptors, self._examples):
            by_person = np.minimum.reduceat(block, self._starts[:-1], axis=1)
            inside = (rows >= start) & (rows < start + len(block))
            by_person[rows[inside] - start, columns[inside]] = 2
            best, least, runner_up = nearest_two(by_person)
            clear = (least < self._cutoff) & (runner_up >= least + MARGIN_SHARE * self._cutoff)
            people[start : start + len(block)] = np.where(clear, self._people[best], NOBODY)
            distances[start : start + len(block)] = least
        return people, distances
