"""Damaged label files are read, or refused with a message."""

from pathlib import Path

import pytest

from mien.datasets import submission
from mien.datasets.reading import read_dataset
from mien.datasets.summary import summarise
from tests import labels
from tests.fuzzing import damaged, damaged_json, fuzz

WRITERS = {
    "face00.pts": lambda path: labels.write_pts(path.parent, 1),
    "01-1m.asf": lambda path: labels.write_asf(path.parent, [1]),
    "faces.xml": lambda path: labels.write_xml(path, 2),
    "faces.json": lambda path: labels.write_coco(path, 2),
    "training.csv": lambda path: labels.write_kaggle(path.parent, 2, 1),
}


@pytest.mark.parametrize("name", WRITERS)
def test_labels(name):
    WRITERS[name](path := Path("data", name))
    damage = damaged_json if path.suffix == ".json" else damaged
    fuzz(path, lambda: summarise(read_dataset(path)), 200, damage)
    fuzz(path, lambda: read_dataset(path.parent), 30, damage)


def test_kaggles_lookup_table():
    labels.write_kaggle(Path(), 1, 2)
    faces, table = read_dataset("test.csv"), Path("IdLookupTable.csv")
    fuzz(table, lambda: submission.write(faces, table, Path("submission.csv")), 200)
