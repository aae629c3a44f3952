"""How far a face can be trusted, and which face a photo is of."""

from collections.abc import Sequence

import numpy as np

from mien.face import Face
from mien.geometry import Size
from mien.models.catalogue import DetectorModel

LEAST_DESCRIBED_SIZE = 14  # px; at this size one face in a hundred still matches its person
_SURE_SIZE = 32  # px; smaller faces in crowds match strangers in about one pair in a hundred
_SIDE_VIEW_EYE_SPAN = 0.55  # of the distance from eyes to mouth; it is 0.9 from the front
_MAIN_FACE_LEAD = 1.5  # the middle one of three like faces in a row leads by less


def is_sure(face: Face, detector: DetectorModel) -> bool:
    """Whether a face is large and clear enough to start a group."""
    return face.score >= detector.sure_score and face.size >= _SURE_SIZE


def is_side_view(face: Face) -> bool:
    """Whether the head is turned by about 60 degrees or more."""
    right_eye, left_eye, _, right_mouth, left_mouth = face.five_points
    eyes_to_mouth = np.linalg.norm(right_mouth + left_mouth - right_eye - left_eye) / 2
    return bool(np.linalg.norm(left_eye - right_eye) < _SIDE_VIEW_EYE_SPAN * eyes_to_mouth)


def prominence(face: Face, photo_size: Size) -> float:
    """High for a face that is large, central, clear and not cut off by the photo's edge."""
    sides = np.array(photo_size)
    off_centre = float(np.linalg.norm(face.centre / sides - 0.5))
    cut_off = min(face.box[:2]) < 1 or bool((np.array(face.box[2:]) > sides - 2).any())
    return face.size * face.score**2 / (1 + off_centre) / (1.5 if cut_off else 1)


def main_face(faces: Sequence[Face], photo_size: Size) -> Face | None:
    """The face that a photo is clearly of, if there is one."""
    ranked = sorted(faces, key=lambda face: -prominence(face, photo_size))
    leads = [prominence(face, photo_size) for face in ranked[:2]]
    if not ranked or (len(leads) == 2 and leads[0] < _MAIN_FACE_LEAD * leads[1]):
        return None
    return ranked[0]
