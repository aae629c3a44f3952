"""dlib's image-dataset XML: photos, a box for each face, and named parts in each box."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat

import numpy as np

from mien.datasets.formats.photos import Photos, size_of
from mien.datasets.formats.text import check_points, check_rows, check_size, holds, number
from mien.datasets.labelled import Dataset, Example
from mien.errors import DataError
from mien.layouts import Layout, numbered
from mien.media.photo import Photo

MAX_DEPTH = 256  # as for XMP, where libxml2 sets it
_PART_BYTES = 2**20


@dataclass(frozen=True)
class _Tag:
    name: str
    place: str
    attributes: dict[str, str]

    def text(self, attribute: str) -> str:
        if attribute not in self.attributes:
            raise DataError(f"{self.place}: this <{self.name}> has no {attribute}")
        return self.attributes[attribute].strip()

    def numbers(self, *attributes: str) -> list[float]:
        return [number(self.text(attribute), self.place) for attribute in attributes]


def is_one(path: Path) -> bool:
    return holds(path, b"<dataset", b"<part")


def read(path: Path, photos: Photos) -> Dataset:
    check_size(path)
    image = None
    faces: list[tuple[_Tag, _Tag, dict[str, list[float]]]] = []
    for tag in _tags(path):
        if tag.name == "image":
            image = tag
        elif tag.name == "box" and image:
            faces.append((image, tag, {}))
            check_rows(len(faces), path, "boxes")
        elif tag.name == "part" and faces:
            name = tag.text("name")
            name = str(int(name)) if name.isdecimal() and len(name) < 5 else name
            if name in faces[-1][2]:
                raise DataError(f"{tag.place}: this box already has a part {name}")
            faces[-1][2][name] = tag.numbers("x", "y")
            check_points(len(faces[-1][2]), tag.place)
    faces = [face for face in faces if face[2] and face[1].attributes.get("ignore", "0") == "0"]
    if not faces:
        raise DataError(f"{path}: no <box> in it has any <part>, so there are no points to learn")
    names = sorted({name for *_, parts in faces for name in parts})
    check_points(len(names), path)
    if is_numbered := all(name.isdecimal() and len(name) < 10 for name in names):
        names.sort(key=int)
    examples = []
    for image, box, parts in faces:
        photo = photos.named(image.text("file"), path, image.place)
        stated = image.attributes.get("width"), image.attributes.get("height")
        if Photo(photo).is_turned and not all(stated):
            raise DataError(
                f"{image.place}: an EXIF tag turns {photo.name}, and dlib's tools ignore that; "
                "remove the tag if the points are for the stored pixels, or else state the "
                "upright width and height in this <image>"
            )
        left, top, width, height = box.numbers("left", "top", "width", "height")
        points = np.array([parts.get(name, [np.nan, np.nan]) for name in names])
        example = Example(box.place, photo, points, (left, top, left + width - 1, top + height - 1))
        examples.append(example.checked(size_of(photo, stated, image.place)))
    layout = numbered(len(names)) if is_numbered else Layout.named(names)
    return Dataset(path.name, "dlib XML", layout, examples)


def _tags(path: Path) -> Iterator[_Tag]:
    """Every opening tag. Unlike ElementTree, expat tells on which row each one stands."""
    parser, depth = expat.ParserCreate(), 0
    tags: list[_Tag] = []

    def opened(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        place = f"{path}, row {parser.CurrentLineNumber}"
        if (depth := depth + 1) > MAX_DEPTH:
            raise DataError(f"{place}: it nests more than {MAX_DEPTH} tags deep; close them")
        tags.append(_Tag(name.lower(), place, {k.lower(): v for k, v in attributes.items()}))

    def closed(name: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartElementHandler, parser.EndElementHandler = opened, closed
    try:
        with path.open("rb") as file:
            part = file.read(_PART_BYTES).lstrip()
            while part:
                parser.Parse(part, False)
                yield from tags
                tags.clear()
                part = file.read(_PART_BYTES)
        parser.Parse(b"", True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # The last two: a bad encoding.
        cause = str(error).partition(": line")[0]
        raise DataError(f"{path}, row {parser.ErrorLineNumber}: broken XML ({cause})") from None
    yield from tags
