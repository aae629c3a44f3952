"""Recognising what format some data is in, and reading all of it as one dataset."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from mien.datasets.formats import coco, dlib_xml, imm, kaggle, pts
from mien.datasets.formats.text import Photos
from mien.datasets.labelled import Dataset
from mien.datasets.shapes import mirror_of
from mien.errors import DataError
from mien.media.folders import PathLike, walk

DataLike: TypeAlias = PathLike | Dataset

_READERS = {".pts": pts, ".asf": imm, ".xml": dlib_xml, ".json": coco}
_READERS |= dict.fromkeys(kaggle.SUFFIXES, kaggle)
_TEST_WORD = re.compile(r"(?<![a-z])(test|val|valid|validation)(ing|set)?(?![a-z])", re.IGNORECASE)
_300W_NAME = re.compile(r"(?<![a-z0-9])(300-?w|afw|helen|lfpw|ibug)(?![a-z])", re.IGNORECASE)
_TERMS = {
    "300-W": "300-W (iBUG, Imperial College): non-commercial research only",
    "IMM .asf": "IMM Face Database (DTU): education and research",
    "Kaggle CSV": "Kaggle Facial Keypoints Detection: the competition's rules",
}


def read_dataset(*paths: PathLike) -> Dataset:
    """The labelled faces in files or folders of any format that mien knows.

    Inside a folder, what lies in a file or subfolder named like `test` or `val` is set aside.
    """
    parts = [part for path in paths for part in _parts(Path(path))]
    labelled = [part for part in parts if any(each.known.any() for each in part.examples)]
    parts = labelled or parts
    layout = Counter(part.layout for part in parts).most_common(1)[0][0]
    if odd := next((part for part in parts if part.layout.names != layout.names), None):
        cause = (
            f"has {len(odd.layout)} points" if len(odd.layout) != len(layout) else "names others"
        )
        raise DataError(f"{odd.examples[0].source}: it {cause} where the rest has {len(layout)}")
    # A file of all faces often lies beside its training and test halves.
    examples = sorted((each for part in parts for each in part.examples), key=lambda e: e.test)
    distinct = {
        (each.image if isinstance(each.image, Path) else each.source, each.points.tobytes()): each
        for each in examples
    }
    dataset = Dataset(
        " and ".join(Path(path).resolve().name for path in paths),
        " and ".join(dict.fromkeys(part.format for part in parts)),
        layout,
        list(distinct.values()),
        tuple(dict.fromkeys(licence for part in parts for licence in part.licences)),
        all(part.cropped for part in parts),
    )
    return replace(
        dataset, layout=replace(layout, mirror=layout.mirror or mirror_of(dataset.points))
    )


def as_dataset(data: DataLike) -> Dataset:
    return data if isinstance(data, Dataset) else read_dataset(data)


def label_files(path: Path) -> list[Path]:
    """The files at or under a path that hold labels."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in _READERS else []
    found = []
    for file in walk([path]):
        if file.error:
            raise DataError(f"{file.path}: {file.error}")
        reader = _READERS.get(Path(file.path).suffix.lower())
        if reader and (reader in (pts, imm) or reader.is_one(Path(file.path))):
            found.append(Path(file.path))
    return found


def _parts(path: Path) -> list[Dataset]:
    if not path.exists():
        raise DataError(f"{path}: there is no such file or folder")
    if not (files := label_files(path)):
        raise DataError(
            f"{path}: no labelled faces are there; mien reads Kaggle's .csv, IMM's .asf, "
            "iBUG's .pts, dlib's .xml and COCO's .json"
        )
    folder = path if path.is_dir() else path.parent
    photos = Photos(folder / ".." if folder.resolve().name.lower() == "annotations" else folder)
    parts = []
    for file in files:
        reader = _READERS[file.suffix.lower()]
        part: Dataset = reader.read(file, photos)
        inner = file.relative_to(path)
        if _TEST_WORD.search(str(inner.parent if reader in (pts, imm) else inner)):
            part = part.only(replace(each, test=True) for each in part.examples)
        parts.append(replace(part, licences=part.licences or (_terms(part, path),)))
    return parts


def _terms(part: Dataset, path: Path) -> str:
    """The terms of the public sets that can be recognised, or else a pointer to the data's own."""
    first = part.examples[0].image
    if len(part.layout) == 68 and _300W_NAME.search(f"{path.resolve()} {first}"):
        return _TERMS["300-W"]
    return _TERMS.get(part.format, f"the terms of its training data ({path.resolve().name})")
