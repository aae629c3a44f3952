"""Kaggle's Facial Keypoints Detection: a CSV with a 96x96 picture as text in each row."""

from pathlib import Path

import numpy as np

from mien.datasets.formats.photos import Photos
from mien.datasets.formats.text import check_points, header_of, number, number_or_gap, records_of
from mien.datasets.labelled import Dataset, Example
from mien.errors import DataError
from mien.geometry import Floats, Pixels
from mien.layouts import KAGGLE_15, Layout

SUFFIXES = (".csv", ".tsv")
SIDE = 96  # px
_CELL_LIMIT = 32_767  # characters that Excel keeps of a cell


def is_one(path: Path) -> bool:
    header = header_of(path, _is_column)
    columns = set(header[2] if header else ())
    has_points = any(name.endswith("_x") for name in columns)
    # A path column would make it mien's own predictions.
    return "path" not in columns and (has_points or {"imageid", "image"} <= columns)


def read(path: Path, photos: Photos) -> Dataset:
    header = header_of(path, _is_column)
    if header is None:
        raise DataError(f"{path}: no header in it has an Image column, or ones like nose_tip_x")
    row, _, columns = header
    names = list(dict.fromkeys(name[:-2] for name in columns if name.endswith(("_x", "_y"))))
    check_points(len(names), f"{path}, row {row}")
    for column in (f"{name}_{axis}" for name in names for axis in "xy"):
        if column not in columns:
            raise DataError(f"{path}, row {row}: the column {column} is missing")
    layout = KAGGLE_15 if set(names) in (set(), set(KAGGLE_15.names)) else Layout.named(names)
    examples = []
    for place, cells in records_of(path, header):
        pixels = _pixels(cells["image"], place) if "image" in columns else None
        points = _points(cells, layout, place) if names else np.full((len(layout), 2), np.nan)
        image_id = cells.get("imageid")
        example = Example(place, pixels, points, id=image_id and identifier(image_id, place))
        examples.append(example.checked((SIDE, SIDE)))
    if not examples:
        raise DataError(f"{path}: it has a header but no rows")
    return Dataset(path.name, "Kaggle CSV", layout, examples, cropped=True)


def identifier(cell: str, place: str) -> str:
    """A row's or picture's number, however a spreadsheet has padded it."""
    if not (value := number(cell, place)).is_integer():
        raise DataError(f"{place}: {cell.strip()!r} should be a whole number")
    return str(int(value))


def _is_column(name: str) -> bool:
    return name == "image" or name.endswith("_x")


def _points(cells: dict[str, str], layout: Layout, place: str) -> Floats:
    columns = [f"{name}_{axis}" for name in layout.names for axis in "xy"]
    values = [number_or_gap(cells[column], f"{place}, {column}") for column in columns]
    points = np.array(values).reshape(-1, 2)
    if (halves := np.isnan(points).sum(axis=1) == 1).any():
        raise DataError(f"{place}: {layout.names[halves.argmax()]} has only one of x and y")
    return points


def _pixels(cell: str, place: str) -> Pixels:
    try:
        values = np.fromstring(cell, dtype=np.int64, sep=" ") if cell.strip() else np.zeros(0)
    except ValueError:
        raise DataError(f"{place}: Image should be whole numbers joined by spaces") from None
    if len(values) != SIDE * SIDE:
        cut = "; a spreadsheet has cut it short" if abs(len(cell) - _CELL_LIMIT) < 10 else ""
        raise DataError(f"{place}: Image has {len(values):,} values, not {SIDE * SIDE:,}{cut}")
    if values.min() < 0 or values.max() > 255:
        raise DataError(f"{place}: Image has a grey value that is not between 0 and 255")
    return values.astype(np.uint8).reshape(SIDE, SIDE)
