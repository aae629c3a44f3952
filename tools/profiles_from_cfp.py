"""Turns CFP's profiles into training faces with 68 points, since 300-W has no true profile.

python tools/profiles_from_cfp.py DATA/cfp OUT

CFP marks 30 points of the near side by hand. The rest are filled in by rule, and the hidden ones
lie on the silhouette, as 300-W has them. People after the twentieth are left out, to test on.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mien.datasets.formats import coco
from mien.datasets.labelled import Dataset, Example
from mien.layouts import IBUG_68
from mien.media.photo import Photo

TRAINING_PEOPLE = 20
# Which of the 68 each of CFP's points is, when the subject's right side shows
MARKED = [
    *range(9),
    17,
    19,
    21,
    36,
    37,
    38,
    39,
    41,
    40,
    27,
    28,
    29,
    30,
    33,
    32,
    31,
    48,
    51,
    62,
    57,
    66,
]
BETWEEN = {  # a point, as a share of the way from one marked point to another
    18: (17, 19, 0.55),
    20: (19, 21, 0.5),
    49: (48, 51, 0.5),
    50: (48, 51, 0.85),
    58: (48, 57, 0.85),
    59: (48, 57, 0.5),
    60: (48, 62, 0.12),
    61: (48, 62, 0.8),
    67: (48, 66, 0.8),
}
# Each hidden point mirrors its twin about one of these, squeezed nearly flat.
HIDDEN = {21: range(17, 22), 27: range(36, 42), 33: (31, 32), 62: (48, 49, 50, 58, 59, 60, 61, 67)}
MIRROR = np.array(IBUG_68.mirror)
SIDE = 200  # px of the photo, about that of 300-W's faces


def marked_points(file):
    """CFP's points (30, 2), and which of the 68 they are."""
    points = np.loadtxt(file, delimiter=",") - 1
    return points, np.array(MARKED) if points[21, 0] > points[0, 0] else MIRROR[MARKED]


def all_points(marked, indices):
    points = np.zeros((68, 2))
    points[MARKED] = marked
    for index, (a, b, share) in BETWEEN.items():
        points[index] = points[a] + share * (points[b] - points[a])
    for hinge, twins in HIDDEN.items():
        for twin in twins:
            x = points[hinge, 0] - 0.12 * (points[hinge, 0] - points[twin, 0])
            points[MIRROR[twin]] = x, points[twin, 1]
    silhouette = points[[8, 57, 62, 35, 45]]
    steps = np.linspace(0, 4, 9)[1:]
    points[9:17] = np.column_stack([np.interp(steps, range(5), axis) for axis in silhouette.T])
    return points if indices[0] == 0 else points[MIRROR]


def surroundings(pixels, margin):
    """CFP's crops are tight. Without these, a model would learn that a profile touches black."""
    stretched = cv2.copyMakeBorder(pixels, *[margin] * 4, cv2.BORDER_REPLICATE)
    wrapped = cv2.copyMakeBorder(cv2.flip(pixels, 0), *[margin] * 4, cv2.BORDER_WRAP)
    for around in (
        stretched,
        cv2.GaussianBlur(stretched, (0, 0), 12),
        cv2.GaussianBlur(wrapped, (0, 0), 5),
    ):
        around[margin:-margin, margin:-margin] = pixels
        yield around


if __name__ == "__main__":
    cfp, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    examples = []
    for person in sorted(cfp.iterdir())[:TRAINING_PEOPLE]:
        for file in sorted(person.glob("profile_*.txt")):
            photo = Photo(file.with_suffix(".jpg"))
            pixels = photo.resized(SIDE / max(photo.size))
            scale = pixels.shape[1] / photo.size[0]
            points = (all_points(*marked_points(file)) + 0.5) * scale - 0.5 + SIDE // 2
            for number, padded in enumerate(surroundings(pixels, SIDE // 2)):
                path = out / f"{person.name}-{file.stem}-{number}.jpg"
                Image.fromarray(padded).save(path, quality=95)
                examples.append(Example(str(file), path, points))
    terms = ("Celebrities in Frontal-Profile (Sengupta et al.): research use",)
    coco.write(Dataset("cfp", "", IBUG_68, examples, terms), out / "labels.json")
