"""Which "same person?" questions are most worth the user's time."""

from dataclasses import dataclass

import numpy as np

from mien.geometry import Floats, Indices
from mien.people.database import Database
from mien.people.guessing import named_people
from mien.people.labels import NOBODY
from mien.people.matching import tightened
from mien.people.mirror import Mirror
from mien.people.neighbours import distance_blocks, nearest_two

# The chance that two groups are one person falls with the distance of their means as a logistic
# curve. Its middle and its width, in cutoffs, fit the tuning halves of LFW and CFP.
_EVEN_ODDS, _ODDS_WIDTH = 1.13, 0.06
_LEAST_CHANCE = 0.02
# Cutoffs that one photo's noise adds to a distance. Strangers' means lack it, and lie nearer.
_NOISE = 0.17
# Groups, and then lone faces, are compared with all named people and with as many of the largest
# others as this many comparisons allow. It is 15 ms of work, and everyone for 2,000 groups.
_COMPARISONS, _LEAST_CANDIDATES = 4_000_000, 100


@dataclass(frozen=True)
class Question:
    person: int  # the named one, or else the larger
    other: int | None  # a person with no name
    row: int  # one of the other's faces, or the face that belongs to nobody
    chance: float


def questions(db: Database, faces: Mirror, shown: Indices, count: int) -> list[Question]:
    """The best so many, about the `shown` rows. Each smaller group is asked about once."""
    loose = shown[(faces.people[shown] == NOBODY) & ~faces.confirmed[shown]]
    sizes = np.bincount(faces.people[shown] + 1, minlength=1)[1:]
    people = np.flatnonzero(sizes)
    named = np.isin(people, named_people(db))
    people = people[np.lexsort((-sizes[people], ~named))]
    if not len(people):
        return []
    # Everyone has a rank, and is compared with those before them: the named, then the larger.
    rank_of = np.full(faces.people.max() + 2, NOBODY)
    rank_of[people] = np.arange(len(people))
    ranks = rank_of[faces.people]
    ranks[loose] = len(people) + np.arange(len(loose))
    looks = np.concatenate([faces.means("shown", faces.people)[people], faces.descriptors[loose]])
    sizes = np.append(sizes[people], np.ones_like(loose))
    barred = _told_apart(faces, ranks, rank_of)

    first, found = int(named.sum()), []
    lone = first + int(np.count_nonzero(sizes[first:] > 1))
    cutoff = tightened(db.cutoff, int(faces.sure.sum()))
    for asked in (range(first, lone), range(lone, len(looks))):
        others = max(_COMPARISONS // max(len(asked), 1), _LEAST_CANDIDATES)
        candidates = min(first + others, asked.stop, len(people))
        found.append(_nearest(looks, sizes, asked, candidates, barred, cutoff))
    targets, chances = (np.concatenate(column) for column in zip(*found, strict=True))
    # A yes raises the BCubed recall of a + b faces by about 2ab / (a + b) in all.
    a, b = sizes[first:], sizes[targets]
    values = np.where(chances >= _LEAST_CHANCE, chances * a * b / (a + b), 0)
    best = np.argsort(-values, kind="stable")[: min(count, np.count_nonzero(values))]
    return [
        Question(
            int(people[targets[index]]),
            int(people[first + index]) if first + index < len(people) else None,
            int((ranks == first + index).argmax()),
            float(chances[index]),
        )
        for index in best.tolist()
    ]


def _told_apart(faces: Mirror, ranks: Indices, rank_of: Indices) -> tuple[Indices, Indices]:
    """The later and the earlier rank of pairs that share a photo, or that the user kept apart."""
    own, other = faces.beside(np.flatnonzero(ranks != NOBODY))
    rows, people = faces.rejections(implied=False)
    a = np.append(ranks[own], ranks[rows])
    b = np.append(ranks[other], rank_of[np.minimum(people, len(rank_of) - 1)])
    both = (a != b) & (a != NOBODY) & (b != NOBODY)
    return np.maximum(a, b)[both], np.minimum(a, b)[both]


def _nearest(
    looks: Floats,
    sizes: Indices,
    asked: range,
    candidates: int,
    barred: tuple[Indices, Indices],
    cutoff: float,
) -> tuple[Indices, Floats]:
    """For each rank, the likeliest of the first so many, and its chance against the runner-up."""
    targets, chances = np.zeros(len(asked), np.intp), np.zeros(len(asked))
    quiet = (_NOISE * cutoff * (0.5 - 1 / sizes.clip(1))).astype(np.float32)
    later, earlier = (ranks[barred[1] < candidates] for ranks in barred)
    for start, block in distance_blocks(looks[asked.start : asked.stop], looks[:candidates]):
        top, part = asked.start + start, slice(start, start + len(block))
        inside = (later >= top) & (later < top + len(block))
        block += quiet[:candidates]
        block[later[inside] - top, earlier[inside]] = 2
        if top < candidates:
            block[np.arange(candidates) >= top + np.arange(len(block))[:, None]] = 2
        targets[part], *distances = nearest_two(block)
        cutoffs = (np.array(distances, float) + quiet[top : top + len(block)]) / cutoff
        best, rival = np.exp((_EVEN_ODDS - cutoffs) / _ODDS_WIDTH)
        chances[part] = best / (1 + best + rival)
    return targets, chances
