"""The graph of alike faces, and the vote by which labels spread along its edges."""

from collections.abc import Iterator

import numpy as np

from mien.errors import MienError
from mien.geometry import Floats, Indices, Mask
from mien.people.labels import Company, firsts, paired, runs
from mien.people.neighbours import QUICK, THOROUGH, Pairs, is_exact, neighbour_batches

MAX_NEIGHBOURS = 32
_ENOUGH = 8  # neighbours found at a glance, with which a face is sure of its group
# No edge weighs more than one of this share of the cutoff: two good photos from one day.
_WEIGHT_CAP_SHARE = 0.5
_MAX_ROUNDS = 100  # a safeguard: labels settle long before
# Faces that vote at one moment cannot hear each other, so a round is taken in many turns.
_LEAST_TURNS, _MOST_VOTERS = 16, 4096

# An edge is one integer, of its face, its neighbour and its weight, so that sorting gathers them.
_FACE_BITS, _WEIGHT_BITS = 25, 13
_LABELS = 2**_FACE_BITS
_HEAVIEST = 2**_WEIGHT_BITS - 1


def _edge(faces: Indices, others: Indices | int, weights: Indices | int = 0) -> Indices:
    return (faces << _FACE_BITS | others) << _WEIGHT_BITS | weights


def _other_ends(edges: Indices) -> Indices:
    others: Indices = (edges >> _WEIGHT_BITS) & (_LABELS - 1)
    return others


def alike_pairs(units: Floats, fixed: int, cutoff: float) -> Iterator[Pairs]:
    """The nearest to each face but the first `fixed`, itself included. A pair may come twice.

    People who fill the library find neighbours enough at a glance. That leaves those who are seen
    rarely, to be searched for with care among each other.
    """
    limit, rare = MAX_NEIGHBOURS + 1, np.ones(len(units), bool)
    if not is_exact(len(units) - fixed, len(units), QUICK):
        for pairs in neighbour_batches(units[fixed:], units, cutoff, limit, QUICK):
            rare[fixed + np.flatnonzero(np.bincount(pairs.queries) > _ENOUGH)] = False
            yield pairs._replace(queries=fixed + pairs.queries)
    rows, known = np.flatnonzero(rare), units if rare.all() else units[rare]
    for pairs in neighbour_batches(known[fixed:], known, cutoff, limit, THOROUGH):
        yield Pairs(rows[fixed + pairs.queries], rows[pairs.targets], pairs.distances)


class Graph:
    """Each face but the first `fixed` is joined to its nearest, and they to it."""

    def __init__(self, units: Floats, fixed: int, cutoff: float) -> None:
        if len(units) >= _LABELS:
            raise MienError(f"at most {_LABELS - 1:,} faces can be grouped at once")
        # The pages of this array that stay unwritten take no memory.
        edges, end = np.empty(4 * (MAX_NEIGHBOURS + 1) * (len(units) - fixed), np.int64), 0
        for pairs in alike_pairs(units, fixed, cutoff):
            faces, others, distances = pairs.where(pairs.queries != pairs.targets)
            shares = np.maximum(distances / (_WEIGHT_CAP_SHARE * cutoff), 1)
            weights = (_HEAVIEST / shares**2).astype(np.int64)
            for ends in ((faces, others), (others, faces)):
                edges[end : end + len(others)] = _edge(*ends, weights)
                end += len(others)
        self._edges, self.fixed = edges[:end], fixed
        self._edges.sort()
        self._starts = np.searchsorted(self._edges, _edge(np.arange(len(units) + 1), 0))

    def joined(self) -> Mask:
        """By face, whether it has a neighbour."""
        return np.diff(self._starts) > 0

    def edges_of(self, faces: Indices) -> Indices:
        """In order, and each once."""
        starts = self._starts[faces]
        edges = self._edges[runs(starts, self._starts[faces + 1] - starts)]
        return edges[np.diff(edges >> _WEIGHT_BITS, prepend=-1) > 0]


def vote(graph: Graph, labels: Indices, scenes: Indices, seed: int) -> Indices:
    """The labels, once every face holds the heaviest that is open to it."""
    names, labels = np.unique(labels, return_inverse=True)
    ballot, random = _Ballot(graph, labels, scenes), np.random.default_rng(seed)
    # At first each face follows its one best neighbour. If votes were summed from the start, the
    # sibling whose faces happened to gather first would outvote the other's.
    ballot.hold_round(np.maximum, random)
    ballot.unsettled = graph.joined()
    for _ in range(_MAX_ROUNDS):
        if not ballot.hold_round(np.add, random):
            break
    return names[ballot.labels]


class _Ballot:
    def __init__(self, graph: Graph, labels: Indices, scenes: Indices) -> None:
        self._graph, self._scenes, self._company = graph, scenes, Company(scenes)
        self.labels, self.unsettled = labels, graph.joined()

    def hold_round(self, tally: np.ufunc, random: np.random.Generator) -> bool:
        """Lets the unsettled faces vote, and says whether there were any."""
        fixed = self._graph.fixed
        voters = random.permutation(fixed + np.flatnonzero(self.unsettled[fixed:]))
        turns = max(min(len(voters), _LEAST_TURNS), len(voters) // _MOST_VOTERS)
        for turn in range(turns):
            faces = np.sort(voters[turn::turns])
            wanted = self._heaviest(faces, tally)
            self.unsettled[faces] = changing = wanted != self.labels[faces]
            self._move(faces[changing], wanted[changing])
        return turns > 0

    def _heaviest(self, faces: Indices, tally: np.ufunc) -> Indices:
        """Each face's best label, of its own and those that no other face of its scene holds."""
        edges = self._graph.edges_of(faces)
        others = _other_ends(edges)
        # A vote is an edge with the neighbour's label in the neighbour's place.
        votes = edges + ((self.labels[others] - others) << _WEIGHT_BITS)
        votes = np.sort(np.append(votes, _edge(faces, self.labels[faces], 1)))  # A tie keeps it.
        starts = np.flatnonzero(np.diff(votes >> _WEIGHT_BITS, prepend=-1))
        options, totals = votes[starts] & ~_HEAVIEST, tally.reduceat(votes & _HEAVIEST, starts)

        voters, mates = self._company.beside(faces)
        held = _edge(voters, self.labels[mates])
        places = np.searchsorted(options, held).clip(max=len(options) - 1)
        totals[places[(options[places] == held) & (self.labels[mates] != self.labels[voters])]] = 0

        # A score's remainder is its label, negated so that of equal totals the older label wins.
        scores = totals * _LABELS - _other_ends(options)
        best = np.maximum.reduceat(scores, np.searchsorted(options, _edge(faces, 0)))
        labels: Indices = -best % _LABELS
        return labels

    def _move(self, faces: Indices, wanted: Indices) -> None:
        """Of neighbours who would both move, or of mates who want one label, the later waits."""
        edges = self._graph.edges_of(faces)
        owners, others = edges >> (_FACE_BITS + _WEIGHT_BITS), _other_ends(edges)
        late = owners[(others < owners) & np.isin(others, faces, kind="table")]
        moved = firsts(paired(self._scenes[faces], wanted))
        moved = moved[~np.isin(faces[moved], late, kind="table")]
        self.labels[faces[moved]], self.unsettled[faces[moved]] = wanted[moved], False
        self.unsettled[others] = True
