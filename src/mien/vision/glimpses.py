"""Pictures in a few pixels, to tell at no cost whether a frame or a face has become another."""

import cv2
import numpy as np

from mien.geometry import Floats, Pixels

_SIDE, _SAMPLES = 8, 32  # px of a glimpse, and of what is averaged into it
_FULL_LIGHT, _LEAST_LIGHT = 110, 20  # mean grey levels


def of_frame(pixels: Pixels) -> Pixels:
    return _shrunk(cv2.resize(pixels, (_SAMPLES, _SAMPLES)))


def of_face(pixels: Pixels, points: Floats) -> Pixels:
    """From brows to chin, upright."""
    right, chin, left, bridge = (complex(*points[index].tolist()) for index in (0, 8, 16, 27))
    across, down = (left - right) / _SAMPLES, 1.2 * (chin - bridge) / _SAMPLES
    corner = (right + left) / 2 - _SAMPLES * (across / 2 + down / 5)
    to_frame = np.array(
        [[across.real, down.real, corner.real], [across.imag, down.imag, corner.imag]]
    )
    size, flags = (_SAMPLES, _SAMPLES), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return _shrunk(cv2.warpAffine(pixels, to_frame, size, None, flags, cv2.BORDER_REPLICATE))


def difference(a: Pixels, b: Pixels) -> float:
    """The mean, in grey levels."""
    return cv2.norm(a, b, cv2.NORM_L1) / a.size


def light(glimpse: Pixels) -> float:
    """1 in good light, and less where all differences are that much smaller."""
    return min(max(cv2.norm(glimpse, cv2.NORM_L1) / glimpse.size, _LEAST_LIGHT) / _FULL_LIGHT, 1)


def _shrunk(samples: Pixels) -> Pixels:
    return cv2.resize(samples, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
