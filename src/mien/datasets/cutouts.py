"""The pixels around each face, decoded once so that no epoch waits for a photo."""

import mmap
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mien.datasets.labelled import Dataset
from mien.datasets.placing import for_each_face
from mien.geometry import Affine, Floats, Pixels, Size, inverse, scale_of, shifting, transform
from mien.media.parallel import Progress
from mien.media.photo import Photo

_REACH = 1.0  # input sides kept each way from the input's centre, for turns, shifts and zooms


@dataclass(frozen=True, eq=False)
class Cutout:
    """A piece of a photo with one labelled face."""

    pixels: Pixels
    points: Floats  # (K, 2) in these pixels, NaN where missing
    view: Affine  # from these pixels to the network's input


def cut_out(photo: Photo, points: Floats, view: Affine, size: Size) -> Cutout:
    """The unresampled pixels that `Photo.warp` would use, so training sees what use will."""
    level, to_photo = photo.level_for(scale_of(view))
    view = view @ to_photo
    centre = transform(inverse(view), np.divide(size, 2))
    reach, limit = _REACH * max(size) / scale_of(view), np.array(level.shape[1::-1])
    x1, y1 = np.clip(centre - reach, 0, limit - 1).astype(int)
    x2, y2 = np.clip(centre + reach + 1, 1, limit).astype(int)
    to_cutout = shifting(-x1, -y1) @ inverse(to_photo)
    return Cutout(level[y1:y2, x1:x2], transform(to_cutout, points), view @ shifting(x1, y1))


def cut_all(
    dataset: Dataset,
    views: Sequence[Affine],
    size: Size,
    folder: Path,
    progress: Progress | None = None,
) -> list[Cutout]:
    """Every face's cutout. Their pixels live in a nameless file, so they may outgrow memory."""

    def work(photo: Photo, indices: list[int]) -> list[Cutout]:
        return [cut_out(photo, dataset.examples[i].points, views[i], size) for i in indices]

    stored = {}
    with tempfile.TemporaryFile(dir=folder) as file:
        for index, cutout in for_each_face(dataset, work, progress):
            stored[index] = replace(cutout, pixels=np.empty(0)), cutout.pixels.shape, file.tell()
            file.write(cutout.pixels.tobytes())
        file.flush()
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return [
        replace(cutout, pixels=np.ndarray(shape, np.uint8, memory, offset))
        for _, (cutout, shape, offset) in sorted(stored.items())
    ]
