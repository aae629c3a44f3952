"""Telling which faces of an edited photo are those of its earlier version."""

from collections.abc import Sequence
from typing import Protocol

import cv2
import numpy as np

from mien.face import Face
from mien.geometry import Floats, Size, overlaps, pair_off
from mien.media.photo import Photo

_SAME_PLACE_OVERLAP = 0.4
_VERY_SAME_SHARE = 0.3  # of the cutoff; two photos of a person are rarely so near, but for bursts
_SKETCH_SIDE = 12  # px: enough to tell pictures apart, and too few to show anyone
_SAME_PICTURE_CORRELATION = 0.9


class Version(Protocol):
    @property
    def size(self) -> Size: ...
    @property
    def sketch(self) -> bytes: ...
    @property
    def faces(self) -> Sequence[Face]: ...


def sketch_of(photo: Photo) -> bytes:
    """The whole photo in a few grey pixels, which most edits leave alike."""
    small = photo.at_least(4 * _SKETCH_SIDE / min(photo.size))
    sketch = cv2.resize(small, (_SKETCH_SIDE, _SKETCH_SIDE), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(sketch, cv2.COLOR_RGB2GRAY).tobytes()


def same_places(new: Sequence[Face], old: Sequence[Face]) -> dict[int, int]:
    """The index in `old` of each face in `new`, where both come from the same pixels."""
    shared = overlaps([face.box for face in new], [face.box for face in old])
    return pair_off(np.where(shared >= _SAME_PLACE_OVERLAP, -shared, np.inf))


def same_faces(new: Version, old: Version, cutoff: float) -> dict[int, int]:
    """The index in `old` of each face in `new` that is still the same one.

    It must lie in the same place of the same picture and look alike, or else (after a crop) look
    the very same. Overlap alone is not enough, as a different photo may take over a path.
    """
    distances = np.full((len(new.faces), len(old.faces)), np.nan)  # for forgotten and tiny faces
    rows, columns = _described(new.faces), _described(old.faces)
    if rows and columns:
        a, b = (np.array(list(each.values())) for each in (rows, columns))
        distances[np.ix_(list(rows), list(columns))] = 1 - a @ b.T
    shared = _overlaps_in_one_picture(new, old)
    in_place = (shared >= _SAME_PLACE_OVERLAP) & ~(distances >= cutoff)
    same = in_place | (distances < _VERY_SAME_SHARE * cutoff)
    return pair_off(np.where(same, np.nan_to_num(distances) / cutoff - shared, np.inf))


def _described(faces: Sequence[Face]) -> dict[int, Floats]:
    return {
        index: face.descriptor
        for index, face in enumerate(faces)
        if face.descriptor is not None and face.descriptor.any()
    }


def _overlaps_in_one_picture(new: Version, old: Version) -> Floats:
    """Overlaps (M, N) with the old photo turned and mirrored to fit, or zeros if it never does."""
    target, sketch, corners = _levelled(new.sketch), _levelled(old.sketch), _corners(old)
    best = _SAME_PICTURE_CORRELATION
    shared: Floats = np.zeros((len(new.faces), len(old.faces)))
    for step in range(8):  # Mirroring and transposing by turns gives every orientation.
        if (correlation := float((target * sketch).sum())) > best:
            best, shared = correlation, overlaps(_corners(new), np.sort(corners, axis=1))
        if step % 2:
            sketch, corners = sketch.T, corners[..., ::-1]
        else:
            sketch, corners = sketch[:, ::-1], corners * (-1, 1)
    return shared


def _levelled(sketch: bytes) -> Floats:
    """With mean 0 and length 1, so that brightness and contrast do not count."""
    values = np.frombuffer(sketch, np.uint8).reshape(_SKETCH_SIDE, _SKETCH_SIDE).astype(float)
    values -= values.mean()
    levelled: Floats = values / max(float(np.linalg.norm(values)), 1)
    return levelled


def _corners(photo: Version) -> Floats:
    """Corners (N, 2, 2) from the photo's centre, in shares of its sides, so resizing keeps them."""
    boxes = np.reshape([face.box for face in photo.faces], (-1, 2, 2))
    corners: Floats = boxes / np.array(photo.size) - 0.5
    return corners
