"""What the search for neighbours finds among synthetic faces, beside faiss's inverted file."""

import tempfile
import time

import numpy as np

from benchmarks.family import synthetic_family
from benchmarks.processes import FAISS_PYTHON, PEERS, run
from benchmarks.scale import RARELY, SIZES
from mien.models.catalogue import SFACE
from mien.people.labels import count_among, paired
from mien.people.matching import tightened
from mien.people.neighbours import neighbours
from mien.people.voting import MAX_NEIGHBOURS, alike_pairs

SAMPLE, FAISS_VISITS = 2000, (4, 16)


def _own_search(units, cutoff, wanted):
    started, kept = time.perf_counter(), []
    for pairs in alike_pairs(units, 0, cutoff):
        near = wanted[pairs.queries] | wanted[pairs.targets]
        kept.append((pairs.queries[near], pairs.targets[near]))
    return time.perf_counter() - started, *map(np.concatenate, zip(*kept, strict=True))


def _faiss_search(units, visits, wanted):
    with tempfile.TemporaryDirectory() as scratch:
        files = f"{scratch}/units.npy", visits, f"{scratch}/nearest.npy"
        np.save(files[0], units)
        seconds = float(run(FAISS_PYTHON, PEERS / "inverted_file.py", *files).output)
        nearest = np.load(files[2])
    queries, columns = np.nonzero(wanted[:, None] | wanted[nearest])
    return seconds, queries, nearest[queries, columns].astype(np.int64)


def _recall(truth, queries, targets):
    """The shares of true pairs that were found from either end, and of faces with one at least."""
    found = np.append(paired(queries, targets), paired(targets, queries))
    hits = count_among(paired(*truth), found) > 0
    return hits.mean(), np.isin(np.unique(truth[0]), queries[queries != targets]).mean()


def report(sizes=SIZES[1:]):
    print("| faces | search | seconds | seen 2-5 times | 6-100 times | more often |")
    print("| --- " * 6 + "|")
    for size in sizes:
        family, random = synthetic_family(size), np.random.default_rng(0)
        units, who = family.descriptors[~family.doubtful], family.who[~family.doubtful]
        cutoff = tightened(SFACE.cutoff * SFACE.grouping_share, len(units))
        kinds = np.digitize(count_among(who, who), [2, RARELY + 1, 101])
        wanted, truths = np.zeros(len(units), bool), []
        for kind in (1, 2, 3):
            rows = random.permutation(np.flatnonzero(kinds == kind))[:SAMPLE]
            exact = neighbours(units[rows], units, cutoff, MAX_NEIGHBOURS + 1, len(units))
            others = rows[exact.queries] != exact.targets
            truths.append((rows[exact.queries][others], exact.targets[others]))
            wanted[rows] = True
        searches = {"mien": _own_search(units, cutoff, wanted)}
        searches |= {f"faiss, {n} cells": _faiss_search(units, n, wanted) for n in FAISS_VISITS}
        for name, (seconds, queries, targets) in searches.items():
            near = np.vecdot(units[queries], units[targets]) > 1 - cutoff
            cells = [
                "{:.3f} / {:.3f}".format(*_recall(t, queries[near], targets[near])) for t in truths
            ]
            print(f"| {size:,} | {name} | {seconds:.1f} | {' | '.join(cells)} |", flush=True)
