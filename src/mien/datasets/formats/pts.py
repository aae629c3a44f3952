"""iBUG's .pts: a file of points, counted from 1, beside each photo."""

import re
from pathlib import Path

import numpy as np

from mien.datasets.formats.photos import Photos
from mien.datasets.formats.text import check_points, number, number_or_gap, rows_of
from mien.datasets.labelled import Dataset, Example
from mien.errors import DataError
from mien.layouts import numbered
from mien.media.photo import Photo


def read(path: Path, photos: Photos) -> Dataset:
    stated, points, opened = None, [], False
    for place, text in rows_of(path):
        if header := re.fullmatch(r"(version|n_points)\s*:?\s*(.*)", text, re.IGNORECASE):
            stated = number(header[2], place) if header[1].lower() == "n_points" else stated
        elif text in ("{", "}"):
            opened = text == "{"
        else:
            points.append(_point(text, place))
            check_points(len(points), place)
    if stated is not None and stated != len(points):
        raise DataError(f"{path}: its header says {stated:g} points, but it has {len(points)}")
    if opened or not points:
        raise DataError(f"{path}: it ends early, after {len(points)} points")
    photo = photos.beside(path)
    example = Example(str(path), photo, np.array(points) - 1).checked(Photo(photo).size)
    return Dataset(path.name, "iBUG .pts", numbered(len(points)), [example])


def _point(text: str, place: str) -> list[float]:
    cells = re.split(r"\s*;\s*|,?\s+", text.rstrip(";,"))
    cells = cells[0].split(",") if len(cells) == 1 else cells
    if len(cells) != 2:
        raise DataError(f"{place}: {text[:40]!r} should be two numbers, x and y")
    x, y = (number_or_gap(cell, place) for cell in cells)
    return [np.nan, np.nan] if np.isnan(x + y) else [x, y]
