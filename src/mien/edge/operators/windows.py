"""The sliding windows that convolutions and pools share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from mien.edge.operators.call import Call
from mien.edge.tensors import Tensor

_MOST_PADDING = 2**16


@dataclass(frozen=True)
class Slide:
    """How a window moves along one axis."""

    length: int  # of the input
    taps: int
    stride: int
    dilation: int
    before: int  # the padding that the node asks for
    after: int
    count: int  # of places that it stops at

    @classmethod
    def along_each_axis(cls, call: Call, kernel: Sequence[int]) -> list[Self]:
        rank, mode = len(kernel), call.attribute("auto_pad", "NOTSET")
        strides, dilations = (call.attribute(name, [1] * rank) for name in ("strides", "dilations"))
        pads = call.attribute("pads", [0] * 2 * rank)
        slides = []
        for axis, (length, taps) in enumerate(zip(call[0].shape[2:], kernel, strict=True)):
            stride, reach = strides[axis], (taps - 1) * dilations[axis] + 1
            before, after = pads[axis], pads[axis + rank]
            if mode.startswith("SAME"):
                total = max((math.ceil(length / stride) - 1) * stride + reach - length, 0)
                before = (total + (mode == "SAME_LOWER")) // 2
                after = total - before
            if max(before, after) > _MOST_PADDING:
                call.refuse(f"more than {_MOST_PADDING:,} places of padding")
            rounded = math.ceil if call.attribute("ceil_mode") else math.floor
            count = rounded((before + length + after - reach) / stride) + 1
            if call.attribute("ceil_mode") and (count - 1) * stride >= before + length:
                count -= 1  # A window may end beyond the input, but not start there.
            if count < 1:
                call.refuse("a window that is larger than its input")
            slides.append(cls(length, taps, stride, dilations[axis], before, after, count))
        return slides

    @property
    def margins(self) -> tuple[int, int]:
        """The padding that windows really touch."""
        end = (self.count - 1) * self.stride + (self.taps - 1) * self.dilation + 1
        return self.before, max(end - self.before - self.length, 0)


def channels_last(rank: int) -> list[int]:
    return [0, *range(2, rank), 1]


def margins_of(slides: Sequence[Slide]) -> list[tuple[int, int]]:
    return [(0, 0), (0, 0), *(slide.margins for slide in slides)]


def windows(padded: Tensor, slides: Sequence[Slide]) -> Tensor:
    """A view (N, C, *places, *taps) of a padded input (N, C, *lengths)."""
    pairs = list(zip(slides, padded.strides[2:], strict=True))
    places = [(slide.count, step * slide.stride) for slide, step in pairs]
    taps = [(slide.taps, step * slide.dilation) for slide, step in pairs]
    return padded.viewed([*padded.axes[:2], *places, *taps])
