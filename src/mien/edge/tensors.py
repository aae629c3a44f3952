"""Tensors as strided views of buffers, so that a transpose, a slice or a window costs nothing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, NDArray

Shape: TypeAlias = tuple[int, ...]


class Quantisation(NamedTuple):
    """A byte stands for `scale * (byte - zero)`."""

    scale: float
    zero: int


@dataclass(eq=False)
class Buffer:
    """Memory: a constant, one of the caller's arrays, or else a part of the arena."""

    size: int
    values: NDArray[Any] | None = field(default=None, repr=False)
    port: str | None = None  # the inference function's parameter
    quantisation: Quantisation | None = None

    @property
    def in_arena(self) -> bool:
        return self.values is None and self.port is None

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.values is not None:
            return self.values.dtype
        return np.dtype(np.uint8 if self.quantisation else np.float32)

    @property
    def bytes(self) -> int:
        return self.size * self.dtype.itemsize


@dataclass(frozen=True)
class Tensor:
    """A view. Strides and the offset count elements, and an axis of length 1 has stride 0."""

    buffer: Buffer
    shape: Shape
    strides: Shape
    offset: int = 0

    def __post_init__(self) -> None:
        strides = tuple(int(step) if length > 1 else 0 for length, step in self.axes)
        object.__setattr__(self, "strides", strides)
        reaches = [(length - 1) * step for length, step in self.axes]
        first = self.offset + sum(reach for reach in reaches if reach < 0)
        last = self.offset + sum(reach for reach in reaches if reach > 0)
        assert not self.size or 0 <= first <= last < self.buffer.size, "a view leaves its buffer"

    @property
    def axes(self) -> list[tuple[int, int]]:
        """Each axis's length and stride."""
        return list(zip(self.shape, self.strides, strict=True))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def distinct(self) -> int:
        """Its size without what broadcasting repeats."""
        return math.prod(length for length, step in self.axes if step)

    @property
    def order(self) -> list[int]:
        """Its axes as they lie in memory, from the slowest to the fastest."""
        return sorted(range(self.rank), key=lambda axis: -abs(self.strides[axis]) or -math.inf)

    @property
    def is_constant(self) -> bool:
        return self.buffer.values is not None

    @property
    def is_whole(self) -> bool:
        """Whether it shows each element of its buffer exactly once."""
        return self.size == self.buffer.size and self.strides == _dense(self.shape, self.order)

    @property
    def array(self) -> NDArray[Any]:
        """A constant's values."""
        assert self.buffer.values is not None
        values = self.buffer.values[self.offset :]
        return as_strided(values, self.shape, [step * values.itemsize for step in self.strides])

    def viewed(self, axes: Iterable[tuple[int, int]], shift: int = 0) -> "Tensor":
        """Another view of its buffer, from lengths and strides."""
        axes = list(axes)
        shape, strides = tuple(int(axis[0]) for axis in axes), tuple(axis[1] for axis in axes)
        return Tensor(self.buffer, shape, strides, int(self.offset + shift))

    def transposed(self, order: Iterable[int]) -> "Tensor":
        return self.viewed(self.axes[axis] for axis in order)

    def moved_last(self, axes: Sequence[int]) -> "Tensor":
        return self.transposed([*(axis for axis in range(self.rank) if axis not in axes), *axes])

    def sliced(self, axis: int, start: int | None, stop: int | None, step: int = 1) -> "Tensor":
        kept, axes = range(self.shape[axis])[start:stop:step], self.axes
        axes[axis] = (len(kept), self.strides[axis] * step)
        return self.viewed(axes, kept.start * self.strides[axis])

    def with_axes(self, at: int, lengths: Iterable[int]) -> "Tensor":
        """Repeated along new axes, which come before the one `at`."""
        return self.viewed([*self.axes[:at], *((n, 0) for n in lengths), *self.axes[at:]])

    def along(self, axis: int, rank: int) -> "Tensor":
        """A vector, shaped to broadcast along one axis of a tensor of that rank."""
        return self.with_axes(1, [1] * (rank - axis - 1))

    def without_axes(self, dropped: Sequence[int]) -> "Tensor":
        return self.transposed(axis for axis in range(self.rank) if axis not in dropped)

    def broadcast(self, shape: Shape) -> "Tensor":
        strides = (0,) * (len(shape) - self.rank) + self.strides
        return replace(self, shape=tuple(shape), strides=strides)

    def reshaped(self, shape: Sequence[int]) -> "Tensor | None":
        """None if only a copy could have that shape."""
        return remap(variable(shape), variable(self.shape), self)


def variable(
    shape: Sequence[int],
    order: Sequence[int] | None = None,
    port: str | None = None,
    quantisation: Quantisation | None = None,
) -> Tensor:
    """A new buffer, with its axes in memory from the slowest in `order` to the fastest."""
    shape = tuple(map(int, shape))
    buffer = Buffer(math.prod(shape), None, port, quantisation)
    return Tensor(buffer, shape, _dense(shape, range(len(shape)) if order is None else order))


def constant(values: ArrayLike, dtype: Any = np.float32) -> Tensor:
    array = np.asarray(values, dtype, order="C")
    strides = _dense(array.shape, range(array.ndim))
    return Tensor(Buffer(array.size, array.ravel()), array.shape, strides)


def remap(view: Tensor, source: Tensor, target: Tensor) -> Tensor | None:
    """What `view` shows of `source`, but shown of `target`. None if strides cannot say that.

    `source` is the whole of the view's buffer. `target` has its shape, and may have further axes,
    which the result then has too.
    """
    digits = _digits(source, target)

    def unravel(address: int) -> list[int]:
        return [address // step % length for length, step, _ in digits]

    def distance(place: Sequence[int]) -> int:
        return sum(index * step for index, (_, _, step) in zip(place, digits, strict=True))

    origin = unravel(view.offset)
    moves = [
        [there - here for here, there in zip(origin, unravel(view.offset + step), strict=True)]
        for step in view.strides
    ]
    # Addresses stay linear for as long as no digit carries over into the next.
    for digit, (length, _, _) in enumerate(digits):
        reaches = [(n - 1) * move[digit] for n, move in zip(view.shape, moves, strict=True)]
        low = origin[digit] + sum(reach for reach in reaches if reach < 0)
        high = origin[digit] + sum(reach for reach in reaches if reach > 0)
        if low < 0 or high >= length:
            return None
    axes = [*zip(view.shape, map(distance, moves), strict=True), *target.axes[source.rank :]]
    return target.viewed(axes, distance(origin))


def _digits(source: Tensor, target: Tensor) -> list[tuple[int, int, int]]:
    """Length and both strides of each run of axes that is evenly spaced in both, fastest first."""
    digits: list[tuple[int, int, int]] = []
    for axis in reversed(source.order):
        length, step, target_step = source.shape[axis], source.strides[axis], target.strides[axis]
        if digits and digits[-1][0] * digits[-1][2] == target_step:
            digits[-1] = (digits[-1][0] * length, *digits[-1][1:])
        elif length > 1:
            digits.append((length, step, target_step))
    return digits


def _dense(shape: Shape, order: Sequence[int]) -> Shape:
    strides, step = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = step if shape[axis] > 1 else 0
        step *= shape[axis]
    return tuple(strides)
