"""Recognising what format some data is in, and reading all of it as one dataset."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from mien.datasets.formats import coco, dlib_xml, imm, kaggle, pts
from mien.datasets.formats.photos import Photos
from mien.datasets.labelled import Dataset
from mien.datasets.merging import merged
from mien.errors import DataError
from mien.media.folders import PathLike, walk

DataLike: TypeAlias = PathLike | Dataset

_READERS = {".pts": pts, ".asf": imm, ".xml": dlib_xml, ".json": coco}
_READERS |= dict.fromkeys(kaggle.SUFFIXES, kaggle)
_TEST_WORD = re.compile(r"(?<![a-z])(test|val|valid|validation)(ing|set)?(?![a-z])", re.IGNORECASE)
_300W_NAME = re.compile(
    r"(?<![a-z0-9])(300-?w|afw|helen(?=[/\\](train|test)|_\d)|lfpw|ibug)(?![a-z])", re.IGNORECASE
)
_TERMS = {
    "300-W": "300-W (iBUG, Imperial College): non-commercial research only",
    "IMM .asf": "IMM Face Database (DTU): education and research",
    "Kaggle CSV": "Kaggle Facial Keypoints Detection: the competition's rules",
}


def read_dataset(*paths: PathLike) -> Dataset:
    """The labelled faces in files or folders of any format that mien knows.

    Among several label files, those in or with a name like `test` or `val` are set aside.
    """
    parts = [part for path in paths for part in _parts(Path(path), alone=len(paths) == 1)]
    return merged(parts, " and ".join(_name_of(Path(path)) for path in paths))


def as_dataset(data: DataLike) -> Dataset:
    return data if isinstance(data, Dataset) else read_dataset(data)


def label_files(path: Path) -> list[Path]:
    """The files at or under a path that hold labels."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in _READERS else []
    found, unreadable = [], []
    for file in walk([path]):
        if file.error:
            raise DataError(f"{file.path}: {file.error}")
        reader = _READERS.get(Path(file.path).suffix.lower())
        try:
            if reader and (reader in (pts, imm) or reader.is_one(Path(file.path))):
                found.append(Path(file.path))
        except DataError as error:  # Beside labels that can be read, it is a stray table.
            unreadable.append(error)
    if unreadable and not found:
        raise unreadable[0]
    return found


def _parts(path: Path, alone: bool) -> list[Dataset]:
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
        inner = file.relative_to(path if alone else path.parent)
        if _TEST_WORD.search(str(inner.parent if reader in (pts, imm) else inner)):
            part = part.only(replace(each, test=True) for each in part.examples)
        parts.append(replace(part, licences=part.licences or (_terms(part, path),)))
    return parts


def _name_of(path: Path) -> str:
    """The last part of a path, and the one before where that only says `train` or `val`."""
    path = path.resolve()
    is_a_part = _TEST_WORD.fullmatch(path.name) or path.name.lower().startswith("train")
    return f"{path.parent.name}/{path.name}" if is_a_part and path.is_dir() else path.name


def _terms(part: Dataset, path: Path) -> str:
    """The terms of the public sets that can be recognised, or else a pointer to the data's own."""
    image = part.examples[0].image
    photo = os.path.relpath(image, path) if isinstance(image, Path) else ""
    if len(part.layout) == 68 and _300W_NAME.search(f"{_name_of(path)} {photo}"):
        return _TERMS["300-W"]
    return _TERMS.get(part.format, f"the terms of its training data ({_name_of(path)})")
