"""A pack's detector and descriptor, loaded once and shared by every thread."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from mien.errors import MienError, PhotoError
from mien.face import Face
from mien.geometry import Floats
from mien.media.photo import ImageLike, Photo, as_photo
from mien.models.catalogue import YUNET, DescriptorModel, DetectorModel, Pack
from mien.models.weights import choose_pack
from mien.vision.descriptors import Describer, cosine_distances
from mien.vision.detector import Detector
from mien.vision.keypoints import ModelLike, keypoint_model
from mien.vision.mtcnn import Mtcnn
from mien.vision.quality import LEAST_DESCRIBED_SIZE, main_face
from mien.vision.search import Search
from mien.vision.yunet import YuNet

_loading = threading.Lock()


def detect(
    image: ImageLike,
    *,
    keypoints: ModelLike = 5,
    models: str | None = None,
    threshold: float | None = None,
) -> list[Face]:
    """The faces in a photo (a path, a Pillow image or an RGB array), largest first.

    Each has 5, 15 or 68 `keypoints`, or those of a model that `train` made.
    """
    marker = None if keypoints in (5, "5") else keypoint_model(keypoints)
    photo, search = as_photo(image), search_for(choose_pack(models), threshold)
    return [marker(photo, f) for f in marker.subjects(photo, search)] if marker else search(photo)


def describe(
    image: ImageLike,
    faces_or_boxes: Iterable[Face | Sequence[float] | Floats],
    *,
    models: str | None = None,
) -> Floats:
    """Descriptors (N, D) of length 1, for faces from `detect` or for boxes (x1, y1, x2, y2)."""
    pack, photo = choose_pack(models), as_photo(image)
    faces = [f if isinstance(f, Face) else _face_in(photo, f, pack) for f in faces_or_boxes]
    return describer_for(pack)(photo, [face.five_points for face in faces])


def detect_and_describe(photo: Photo, pack: Pack, threshold: float | None = None) -> list[Face]:
    """The faces in a photo with their descriptors, all zeros for those too small to recognise."""
    faces = search_for(pack, threshold)(photo)
    large = [index for index, face in enumerate(faces) if face.size >= LEAST_DESCRIBED_SIZE]
    descriptors = np.zeros((len(faces), pack.descriptor.length), np.float32)
    descriptors[large] = describer_for(pack)(photo, [faces[index].keypoints for index in large])
    return [replace(face, descriptor=row) for face, row in zip(faces, descriptors, strict=True)]


def least_distance(a: ImageLike, b: ImageLike, pack: Pack, threshold: float | None = None) -> float:
    """The distance between two photos' main faces. A photo without one offers all its faces."""
    descriptors = []
    for image in (a, b):
        photo = as_photo(image)
        faces = [f for f in search_for(pack, threshold)(photo) if f.size >= LEAST_DESCRIBED_SIZE]
        if not faces:
            raise PhotoError(
                image if isinstance(image, str) else "image", "no face was found in it"
            )
        main = main_face(faces, photo.size)
        descriptors.append(describe(photo, [main] if main else faces, models=pack.name))
    return float(cosine_distances(*descriptors).min())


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
    hint = Face.upright(tuple(xyxy.tolist()))
    search = search_for(pack)
    first = search.inspect(photo, hint)  # The box may be loose, so this only frames the face.
    return (first and search.inspect(photo, first)) or first or hint
