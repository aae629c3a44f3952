"""The IMM Face Database's .asf: points as shares of the picture's width and height."""

import re
from pathlib import Path

import numpy as np

from mien.datasets.formats.photos import Photos
from mien.datasets.formats.text import check_points, number, rows_of
from mien.datasets.labelled import Dataset, Example
from mien.errors import DataError
from mien.layouts import numbered
from mien.media.photo import Photo

_IMM_NAME = re.compile(r"(\d\d)-\d[mf]", re.IGNORECASE)  # person, pose and sex
_FIRST_TEST_PERSON = 33  # by custom, people 1-32 train and 33-40 test


def read(path: Path, photos: Photos) -> Dataset:
    rows = []
    for place, text in rows_of(path):
        rows.append((place, re.split(r"[\s;]+", text)))
        check_points(len(rows) - 2, place)  # Their number and the photo's name are no points.
    if not rows or len(rows[0][1]) != 1:
        raise DataError(f"{rows[0][0] if rows else path}: the number of points should come first")
    stated = number(rows[0][1][0], rows[0][0])
    names_photo = len(rows) > 1 and re.search(r"\.[a-z]\w+$", rows[-1][1][-1], re.IGNORECASE)
    shares = [_point(cells, place) for place, cells in rows[1 : -1 if names_photo else None]]
    if stated != len(shares) or not shares:
        raise DataError(f"{rows[0][0]}: it says {stated:g} points, but {len(shares)} follow")
    photo = photos.beside(path)
    size, named = Photo(photo).size, _IMM_NAME.match(path.stem)
    example = Example(
        str(path),
        photo,
        np.array([(x * size[0], y * size[1]) for x, y in shares]),
        person=named[1] if named else None,
        test=named is not None and int(named[1]) >= _FIRST_TEST_PERSON,
    )
    return Dataset(path.name, "IMM .asf", numbered(len(shares)), [example.checked(size)])


def _point(cells: list[str], place: str) -> list[float]:
    if len(cells) < 7:
        raise DataError(f"{place}: a point's row has 7 values, and this one has {len(cells)}")
    return [number(cell, place) for cell in cells[2:4]]
