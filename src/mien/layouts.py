"""Keypoint layouts, as data. Left and right are the subject's."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from mien.geometry import Floats

MAX_POINTS = 1000  # The densest layouts in use have about 700.
_OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l"}
_EYE_CORNERS = ("right_eye_outer_corner", "left_eye_outer_corner")


@dataclass(frozen=True)
class Layout:
    """The names of a face's points, their counterparts in a mirror, and lines through them."""

    names: tuple[str, ...]
    mirror: tuple[int, ...] | None = None  # None where some point has no known counterpart
    outlines: tuple[tuple[int, ...], ...] = ()  # a closed one ends where it starts

    @classmethod
    def named(cls, names: Iterable[str], outlines: Iterable[Iterable[int]] = ()) -> Self:
        """A layout whose mirror follows from the words left and right in its names."""
        names = tuple(names)
        words = [_words(name) for name in names]
        swapped = [tuple(_OTHER_SIDE.get(word, word) for word in name) for name in words]
        paired = swapped != words and sorted(swapped) == sorted(set(words))
        mirror = tuple(words.index(name) for name in swapped) if paired else None
        return cls(names, mirror, tuple(map(tuple, outlines)))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def is_one_sided(self) -> bool:
        """Whether its names speak of the left side or of the right, but not of both."""
        sides = {word[0] for name in self.names for word in _words(name) if word in _OTHER_SIDE}
        return len(sides) == 1

    @property
    def edges(self) -> list[tuple[int, int]]:
        """The pairs of points that the outlines join."""
        return [edge for line in self.outlines for edge in pairwise(line)]

    @property
    def eye_corners(self) -> list[int] | None:
        """The outer corners of the eyes, whose distance is the unit of NME."""
        words = [_words(name) for name in self.names]
        corners = [words.index(_words(name)) for name in _EYE_CORNERS if _words(name) in words]
        return corners if len(corners) == 2 else None

    def keeping(self, points: Sequence[int]) -> Self:
        """The layout of some of the points."""
        twins = [self.mirror[point] for point in points] if self.mirror else []
        mirror = tuple(map(points.index, twins)) if set(twins) == set(points) else None
        edges = (tuple(map(points.index, edge)) for edge in self.edges if set(edge) <= set(points))
        return type(self)(tuple(self.names[point] for point in points), mirror, tuple(edges))

    def weights_for(self, names: Sequence[str]) -> Floats | None:
        """The matrix (M, K) that gives the named points from this layout's, if it has them all."""
        weights = np.zeros((len(names), len(self)))
        for row, name in zip(weights, names, strict=True):
            if name in self.names:
                row[self.names.index(name)] = 1
            elif name in _EYE_CENTRES and self == IBUG_68:
                row[_EYE_CENTRES[name]] = 1 / 6
            else:
                return None
        return weights


def numbered(count: int) -> Layout:
    """The layout of a file that numbers its points but does not name them."""
    known = {len(layout): layout for layout in (IBUG_68, IMM_58)}
    return known.get(count) or Layout(tuple(f"point_{index}" for index in range(count)))


def _words(name: str) -> tuple[str, ...]:
    """The words of `left_eye`, `Left eye` and `leftEye` alike."""
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def _run(stem: str, first: int, last: int) -> list[str]:
    step = 1 if last >= first else -1
    return [stem.format(number) for number in range(first, last + step, step)]


def _across(stem: str, count: int, middle: str) -> list[str]:
    """Points from the right side over a middle one to the left, numbered from the outside in."""
    return [*_run(f"right_{stem}_{{}}", 1, count), middle, *_run(f"left_{stem}_{{}}", count, 1)]


def _brow(side: str) -> list[str]:
    between = _run(f"{side}_eyebrow_{{}}", 1, 3)
    return [f"{side}_eyebrow_outer_end", *between, f"{side}_eyebrow_inner_end"]


def _eye(side: str, count: int) -> list[str]:
    """From the outer corner along the upper lid, and back along the lower."""
    upper, lower = (f"{side}_{lid}_lid_{{}}" for lid in ("upper", "lower"))
    outer, inner = (f"{side}_eye_{end}_corner" for end in ("outer", "inner"))
    return [outer, *_run(upper, 1, count), inner, *_run(lower, count, 1)]


def _lips(prefix: str, count: int) -> list[str]:
    top, bottom = (
        _across(f"{prefix}{lip}_lip", count, f"{prefix}mouth_center_{lip}_lip")
        for lip in ("top", "bottom")
    )
    return [f"{prefix}mouth_right_corner", *top, f"{prefix}mouth_left_corner", *bottom[::-1]]


def _loop(start: int, stop: int) -> list[int]:
    return [*range(start, stop), start]


FIVE_POINTS = Layout.named(
    ["right_eye", "left_eye", "nose", "right_mouth_corner", "left_mouth_corner"]
)

KAGGLE_15 = Layout.named(
    [
        *("left_eye_center", "right_eye_center"),
        *("left_eye_inner_corner", "left_eye_outer_corner"),
        *("right_eye_inner_corner", "right_eye_outer_corner"),
        *("left_eyebrow_inner_end", "left_eyebrow_outer_end"),
        *("right_eyebrow_inner_end", "right_eyebrow_outer_end"),
        *("nose_tip", "mouth_left_corner", "mouth_right_corner"),
        *("mouth_center_top_lip", "mouth_center_bottom_lip"),
    ],
    [(2, 0, 3), (4, 1, 5), (6, 7), (8, 9), (11, 13, 12, 14, 11)],
)

IMM_58 = Layout.named(
    [
        *_across("jaw", 6, "chin"),
        *_eye("left", 3),
        *_eye("right", 3),
        *_brow("left")[::-1],
        *_brow("right")[::-1],
        *_lips("", 1),
        *_across("nose", 5, "nose_tip"),
    ],
    [range(13), range(29, 34), range(34, 39), range(47, 58)]
    + [_loop(start, start + 8) for start in (13, 21, 39)],
)

IBUG_68 = Layout.named(
    [
        *_across("jaw", 8, "chin"),
        *_brow("right"),
        *_brow("left")[::-1],
        *_run("nose_bridge_{}", 1, 3),
        "nose_tip",
        *_across("nostril", 2, "nose_base"),
        *_eye("right", 2),
        *(_eye("left", 2)[index] for index in (3, 2, 1, 0, 5, 4)),
        *_lips("", 2),
        *_lips("inner_", 1),
    ],
    [range(17), range(17, 22), range(22, 27), range(27, 31), range(31, 36)]
    + [_loop(*ends) for ends in ((36, 42), (42, 48), (48, 60), (60, 68))],
)
_EYE_CENTRES = {"right_eye_center": slice(36, 42), "left_eye_center": slice(42, 48)}
