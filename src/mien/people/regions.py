"""Which XMP region is which face. Regions lie on the stored pixels, and faces on upright ones."""

import hashlib
import math
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from mien.face import Face
from mien.geometry import Floats, Size, overlaps, pair_off
from mien.media.decoding import PhotoFile
from mien.media.xmp import Area, Region, Xmp
from mien.people.database import Database

_LEAST_OVERLAP = 0.25  # Picasa's and Apple's boxes have up to three times the area of mien's.
_RIVAL_SHARE = 0.6  # of the best overlap; a region that covers another face so well names neither
# By EXIF orientation: whether upright x and y run backward, and whether they then change places
_TURNS = {
    1: (False, False, False),
    2: (True, False, False),
    3: (True, True, False),
    4: (False, True, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}


def stored_size(photo: PhotoFile) -> Size:
    width, height = photo.size
    return (height, width) if photo.stored_orientation >= 5 else (width, height)


def area_of(face: Face, size: Size, orientation: int) -> Area:
    """The part of a face's box that is in the photo, on the stored pixels."""
    *backward, swapped = _TURNS[orientation]
    spans = []
    for axis in (1, 0) if swapped else (0, 1):
        start, end = (min(max((edge + 0.5) / size[axis], 0), 1) for edge in face.box[axis::2])
        middle = (start + end) / 2
        spans.append((1 - middle if backward[axis] else middle, end - start))
    (x, width), (y, height) = spans
    return x, y, width, height


def same_shape(a: Size, b: Size) -> bool:
    return math.isclose(a[0] * b[1], a[1] * b[0], rel_tol=0.02)


def paired_regions(
    xmp: Xmp, photo: PhotoFile, faces: Sequence[Face], orientation: int
) -> dict[int, Region]:
    """Regions by the index of their face, if they lie on pixels with this orientation."""
    size = xmp.size or stored_size(photo)
    regions = [region for region in xmp.regions if region.is_face]
    areas = {region: area for region in regions if (area := region.area(size))}
    if not areas:
        return {}
    own = [area_of(face, photo.size, orientation) for face in faces]
    shared = overlaps(_boxes(list(areas.values())), _boxes(own))
    rival = np.sort(np.pad(shared, ((0, 0), (2, 0))), axis=1)[:, -2:-1]
    clear = (shared >= _LEAST_OVERLAP) & (rival < _RIVAL_SHARE * shared)
    regions = list(areas)
    return {face: regions[i] for i, face in pair_off(np.where(clear, -shared, np.inf)).items()}


def orientation_of_regions(xmp: Xmp, photo: PhotoFile, faces: Sequence[Face]) -> int | None:
    """The orientation of the pixels that the regions lie on, or None if that cannot be told."""
    stored, size = photo.stored_orientation, xmp.size or stored_size(photo)
    if stored != 1 and same_shape(size, photo.size):
        # Some programs state the upright size, and only some of those also draw upright.
        fits = {each: len(paired_regions(xmp, photo, faces, each)) for each in (stored, 1)}
        if fits[stored] != fits[1]:
            return max(fits, key=fits.__getitem__)
    return stored if same_shape(size, stored_size(photo)) else None


class Own(IntEnum):
    """What mien wrote of a region."""

    NOTHING = 0
    NAME = 1
    ALL = 2


def passed(db: Database, face: int | None, name: str) -> Own | None:
    """None, unless this name has been read or written for this face."""
    own = db.value("SELECT own FROM tags WHERE face = ? AND name = ?", face, _digest(name))
    return None if own is None else Own(own)


def note_passing(db: Database, face: int | None, name: str, own: Own) -> None:
    sql = "REPLACE INTO tags SELECT id, ?2, ?3 FROM faces WHERE id = ?1"
    db.run(sql, face, _digest(name), int(own))


def drop_passing(db: Database, face: int, name: str) -> None:
    db.run("DELETE FROM tags WHERE face = ? AND name = ?", face, _digest(name))


def _digest(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()


def _boxes(areas: Sequence[Area]) -> Floats:
    centres, sides = np.reshape(areas, (-1, 2, 2)).transpose(1, 0, 2)
    return np.hstack([centres - sides / 2, centres + sides / 2])
