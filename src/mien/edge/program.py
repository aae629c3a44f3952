"""A list of steps, and the few ways to add to it that all operators are written in."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mien.edge.steps import (
    Expression,
    Reducer,
    Reduction,
    Step,
    apply,
    rewrite,
    tensors_in,
)
from mien.edge.targets import Vectors
from mien.edge.tensors import Quantisation, Shape, Tensor, constant, variable

MARGIN = "Margin"  # in place of an operator, for a step that fills what surrounds a tensor


@dataclass
class Program:
    vectors: Vectors
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    multiply_adds: int = 0  # of the convolutions and matrix products, as the model defines them
    operator: str = ""  # the one that is being lowered

    def write(self, output: Tensor, value: Expression) -> Tensor:
        if output.size:
            self.steps.append(Step(output, value, (self.operator,)))
        return output

    def compute(self, value: Expression, like: Tensor | None = None) -> Tensor:
        """A new tensor, from ones that broadcast. It lies as `like` or else as the largest does."""
        tensors = tensors_in(value)
        shape = np.broadcast_shapes(*(each.shape for each in tensors))
        largest = max(tensors, key=lambda each: (not each.is_constant, each.distinct))
        output = variable(shape, (like or largest.broadcast(shape)).order)
        return self.write(output, rewrite(value, lambda each: each.broadcast(shape)))

    def map(self, form: str, *arguments: Expression) -> Tensor:
        return self.compute(apply(form, *arguments))

    def reduce(self, reducer: Reducer, x: Tensor, axes: Sequence[int]) -> Tensor:
        """The reduced axes stay, with length 1."""
        axes = [axis % x.rank for axis in axes]
        output = variable([1 if a in axes else n for a, n in enumerate(x.shape)], x.order)
        extent = tuple(x.shape[axis] for axis in axes)
        self.write(output.without_axes(axes), Reduction(reducer, x.moved_last(axes), extent))
        return output

    def mean(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        total = self.reduce("sum", x, axes)
        return self.map("{0} * {1}", total, total.size / x.size)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        """A view if there is one. A copy keeps channels last, where the new shape lets it."""
        if view := x.reshaped(shape):
            return view
        if x.is_constant:
            return constant(x.array.reshape(shape))
        axes = list(range(x.rank))
        copies = (
            variable(x.shape, axes[cut:] + axes[:cut]) for cut in range(x.order[-1] + 1, x.rank + 1)
        )
        copy, view = next((copy, view) for copy in copies if (view := copy.reshaped(shape)))
        self.write(copy, x)
        return view

    def pad(
        self,
        x: Tensor,
        margins: Sequence[tuple[int, int]],
        fill: Expression = 0.0,
        order: Sequence[int] | None = None,
        quantisation: Quantisation | None = None,
    ) -> Tensor:
        """A copy with margins before and after each axis. Fusion mostly does away with the copy."""
        shape: Shape = tuple(n + sum(both) for n, both in zip(x.shape, margins, strict=True))
        inside = padded = variable(shape, order or x.order, quantisation=quantisation)
        rims = []
        for axis in padded.order:
            start = margins[axis][0]
            stop = start + x.shape[axis]
            rims += [inside.sliced(axis, 0, start), inside.sliced(axis, stop, None)]
            inside = inside.sliced(axis, start, stop)
        self.write(inside, x)
        for rim in filter(lambda rim: rim.size, rims):
            value = fill.broadcast(rim.shape) if isinstance(fill, Tensor) else fill
            self.steps.append(Step(rim, value, (MARGIN,)))
        return padded
