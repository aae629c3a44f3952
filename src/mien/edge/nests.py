"""A step as a nest of loops: as few as its strides allow, in the order of its memory."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

from mien.edge.steps import Expression, Step, tensors_in
from mien.edge.tensors import Tensor, constant


class Loop(NamedTuple):
    """A loop covers a tile at a time. Its last tile moves back so as to end where the axis does."""

    length: int
    level: int  # 0 over the output, 1 in a reduction, 2 in a reduction inside that
    tile: int = 1

    @property
    def trips(self) -> int:
        return math.ceil(self.length / self.tile)


@dataclass(frozen=True)
class Nest:
    step: Step
    loops: tuple[Loop, ...]
    views: dict[Tensor, Tensor]  # each of the step's tensors, with an axis for each loop
    vector: int = 0  # the loop that the lanes of a vector lie along
    lanes: int = 1
    turn: int | None = None  # the loop that some inputs are loaded along, to be transposed
    packed: frozenset[Tensor] = frozenset()  # constants that are stored tile by tile

    @classmethod
    def of(cls, step: Step) -> Self:
        shape, levels, order = step.output.shape, [0] * step.output.rank, step.output.order
        for level, reduction in enumerate(step.reductions, 1):
            shape += reduction.extent
            levels += [level] * len(reduction.extent)
            leader = max(tensors_in(reduction), key=lambda x: (not x.is_constant, x.distinct))
            order += [axis for axis in leader.order if len(order) <= axis < len(shape)]
        order = [axis for axis in order if shape[axis] > 1]
        views = {
            each: _compact(each.with_axes(each.rank, shape[each.rank :]).transposed(order))
            for each in (step.output, *step.inputs)
        }
        loops = [Loop(shape[axis], levels[axis]) for axis in order]
        for outer, inner in reversed(list(pairwise(range(len(loops))))):
            if loops[outer].level == loops[inner].level and all(
                view.strides[outer] == view.strides[inner] * view.shape[inner]
                for view in views.values()
            ):
                length = loops[outer].length * loops[inner].length
                loops[outer : inner + 1] = [loops[inner]._replace(length=length)]
                views = {each: _merged(view, outer) for each, view in views.items()}
        if step.output.size == 1:  # Lanes always have a loop over the output to lie along.
            loops.insert(0, Loop(1, 0))
            views = {each: view.with_axes(0, [1]) for each, view in views.items()}
        return cls(step, tuple(loops), views)

    def at(self, level: int) -> list[int]:
        return [index for index, loop in enumerate(self.loops) if loop.level == level]

    @property
    def terms(self) -> list[Expression]:
        """What is computed at each level."""
        return [self.step.value, *(reduction.term for reduction in self.step.reductions)]

    @property
    def is_horizontal(self) -> bool:
        """Whether the lanes lie along a reduced axis, and so are combined at the end."""
        return self.loops[self.vector].level > 0

    @property
    def turned(self) -> list[Tensor]:
        """The inputs that are loaded as a square block, and transposed in registers."""
        if self.turn is None:
            return []
        floats = (each for each in self.step.inputs if each.buffer.dtype.kind == "f")
        strides = {each: self.views[each].strides for each in floats}
        return [
            x for x, steps in strides.items() if steps[self.turn] == 1 and steps[self.vector] > 1
        ]

    @property
    def overlaps(self) -> bool:
        """Whether some elements lie in two tiles."""
        return any(loop.length % loop.tile for loop in self.loops)

    def registers_along(self, index: int) -> int:
        tile = self.loops[index].tile
        return math.ceil(tile / self.lanes) if index == self.vector else tile

    def tiled(self, tiles: dict[int, int]) -> Self:
        loops = (loop._replace(tile=tiles.get(i, loop.tile)) for i, loop in enumerate(self.loops))
        return replace(self, loops=tuple(loops))


def without_repeats(view: Tensor) -> Tensor:
    return view.viewed((length if step else 1, step) for length, step in view.axes)


def _compact(view: Tensor) -> Tensor:
    """A constant is stored anew: only what is read of it, in the order in which that is read."""
    if not view.is_constant:
        return view
    return constant(without_repeats(view).array, view.buffer.dtype).broadcast(view.shape)


def _merged(view: Tensor, outer: int) -> Tensor:
    axes = view.axes
    axes[outer : outer + 2] = [(axes[outer][0] * axes[outer + 1][0], axes[outer + 1][1])]
    return view.viewed(axes)
