"""Weights that are too large to stay in the cache: each run of them is used up in one visit."""

import math
from dataclasses import dataclass
from typing import Self

from mien.edge.formulas import linear
from mien.edge.nests import Nest
from mien.edge.tensors import Tensor

_CACHED_BYTES = 192 * 1024  # This much stays in the second cache while all else passes through.


@dataclass(frozen=True)
class Stream:
    """The tiles that share a run of weights each fetch their part of the next run as they work."""

    weights: Tensor
    sharing: dict[int, int]  # the trips of each loop whose tiles use the same run
    part: int  # bytes for each tile to fetch
    steps: int  # of a tile's sum

    @classmethod
    def of(cls, nest: Nest) -> Self | None:
        large = [x for x in nest.step.inputs if x in nest.packed and _is_large(nest.views[x])]
        if not large:
            return None
        view, outer = nest.views[large[0]], nest.at(0)
        trips = {index: nest.loops[index].trips for index in outer if not view.strides[index]}
        sharing = {index: count for index, count in trips.items() if count > 1}
        if not sharing:  # Nothing is read twice, so there is no time to fetch in.
            return None
        steps = math.prod(view.shape[len(outer) : -1])
        run = steps * view.shape[-1] * view.buffer.dtype.itemsize
        return cls(large[0], sharing, math.ceil(run / math.prod(sharing.values())), steps)

    def aimed(self, run: str) -> str:
        """Points at a tile's part of the run that follows this one."""
        terms, size = [], self.part
        for index, trips in reversed(self.sharing.items()):
            terms.append((f"i{index}", size))
            size *= trips
        return f"uintptr_t ahead = (uintptr_t)({run}) + {size} + {linear(terms[::-1])};"

    @property
    def fetch(self) -> str:
        """For each step of the sum."""
        size = math.ceil(self.part / self.steps)
        return f"ahead = prefetch(ahead, {size});"


def _is_large(weights: Tensor) -> bool:
    return weights.buffer.bytes > _CACHED_BYTES
