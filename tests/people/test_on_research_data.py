"""Floors on parts of the real data. The benchmark measures the whole of it."""

from pathlib import Path

import pytest

import mien
from benchmarks import accuracy, sets


def sorted_photos(pack, *paths):
    with mien.Library("own.db", models=pack) as library:
        return [photo.record() for photo in library.sort(*paths).photos]


@pytest.mark.parametrize(
    ("name", "people", "pack", "precision", "f"),
    [
        ("lfw", 120, "standard", 0.995, 0.99),
        ("lfw", 120, "offline", 0.98, 0.8),
        ("cfp", 10, "standard", 0.99, 0.85),
    ],
)
def test_sorting(shared, name, people, pack, precision, f):
    folders = sets.tuning_half(p for p in (shared / "data" / name).iterdir() if p.is_dir())
    measured = accuracy.bcubed(sorted_photos(pack, *folders[:people]))
    assert measured[0] >= precision and measured[1] >= f


def test_crowds(shared):
    truth = sets.wider_truth(shared / "data")
    paths = [shared / "data/wider" / name for name in sets.tuning_half(truth)]
    assert min(accuracy.detection(sorted_photos("standard", *paths), truth)) >= 0.96


def test_calibration_keeps_its_rate(shared):
    for folder in sorted((shared / "data/cfp").iterdir())[:10]:
        Path(folder.name).symlink_to(folder)
    result = mien.calibrate(".", false_match_rate=0.001, models="standard")
    false = result.different[: round(result.cutoff * 10_000)].sum() / result.different.sum()
    assert not result.extrapolated and 0.0007 < false <= 0.001
    rarer = mien.calibrate(".", false_match_rate=1e-6, models="standard")
    assert rarer.extrapolated and 0.4 < rarer.cutoff < result.cutoff
