"""A pack's detector and descriptor, loaded once and shared by every thread."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from mien.errors import MienError
from mien.face import Face
from mien.geometry import Floats
from mien.media.photo import ImageLike, Photo, as_photo
from mien.models.catalogue import YUNET, DescriptorModel, DetectorModel, Pack
from mien.models.weights import choose_pack
from mien.vision.descriptors import Describer
from mien.vision.detector import Detector
from mien.vision.mtcnn import Mtcnn
from mien.vision.search import Search
from mien.vision.yunet import YuNet

# Where the five points of a face that looks ahead lie in its box, as shares of the box's sides
_USUAL_POINTS = np.array([(0.29, 0.4), (0.71, 0.4), (0.5, 0.58), (0.33, 0.74), (0.67, 0.74)])
_MAIN_FACE_LEAD = 1.5  # how many times more prominent than the next a clearly main face is
_loading = threading.Lock()


def detect(
    image: ImageLike, *, models: str | None = None, threshold: float | None = None
) -> list[Face]:
    """The faces in a photo (a path, a Pillow image or an RGB array), largest first."""
    return search_for(choose_pack(models), threshold)(as_photo(image))


def describe(
    image: ImageLike,
    faces_or_boxes: Iterable[Face | Sequence[float] | Floats],
    *,
    models: str | None = None,
) -> Floats:
    """Descriptors (N, D) of length 1, for faces from `detect` or for boxes (x1, y1, x2, y2)."""
    pack, photo = choose_pack(models), as_photo(image)
    faces = [f if isinstance(f, Face) else _face_in(photo, f, pack) for f in faces_or_boxes]
    return describer_for(pack)(photo, [face.keypoints for face in faces])


def detect_and_describe(photo: Photo, pack: Pack, threshold: float | None = None) -> list[Face]:
    """The faces in a photo, each with its descriptor."""
    faces = search_for(pack, threshold)(photo)
    descriptors = describer_for(pack)(photo, [face.keypoints for face in faces])
    return [replace(face, descriptor=row) for face, row in zip(faces, descriptors, strict=True)]


def by_prominence(faces: Sequence[Face], photo_size: tuple[int, int]) -> list[tuple[float, int]]:
    """Each face's prominence and index, most prominent first: large, central and sure."""
    sides = np.array(photo_size)
    offsets = [float(np.linalg.norm(face.centre / sides - 0.5)) for face in faces]
    weights = [f.size * f.score / (1 + 2 * off) for f, off in zip(faces, offsets, strict=True)]
    return sorted(zip(weights, range(len(faces)), strict=True), reverse=True)


def main_face(faces: Sequence[Face], photo_size: tuple[int, int]) -> Face | None:
    """The face that a photo is clearly of, if there is one."""
    ranked = by_prominence(faces, photo_size)
    if not ranked or (len(ranked) > 1 and ranked[0][0] < _MAIN_FACE_LEAD * ranked[1][0]):
        return None
    return faces[ranked[0][1]]


def search_for(pack: Pack, threshold: float | None = None) -> Search:
    """The search that finds faces with this pack."""
    model = pack.detector
    with _loading:
        detector = _detector(model)
    return Search(detector, model.threshold if threshold is None else threshold, model.sure_score)


def describer_for(pack: Pack) -> Describer:
    """What describes faces with this pack."""
    with _loading:
        return _describer(pack.descriptor)


@cache
def _detector(model: DetectorModel) -> Detector:
    return YuNet(model) if model == YUNET else Mtcnn(model)


@cache
def _describer(model: DescriptorModel) -> Describer:
    return Describer(model)


def _face_in(photo: Photo, box: Sequence[float] | Floats, pack: Pack) -> Face:
    """The face in a caller's box, with the detector's points if it sees one there."""
    xyxy = np.asarray(box, dtype=float)
    if xyxy.shape != (4,) or not np.isfinite(xyxy).all() or (xyxy[2:] - xyxy[:2] < 1).any():
        raise MienError(f"{box!r} is no box; give (x1, y1, x2, y2) with x1 < x2 and y1 < y2")
    hint = Face(tuple(xyxy.tolist()), 0, xyxy[:2] + _USUAL_POINTS * (xyxy[2:] - xyxy[:2]))
    search = search_for(pack)
    first = search.inspect(photo, hint)  # The box may be loose, so this only frames the face.
    return (first and search.inspect(photo, first)) or first or hint
