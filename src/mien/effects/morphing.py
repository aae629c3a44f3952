"""One face turning into another."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from mien.effects.mesh import around, delaunay, mesh_map
from mien.errors import MienError, PhotoError
from mien.geometry import Floats, Pixels, scale_of, shifting, transform
from mien.media.encoding import check_video_path, save_video
from mien.media.folders import PathLike
from mien.media.frame import Frame
from mien.media.parallel import Progress, in_parallel
from mien.media.photo import ImageLike, as_photo
from mien.media.writing import check_not_input
from mien.vision.framing import Shape
from mien.vision.keypoints import keypoint_model
from mien.vision.pipeline import detect
from mien.vision.quality import prominence

SIDE, FPS, MAX_SECONDS = 512, 25, 60
_FACE_SHARE, _FACE_LEVEL = 0.5, 0.58  # of the side: the face's width, and the height of its middle
_HOLD_SHARE = 0.12  # of the time, for which each photo stands still


def morph(
    a: ImageLike,
    b: ImageLike,
    out: PathLike,
    *,
    seconds: float = 3,
    models: str | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes a video or GIF in which one photo's most prominent face becomes another's."""
    if not 0 < seconds <= MAX_SECONDS:
        raise MienError(f"a morph lasts more than 0 and at most {MAX_SECONDS} seconds")
    check_not_input(Path(out), a, b)
    check_video_path(Path(out))
    portraits = _portrait(a, models), _portrait(b, models)
    save_video(_frames(*portraits, max(round(seconds * FPS), 2), progress), Path(out))


def _portrait(image: ImageLike, models: str | None) -> tuple[Pixels, Floats]:
    """The head, upright in a square, and the points that correspond between any two of those."""
    photo = as_photo(image)
    if not (faces := detect(photo, models=models)):
        raise PhotoError(
            image if isinstance(image, str | os.PathLike) else "image", "no face was found in it"
        )
    marker = keypoint_model(68)
    points = marker.find(photo, max(faces, key=lambda face: prominence(face, photo.size))).points
    shape = marker.card.shape - (marker.card.shape.min(axis=0) + marker.card.shape.max(axis=0)) / 2
    shape = shape * _FACE_SHARE * SIDE / np.ptp(shape[:, 0])
    to_square = shifting(SIDE / 2, _FACE_LEVEL * SIDE) @ Shape(shape).view_of(points)
    pixels, to_photo = photo.level_for(scale_of(to_square))
    square = cv2.warpAffine(
        pixels,
        (to_square @ to_photo)[:2],
        (SIDE, SIDE),
        None,
        cv2.INTER_CUBIC,
        cv2.BORDER_REPLICATE,
    )
    points = transform(to_square, points)
    ears = (points[0] + points[16]) / 2
    forehead = points[2:15:2] - np.outer(
        1.8 * (points[2:15:2, 1] - ears[1]), (0, 1)
    )  # the jaw, mirrored
    return square, np.vstack([points, forehead, around((SIDE, SIDE), margin=1)])


def _frames(
    a: tuple[Pixels, Floats], b: tuple[Pixels, Floats], count: int, progress: Progress | None
) -> Iterator[Frame]:
    triangles = delaunay((a[1] + b[1]) / 2)

    def warped(pixels: Pixels, points: Floats, target: Floats) -> Pixels:
        places = mesh_map(points, target, triangles, (SIDE, SIDE), np.eye(3))
        result: Pixels = cv2.remap(
            pixels, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        return result

    def frame(number: int) -> Frame:
        along = min(max((number / (count - 1) - _HOLD_SHARE) / (1 - 2 * _HOLD_SHARE), 0), 1)
        share = along**2 * (3 - 2 * along)  # slow at both ends
        between = (1 - share) * a[1] + share * b[1]
        return Frame(
            cv2.addWeighted(warped(*a, between), 1 - share, warped(*b, between), share, 0),
            number / FPS,
        )

    return in_parallel(frame, range(count), progress)
