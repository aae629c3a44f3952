"""Telling which faces of an edited photo are those of its earlier version."""

import itertools
from collections.abc import Sequence

import numpy as np

from mien.face import Face
from mien.geometry import Floats, Size, overlaps, pair_off
from mien.people.whispers import BURST_SHARE

SAME_PLACE_OVERLAP = 0.4
_TURNED_OVERLAP = 0.7  # stricter, since there are seven other ways to turn or mirror a photo


def same_places(new: Sequence[Face], old: Sequence[Face]) -> dict[int, int]:
    """The index in `old` of each face in `new`, where both come from the same pixels."""
    shared = overlaps([face.box for face in new], [face.box for face in old])
    return pair_off(np.where(shared >= SAME_PLACE_OVERLAP, -shared, np.inf))


def same_faces(
    new: Sequence[Face], new_size: Size, old: Sequence[Face], old_size: Size, cutoff: float
) -> dict[int, int]:
    """The index in `old` of each face in `new` that is still the same one.

    It must lie in the same place and look alike, or else look the very same (after a crop). The
    likeness matters because a path may also be taken over by an altogether different photo.
    """
    shared = _overlaps_as_turned(_relative(new, new_size), _relative(old, old_size))
    distances = np.full(shared.shape, np.nan)  # stays so for forgotten and tiny faces
    rows, columns = _described(new), _described(old)
    if rows and columns:
        a, b = (np.array(list(each.values())) for each in (rows, columns))
        distances[np.ix_(list(rows), list(columns))] = 1 - a @ b.T
    in_place = (shared >= SAME_PLACE_OVERLAP) & ~(distances >= cutoff)
    same = in_place | (distances < BURST_SHARE * cutoff)
    return pair_off(np.where(same, np.nan_to_num(distances) / cutoff - shared, np.inf))


def _described(faces: Sequence[Face]) -> dict[int, Floats]:
    return {
        index: face.descriptor
        for index, face in enumerate(faces)
        if face.descriptor is not None and face.descriptor.any()
    }


def _relative(faces: Sequence[Face], size: Size) -> Floats:
    """Corners (N, 2, 2) from the photo's centre, in shares of its sides, so resizing keeps them."""
    corners: Floats = np.reshape([face.box for face in faces], (-1, 2, 2)) / np.array(size) - 0.5
    return corners


def _overlaps_as_turned(new: Floats, old: Floats) -> Floats:
    """Overlaps (M, N), under another orientation of the old photo if that clearly fits better."""
    best = overlaps(new, old)
    for axes, x, y in itertools.product(([0, 1], [1, 0]), (1, -1), (1, -1)):
        turned = overlaps(new, np.sort(old[..., axes] * (x, y), axis=1))
        if (turned > _TURNED_OVERLAP).sum() > (best >= SAME_PLACE_OVERLAP).sum():
            best = turned
    return best
