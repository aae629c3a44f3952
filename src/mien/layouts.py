"""Keypoint layouts, as data. Left and right are the subject's."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """The names of a face's points, and for each the index of its counterpart in a mirror."""

    names: tuple[str, ...]
    mirror: tuple[int, ...]


FIVE_POINTS = Layout(
    names=("right_eye", "left_eye", "nose", "right_mouth_corner", "left_mouth_corner"),
    mirror=(1, 0, 2, 4, 3),
)
