"""Which way a head points, from its 68 points."""

import math

import numpy as np

from mien.face import Pose
from mien.geometry import Floats
from mien.layouts import IBUG_68

# The average head's points that expressions hardly move, in eye spans: x to the picture's right,
# y down, z away. From a rigid factorisation of 300-W's training labels and their mirror images.
_LEFT_HALF = {
    "left_jaw_1": (0.824, 0.017, 0.620),
    "left_eyebrow_outer_end": (0.665, -0.153, 0.078),
    "left_eye_outer_corner": (0.5, 0, 0),
    "left_eye_inner_corner": (0.215, 0.019, -0.072),
    "left_nostril_1": (0.165, 0.494, -0.298),
    "nose_bridge_1": (0, -0.019, -0.283),
    "nose_bridge_2": (0, 0.120, -0.361),
    "nose_bridge_3": (0, 0.259, -0.450),
    "nose_tip": (0, 0.401, -0.537),
    "nose_base": (0, 0.548, -0.363),
}
HEAD = _LEFT_HALF | {
    name.replace("left", "right"): (-x, y, z) for name, (x, y, z) in _LEFT_HALF.items()
}
_USED = np.array([IBUG_68.names.index(name) for name in HEAD])
_UNPROJECT = np.linalg.pinv(np.array(list(HEAD.values())) - np.mean(list(HEAD.values()), axis=0))


def head_size(points: Floats) -> float:
    """The px between the outer eye corners, if the head with these points (68, 2) looked ahead."""
    return float(np.linalg.norm(_UNPROJECT @ points[_USED])) / math.sqrt(2)


def head_pose(points: Floats) -> Pose:
    """The turn that makes the average head, seen from afar, look most like points (68, 2).

    The head first pitches, then yaws, then rolls, so turning the photo changes only the roll.
    """
    across, down = (_UNPROJECT @ points[_USED]).T.tolist()
    # The nearest pair of square unit rows, in closed form: an SVD would take three times as long.
    a, b, d = _dot(across, across), _dot(across, down), _dot(down, down)
    root = math.sqrt(max(a * d - b * b, 0))
    length = root * math.sqrt(a + d + 2 * root) or 1
    xx, xy, xz = (((d + root) * x - b * y) / length for x, y in zip(across, down, strict=True))
    yx, yy, yz = (((a + root) * y - b * x) / length for x, y in zip(across, down, strict=True))
    zx, zy, zz = xy * yz - xz * yy, xz * yx - xx * yz, xx * yy - xy * yx
    yaw = math.atan2(zx, math.hypot(xx, yx))
    return Pose(*map(math.degrees, (yaw, -math.atan2(zy, zz), math.atan2(yx, xx))))


def _dot(a: list[float], b: list[float]) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
