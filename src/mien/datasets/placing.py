"""Deciding what part of its picture each labelled face is shown in, as it would be in use."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from mien.datasets.labelled import Dataset, Example
from mien.datasets.shapes import mean_shape
from mien.face import Face
from mien.geometry import Affine, Floats, Size, pair_off, scale_of, transform
from mien.media.parallel import Progress, in_parallel
from mien.media.photo import Photo
from mien.vision.framing import Framing, Shape
from mien.vision.search import Search

T = TypeVar("T")

_REACH = 0.85  # face sizes from a detection's centre within which its labels lie
_PICTURES_TO_MEASURE = 64


def for_each_face(
    dataset: Dataset,
    work: Callable[[Photo, list[int]], Sequence[T]],
    progress: Progress | None = None,
) -> Iterator[tuple[int, T]]:
    """Each example's index and result, from work that is given a photo and its examples."""

    def on_picture(indices: list[int]) -> list[tuple[int, T]]:
        results = work(dataset.examples[indices[0]].photo(), indices)
        return list(zip(indices, results, strict=True))

    for results in in_parallel(on_picture, dataset.by_picture(), progress):
        yield from results


def detections(photo: Photo, examples: Sequence[Example], search: Search) -> list[Face | None]:
    """For each labelled face of a photo, the face that the detector finds there, if any."""
    faces = search(photo)
    costs = np.full((len(examples), len(faces)), np.inf)
    for row, example in enumerate(examples):
        points = example.points[example.known]
        for column, face in enumerate(faces):
            inside = (np.abs(points - face.centre) < _REACH * face.size).all(axis=1)
            if inside.mean() >= 0.75:
                costs[row, column] = np.linalg.norm(points.mean(axis=0) - face.centre)
    pairs = pair_off(costs)
    return [faces[pairs[row]] if row in pairs else None for row in range(len(examples))]


def view_from_labels(example: Example, framing: Framing, shape: Floats | None) -> Affine:
    """The map to the input for a face that the detector missed."""
    known, points = example.known, example.points[example.known]
    if shape is not None and len(points) >= 3 and np.ptp(points, axis=0).all():
        return Shape(shape[known]).view_of(points)
    if example.box is None and not np.ptp(points, axis=0).all():
        return framing.of_picture(example.photo().size)
    return framing.around(Face.upright(example.box or (*points.min(0), *points.max(0))))


def views(
    dataset: Dataset, framing: Framing, search: Search, progress: Progress | None = None
) -> list[Affine]:
    """The map from each example's photo to the input."""
    if framing.whole_picture:
        return [framing.of_picture(each.photo().size) for each in dataset.examples]
    found = _detected(dataset, search, progress)
    maps = {index: framing.around(face) for index, face in found.items()}
    seen = [transform(affine, dataset.examples[index].points) for index, affine in maps.items()]
    shape = mean_shape(np.array(seen)) if seen else None
    return [
        maps[index] if index in maps else view_from_labels(example, framing, shape)
        for index, example in enumerate(dataset.examples)
    ]


def framing_for(
    dataset: Dataset, size: Size, grey: bool, whole_picture: bool, search: Search
) -> Framing:
    """Face crops, unless each picture has one subject and is wanted whole, is a crop already, or
    shows nothing that the detector knows.

    For whole pictures it notes where their faces lie, so that any photo's can be shown alike.
    """
    framing = Framing.face_crop(size, grey)
    if len(dataset.by_picture()) < len(dataset):
        return framing
    some = dataset.only(dataset.examples[:: -(-len(dataset) // _PICTURES_TO_MEASURE)])
    places = []
    for index, face in _detected(some, search).items():
        affine = framing.of_picture(some.examples[index].photo().size)
        places.append([*transform(affine, face.centre), face.size * scale_of(affine)])
    if len(places) < len(some) / 4:
        return Framing(size, grey, True, None)
    if whole_picture or dataset.cropped:
        return Framing(size, grey, True, tuple(np.median(places, axis=0).tolist()))
    return framing


def _detected(
    dataset: Dataset, search: Search, progress: Progress | None = None
) -> dict[int, Face]:
    def work(photo: Photo, indices: list[int]) -> list[Face | None]:
        return detections(photo, [dataset.examples[index] for index in indices], search)

    return {index: face for index, face in for_each_face(dataset, work, progress) if face}
