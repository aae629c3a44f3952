"""Joining what several label files say into one dataset."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mien.datasets.labelled import Dataset, Example
from mien.datasets.shapes import with_mirror
from mien.errors import DataError

_SAME_FACE = 0.2  # of a face's extent, within which another file's points mark the same face


def merged(parts: Sequence[Dataset], name: str) -> Dataset:
    """Each face once, by hand if it can be. If any file sets a photo aside, it is set aside."""
    parts = [part for part in parts if any(each.known.any() for each in part.examples)] or parts
    layout = Counter(part.layout for part in parts).most_common(1)[0][0]
    if odd := next((part for part in parts if part.layout.names != layout.names), None):
        cause = f"it has {len(odd.layout)} points where the rest has {len(layout)}"
        if len(odd.layout) == len(layout):
            cause = "its points have other names than those of the rest"
        raise DataError(f"{odd.examples[0].source}: {cause}")

    pictures: dict[str, list[tuple[int, Example]]] = {}
    for number, part in enumerate(parts):
        for each in part.examples:
            picture = os.path.realpath(each.image) if isinstance(each.image, Path) else each.source
            pictures.setdefault(picture, []).append((number, each))
    dataset = Dataset(
        name,
        " and ".join(dict.fromkeys(part.format for part in parts)),
        layout,
        [face for labels in pictures.values() for face in _distinct(labels)],
        tuple(dict.fromkeys(licence for part in parts for licence in part.licences)),
        all(part.cropped for part in parts),
    )
    return replace(dataset, layout=with_mirror(layout, dataset.points))


def _distinct(labels: list[tuple[int, Example]]) -> list[Example]:
    """One picture's faces, from its labels and the number of the file that each came from."""
    kept: list[Example] = []
    by_file: dict[int, list[Example]] = {}
    for file, face in sorted(labels, key=lambda label: label[1].model_labelled):
        others = (known for other in by_file.keys() - {file} for known in by_file[other])
        if not any(_same(face, known) for known in others):
            kept.append(face)
            by_file.setdefault(file, []).append(face)
    test = any(face.test for _, face in labels)
    return [replace(face, image=kept[0].image, test=test) for face in kept]


def _same(a: Example, b: Example) -> bool:
    both = a.known & b.known
    if not both.any():
        return False
    extent = np.ptp(a.points[both], axis=0).max()
    return bool(np.abs(a.points - b.points)[both].mean() <= max(_SAME_FACE * extent, 2))
