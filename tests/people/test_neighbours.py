import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mien
from benchmarks.family import synthetic_family
from mien.people import neighbours as searching
from mien.people.labels import NOBODY, count_among, group_means, paired
from mien.people.neighbours import QUICK, is_exact, neighbours
from mien.vision.descriptors import normalised


@given(st.integers(0, 99), st.integers(0, 70), st.integers(0, 200), st.integers(1, 9))
def test_an_exact_search_gives_the_nearest_in_order(seed, asking, known, limit):
    random = np.random.default_rng(seed)
    queries, others = (normalised(random.normal(size=(n, 4))) for n in (asking, known))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searching, "_BLOCK_COLUMNS", 64)
        patch.setattr(searching, "_BATCH_QUERIES", 32)
        pairs = neighbours(queries, others, 0.3, limit)
    distances = 1 - queries @ others.T
    expected = [each for row in distances for each in np.sort(row[row < 0.3])[:limit]]
    assert pairs.distances == pytest.approx(expected, abs=1e-5)
    assert distances[pairs.queries, pairs.targets] == pytest.approx(expected, abs=1e-5)


@pytest.fixture(scope="module")
def family():
    return synthetic_family(25_000)


def test_a_search_in_cells_finds_most_of_what_an_exact_one_does(family):
    units, rare = family.descriptors, count_among(family.who, family.who) < 6
    assert not is_exact(rare.sum(), len(units), QUICK)
    found, truth = (
        paired(*neighbours(units[rare], units, 0.4, 9, effort)[:2]) for effort in (QUICK, 10**9)
    )
    assert np.isin(found, truth).all()
    assert len(found) - rare.sum() > 0.6 * (len(truth) - rare.sum())


def test_people_seen_twice_are_found_beside_those_who_fill_the_library(family):
    labels, sizes = mien.whispers(family.descriptors, 0.42), count_among(family.who, family.who)
    twice = np.flatnonzero(sizes == 2)
    a, b = twice[np.argsort(family.who[twice])].reshape(-1, 2).T
    linked = np.vecdot(family.descriptors[a], family.descriptors[b]) > 1 - 0.42
    assert linked.sum() > 50 and (labels[a] == labels[b])[linked].all()
    largest = labels[family.who == 0]
    assert np.mean(largest == np.median(largest)) > 0.99


def test_many_copies_of_one_face_are_one_group():
    assert not mien.whispers(np.ones((21_000, 8))).any()


@given(st.lists(st.integers(NOBODY, 5), max_size=30))
def test_group_means(labels):
    labels = np.array(labels, np.int64)
    rows = np.random.default_rng(0).random((len(labels), 3), np.float32)
    names, means, counts = group_means(rows, labels)
    assert names.tolist() == sorted(set(labels.tolist()) - {NOBODY})
    for name, mean, count in zip(names, means, counts, strict=True):
        assert mean == pytest.approx(rows[labels == name].mean(axis=0))
        assert count == np.count_nonzero(labels == name)
