"""Builds files in the format of Kaggle's Facial Keypoints Detection out of 300-W's faces.

python tools/kaggle_from_300w.py DATA/300w OUT

The competition's own pixels need an account. Results on these files are no Kaggle scores.
"""

import sys
from pathlib import Path

import numpy as np

import mien
from mien.datasets.formats.kaggle import SIDE
from mien.datasets.labelled import Example
from mien.geometry import framing, transform
from mien.layouts import IBUG_68, KAGGLE_15
from mien.media.spreadsheets import write_csv
from mien.vision.framing import Framing

COLUMNS = [f"{name}_{axis}" for name in KAGGLE_15.names for axis in "xy"]
# In the real file, 70% of the rows have only these.
ALWAYS = ("left_eye_center", "right_eye_center", "nose_tip", "mouth_center_bottom_lip")
GAPPY_SHARE = 0.7


def as_row(face: Example, random: np.random.Generator) -> tuple[np.ndarray, str]:
    """The 15 points and the pixels of a crop that is about as tight and as centred as Kaggle's."""
    low, high = face.points.min(axis=0), face.points.max(axis=0)
    side = 1.08 * (high - low).max() * random.normal(1, 0.03)
    centre = (low + high) / 2 + side * random.normal((0, -0.06), 0.015)
    affine = framing(centre, SIDE / side, 0, (SIDE, SIDE))
    grey = Framing.face_crop((SIDE, SIDE), grey=True).prepared(
        face.photo().warp(affine, (SIDE, SIDE))
    )
    points = transform(affine, IBUG_68.weights_for(KAGGLE_15.names) @ face.points)
    return points.round(4), " ".join(map(str, grey.ravel().tolist()))


def build(training: list[Example], test: list[Example], out: Path) -> None:
    """Writes training.csv, test.csv and IdLookupTable.csv, and test.csv's answers as val.csv."""
    random, rows = np.random.default_rng(0), []
    for face in training:
        points, pixels = as_row(face, random)
        gappy = random.random() < GAPPY_SHARE
        kept = [not gappy or column[:-2] in ALWAYS for column in COLUMNS]
        rows.append(
            [*(x if keep else "" for x, keep in zip(points.ravel(), kept, strict=True)), pixels]
        )
    answers = [as_row(face, random) for face in test]
    wanted = [(number, column) for number in range(1, len(test) + 1) for column in COLUMNS]
    for name, table in {
        "training.csv": [[*COLUMNS, "Image"], *rows],
        "val.csv": [
            [*COLUMNS, "Image"],
            *([*points.ravel(), pixels] for points, pixels in answers),
        ],
        "test.csv": [["ImageId", "Image"], *enumerate((pixels for _, pixels in answers), 1)],
        "IdLookupTable.csv": [
            ["RowId", "ImageId", "FeatureName", "Location"],
            *((row, *each) for row, each in enumerate(wanted, 1)),
        ],
    }.items():
        write_csv(out / name, table, for_excel=False)


if __name__ == "__main__":
    faces = mien.read_dataset(sys.argv[1])
    build(faces.training_part().examples, faces.test_part().examples, Path(sys.argv[2]))
