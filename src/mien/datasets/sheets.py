"""Pictures of faces under their points, for checking data and models by eye."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image

from mien.datasets.augmentation import HARSH, augmented
from mien.datasets.cutouts import cut_out
from mien.datasets.labelled import Dataset, Example
from mien.geometry import Affine, Floats, Pixels, framing, transform
from mien.layouts import Layout
from mien.vision.framing import Framing

Colour: TypeAlias = tuple[int, int, int]

TILE = 240  # px
_SIZE = (TILE, TILE)
TRUTH, PREDICTED = (64, 230, 120), (255, 70, 160)
_LEFT = (255, 190, 40)  # for points named left, so that a wrong mirror shows
_COLUMNS, _AUGMENTED_ROWS, _GAP = 6, 3, 4
_FINE = 4  # bits of a coordinate that OpenCV takes as its fraction


def mark(
    pixels: Pixels, points: Floats, layout: Layout, colour: Colour, left: Colour | None = None
) -> Pixels:
    """Draws the known points and their outlines into a tile."""
    known = np.isfinite(points[:, 0])
    places = (np.nan_to_num(points).clip(-1e4, 1e4) * 2**_FINE).astype(int).tolist()
    for a, b in layout.edges:
        if known[a] and known[b]:
            cv2.line(pixels, places[a], places[b], colour, 1, cv2.LINE_AA, _FINE)
    radius = round((1.2 if len(layout) > 20 else 2.2) * 2**_FINE)
    for index in np.flatnonzero(known):
        fill = left if left and "left" in layout.names[index].lower() else colour
        cv2.circle(pixels, places[index], radius, fill, -1, cv2.LINE_AA, _FINE)
    return pixels


def close_up(example: Example, whole: bool) -> tuple[Pixels, Affine]:
    """A tile of an example's face or else its whole picture, and the map into it."""
    photo, points = example.photo(), example.points[example.known]
    low, high = points.min(axis=0), points.max(axis=0)
    if whole or (high - low).min() < 1:
        affine = Framing.face_crop(_SIZE, grey=False).of_picture(photo.size)
    else:
        margin = 1.35 if len(points) > 20 else 2  # Few points seldom reach the face's rim.
        affine = framing((low + high) / 2, TILE / (margin * (high - low).max()), 0, _SIZE)
    return photo.warp(affine, _SIZE), affine


def samples(faces: Dataset) -> Image.Image:
    """A row of faces as they are labelled, over rows of the same faces as training changes them."""
    random, how, columns = np.random.default_rng(0), replace(HARSH, faceless=0), []
    for index in np.sort(random.permutation(len(faces))[:_COLUMNS]):
        example = faces.examples[index]
        pixels, view = close_up(example, faces.cropped)
        cutout = cut_out(example.photo(), example.points, view, _SIZE)
        tiles = [(pixels, transform(view, example.points))]
        tiles += [
            augmented(cutout, _SIZE, faces.layout, how, random) for _ in range(_AUGMENTED_ROWS)
        ]
        columns.append([mark(*tile, faces.layout, TRUTH, _LEFT) for tile in tiles])
    return grid([tile for row in zip(*columns, strict=True) for tile in row], len(columns))


def grid(tiles: Sequence[Pixels], columns: int) -> Image.Image:
    height, width = np.add(tiles[0].shape[:2], _GAP).tolist()
    rows = -(-len(tiles) // columns)
    sheet = Image.new("RGB", (columns * width - _GAP, rows * height - _GAP), "white")
    for index, tile in enumerate(tiles):
        sheet.paste(Image.fromarray(tile), (index % columns * width, index // columns * height))
    return sheet
