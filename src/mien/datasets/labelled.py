"""Labelled faces, whatever format they came in."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from mien.errors import DataError
from mien.geometry import Box, Floats, Mask, Pixels, Size
from mien.layouts import Layout
from mien.media.photo import Photo


@dataclass(frozen=True, eq=False)
class Example:
    """One face and its points."""

    source: str  # its file and row, for messages
    image: Path | Pixels | None = field(repr=False)  # None if the labels came without pixels
    points: Floats = field(repr=False)  # (K, 2), NaN where a point is missing
    box: Box | None = None
    person: str | None = None  # where the format tells who it is
    id: str | None = None  # where the format numbers its pictures
    test: bool = False  # the data sets it aside, so it is never trained on
    model_labelled: bool = False

    def __post_init__(self) -> None:
        if self.box and not (self.box[0] < self.box[2] and self.box[1] < self.box[3]):
            raise DataError(f"{self.source}: its box has no area")

    @property
    def known(self) -> Mask:
        """Which points (K,) are labelled."""
        return np.isfinite(self.points[:, 0])

    @property
    def name(self) -> str:
        """Its photo's name, or else its row."""
        return self.image.name if isinstance(self.image, Path) else self.source.rpartition(", ")[2]

    def photo(self) -> Photo:
        if self.image is None:
            raise DataError(f"{self.source}: there are labels but no pixels; add an Image column")
        return Photo(self.image)

    def checked(self, size: Size) -> Self:
        """This example, unless a point lies so far off its picture that it must be a mistake."""
        beyond = np.abs(self.points - np.divide(size, 2)) > 1.5 * max(size)
        if beyond.any():
            x, y = self.points[beyond.any(axis=1).argmax()]
            raise DataError(
                f"{self.source}: the point ({x:g}, {y:g}) lies far outside the picture of "
                f"{size[0]}x{size[1]}; check the decimal mark, and that the photo was not resized"
            )
        return self


@dataclass(frozen=True)
class Dataset:
    """Faces that share a layout."""

    name: str
    format: str
    layout: Layout
    examples: list[Example] = field(repr=False)
    licences: tuple[str, ...] = ()  # the terms that a model trained on it inherits
    cropped: bool = False  # each picture is one face and no more

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def points(self) -> Floats:
        """All labels (N, K, 2)."""
        return np.array([each.points for each in self.examples]).reshape(-1, len(self.layout), 2)

    def only(self, examples: Iterable[Example]) -> Self:
        return replace(self, examples=list(examples))

    def keeping(self, points: list[int]) -> Self:
        """The same faces with only some of their points."""
        if points == list(range(len(self.layout))):
            return self
        examples = [replace(each, points=each.points[points]) for each in self.examples]
        return replace(self, layout=self.layout.keeping(points), examples=examples)

    def training_part(self) -> Self:
        """The labelled faces that are not set aside for testing."""
        return self.only(each for each in self.examples if not each.test and each.known.any())

    def test_part(self) -> Self:
        """The labelled faces that are set aside for testing."""
        return self.only(each for each in self.examples if each.test and each.known.any())

    def by_picture(self) -> list[list[int]]:
        """The indices of the examples in each picture."""
        pictures: dict[object, list[int]] = {}
        for index, each in enumerate(self.examples):
            key = each.image if isinstance(each.image, Path) else index
            pictures.setdefault(key, []).append(index)
        return list(pictures.values())
