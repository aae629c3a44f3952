"""Setting faces aside for validation, so that no person or photo ends up on both sides."""

import hashlib
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from pathlib import Path

import numpy as np

from mien.datasets.labelled import Dataset, Example
from mien.errors import DataError

_COPY_MARK = re.compile(r"[-_ ]*(mirror|flip)(ed|ped)?|[-_][a-z]{3,4}\.rf\.\w+")  # or Roboflow's
_FACE_NUMBER = re.compile(r"(?<=\d{3})_\d\d?$")  # 300-W's afw_111076519_2 is a photo's second face
# Folders are taken for people if there are many, or a few small ones. Others are likelier sources.
_MANY_FOLDERS, _FEW_FOLDERS, _SMALL_FOLDER = 8, 4, 100
_LEAST_TELLING_POINTS = 8  # fewer could match another face's by chance


def split(dataset: Dataset, seed: int = 0) -> tuple[Dataset, Dataset]:
    """Faces to train on, and faces to choose the best checkpoint by.

    The second part is a tenth, or less of a large set. Model-labelled faces go there only if
    there are no others.
    """
    together = groups(dataset)
    if len(together) < 2:
        raise DataError(f"{dataset.name}: training needs at least two different people or photos")
    by_hand = [g for g in together if not any(dataset.examples[i].model_labelled for i in g)]
    candidates = by_hand if len(by_hand) > 1 else together
    count = sum(map(len, candidates))
    wanted, held = min(count / 10, max(100, count / 25)), set[int]()
    for index in np.random.default_rng(seed).permutation(len(candidates)):
        if len(held) < wanted and len(candidates[index]) <= count / 2:
            held.update(candidates[index])
    return (
        dataset.only(each for index, each in enumerate(dataset.examples) if index not in held),
        dataset.only(each for index, each in enumerate(dataset.examples) if index in held),
    )


def groups(dataset: Dataset) -> list[list[int]]:
    """The indices of the faces that share a person or a photo, or mirror each other."""
    people = _person_folders(dataset)
    leaders = list(range(len(dataset)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    first_with: dict[Hashable, int] = {}
    for index, example in enumerate(dataset.examples):
        for tie in _ties(example, people):
            leaders[leader(index)] = leader(first_with.setdefault(tie, index))
    members: dict[int, list[int]] = {}
    for index in range(len(dataset)):
        members.setdefault(leader(index), []).append(index)
    return list(members.values())


def _person_folders(dataset: Dataset) -> dict[Path, Hashable]:
    """Who each folder of hand-labelled photos belongs to, if some level has a folder a person."""
    by_hand = [each.image for each in dataset.examples if not each.model_labelled]
    folders = Counter(image.parent for image in by_hand if isinstance(image, Path))
    for depth in range(1, max((len(folder.parts) for folder in folders), default=0) + 1):
        count = len({folder.parts[:depth] for folder in folders})
        if count >= (_FEW_FOLDERS if folders.total() <= _SMALL_FOLDER * count else _MANY_FOLDERS):
            return {folder: folder.parts[:depth] for folder in folders}
    return {}


def _ties(example: Example, people: dict[Path, Hashable]) -> Iterator[Hashable]:
    """Marks that a face shares with all that must stay on its side."""
    image = example.image
    if example.person:
        yield "person", example.person
    if isinstance(image, Path):
        yield "photo", image.parent, _FACE_NUMBER.sub("", _COPY_MARK.sub("", image.stem.casefold()))
        if image.parent in people and not example.model_labelled:
            yield "folder", people[image.parent]
    elif image is not None:
        yield hashlib.sha256(min(image.tobytes(), image[:, ::-1].tobytes())).digest()
    if example.known.sum() >= _LEAST_TELLING_POINTS:
        # A mirrored copy under any name keeps each point's height, and the width of the whole.
        x, y = example.points[example.known].T
        yield np.append(np.sort(y), np.ptp(x)).round(1).tobytes()
