"""Naming faces by their distance to the profiles of people whom the user has confirmed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mien.geometry import Floats, Indices
from mien.people.labels import NOBODY, by_label, count_among, firsts, paired, unpaired
from mien.people.neighbours import distance_blocks
from mien.vision.descriptors import normalised

MARGIN_SHARE = 0.1  # of the cutoff, by which the best match must beat the runner-up
SURE_SHARE = 0.8  # of the cutoff; on LFW, fewer than one pair of strangers in a million is nearer
_LOOKALIKE_REACH = 1.5  # cutoffs; a face further from a profile than this draws no match from it
_BLOCK_ROWS = 1024
_MAX_EXAMPLES = 24
_EXAMPLE_SPACING = 0.5  # of the cutoff: a face nearer than this to an example adds nothing

# That the face in a row may be a person. It is outdone if a lookalike is nearer.
CLAIM = np.dtype(
    [("row", "i8"), ("person", "i8"), ("distance", "f4"), ("outdone", "?")], align=True
)
Claims: TypeAlias = NDArray[np.void]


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
    return cutoff * max(1 - 0.08 * math.log10(max(rivals, 500) / 500), 0.7)


@dataclass(frozen=True)
class Likeness:
    """What a face is held against, to tell whether it is one person."""

    examples: Floats
    lookalikes: Floats  # faces near the examples that are known to be someone else

    @classmethod
    def of(cls, profile: Profile, others: Floats, cutoff: float) -> Self:
        examples = profile.examples(cutoff)
        near = (examples @ others.T).max(axis=0) > 1 - _LOOKALIKE_REACH * cutoff
        return cls(examples, others[near])


class Matcher:
    """Says which of some people a face is, or that it is none of them."""

    def __init__(self, likenesses: Mapping[int, Likeness], cutoff: float) -> None:
        self._likenesses, self._base_cutoff = likenesses, cutoff
        counts = [len(each.examples) for each in likenesses.values()]
        self._owners = np.repeat(np.array(list(likenesses), np.intp), counts)  # by example
        self.cutoff = tightened(cutoff, len(self._owners))

    def match(self, descriptors: Floats, taken: Sequence[int]) -> Indices:
        """A person or NOBODY for each face of one photo, where the `taken` people already are."""
        people, distances = self.choose(
            self.vetted(self.claims(descriptors), descriptors), len(descriptors)
        )
        people[np.isin(people, taken)] = NOBODY
        return once_a_scene(people, distances, np.zeros_like(people))

    def claims(self, descriptors: Floats, rows: Indices | None = None) -> Claims:
        """Each face, in these rows or in all, and each person near enough to be its runner-up."""
        rows = np.arange(len(descriptors)) if rows is None else rows
        found, floor = [np.empty(0, CLAIM)], 1 - (1 + MARGIN_SHARE) * self._base_cutoff
        for start in range(0, len(rows) if self._likenesses else 0, _BLOCK_ROWS):
            some = rows[start : start + _BLOCK_ROWS]
            alike = self._examples @ descriptors[some].T
            hits = np.flatnonzero(alike > floor)
            examples, columns = np.divmod(hits, len(some))
            pairs = paired(self._owners[examples], some[columns])
            order = np.argsort(pairs)
            starts = np.flatnonzero(np.diff(pairs[order], prepend=NOBODY))
            found.append(claims := np.zeros(len(starts), CLAIM))
            claims["person"], claims["row"] = unpaired(pairs[order[starts]])
            claims["distance"] = 1 - np.maximum.reduceat(alike.ravel()[hits[order]], starts)
        return np.concatenate(found)

    def vetted(self, claims: Claims, descriptors: Floats) -> Claims:
        """The claims, with those marked whose face is nearer to one of that person's lookalikes."""
        for person, some in by_label(claims["person"]).items():
            lookalikes = self._likenesses[person].lookalikes
            for start, block in distance_blocks(descriptors[claims["row"][some]], lookalikes):
                part = some[start : start + len(block)]
                claims["outdone"][part] = block.min(axis=1, initial=2) < claims["distance"][part]
        return claims

    def choose(self, claims: Claims, faces: int) -> tuple[Indices, Floats]:
        """For each of so many faces, the person with a clear claim or NOBODY, and the distance."""
        rows, distances = claims["row"], claims["distance"]
        least = np.full(faces, 2, np.float32)
        np.minimum.at(least, rows, distances)
        close = distances < least[rows] + MARGIN_SHARE * self.cutoff
        alone = np.bincount(rows[close], minlength=faces)[rows] == 1
        clear = close & alone & (distances < self.cutoff) & ~claims["outdone"]
        people = np.full(faces, NOBODY)
        people[rows[clear]] = claims["person"][clear]
        return people, least

    @cached_property
    def _examples(self) -> Floats:
        return np.concatenate([each.examples for each in self._likenesses.values()])


def once_a_scene(people: Indices, distances: Floats, scenes: Indices) -> Indices:
    """The people, each left only to the nearest of the faces that got them in one scene."""
    named = np.flatnonzero(people != NOBODY)
    places = paired(scenes[named], people[named])
    contested = named[count_among(places, places) > 1]
    contested = contested[np.argsort(distances[contested], kind="stable")]
    winners = firsts(paired(scenes[contested], people[contested]))
    people[np.delete(contested, winners)] = NOBODY
    return people
