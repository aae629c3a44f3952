"""Convolutions of any rank, stride, dilation and grouping."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.edge.operators import winograd
from mien.edge.operators.call import Call, lowers
from mien.edge.operators.products import quantisation_for, sum_of_products
from mien.edge.operators.windows import Slide, channels_last, margins_of, windows
from mien.edge.sizes import MAX_RAM, TOO_LARGE
from mien.edge.tensors import Tensor, constant, variable
from mien.errors import CompileError

_FEW_CHANNELS = 4  # Up to this, an input may stay in planes, as turning it would cost more.


@lowers("Conv")
def _conv(call: Call) -> Tensor:
    x, kernel, groups = call[0], call[1], call.attribute("group", 1)
    slides = Slide.along_each_axis(call, kernel.shape[2:])
    call.program.multiply_adds += x.shape[0] * kernel.size * math.prod(s.count for s in slides)
    if groups == 1 and not call.quantisation and (side := winograd.tile_side(call, slides)):
        return _with_bias(call, winograd.convolve(call.program, x, kernel.array, slides, side))
    return _with_bias(call, _convolve(call, kernel, slides, groups))


@lowers("ConvTranspose")
def _conv_transpose(call: Call) -> Tensor:
    """Each phase of the stride is a plain convolution, and their outputs are woven together."""
    if call.attribute("output_shape") or call.attribute("auto_pad", "NOTSET").startswith("SAME"):
        call.refuse("output_shape or auto_pad")
    program, groups, (batch, _, *sides) = call.program, call.attribute("group", 1), call[0].shape
    kernel, rank = np.array(call.setting(1, "weights"), np.float32), len(sides)
    program.multiply_adds += batch * math.prod(sides) * kernel.size
    strides, dilations = (call.attribute(name, [1] * rank) for name in ("strides", "dilations"))
    # Dilation and output_padding both amount to zeros in the kernel.
    reaches = (np.array(kernel.shape[2:]) - 1) * dilations + 1
    full = np.zeros((*kernel.shape[:2], *(reaches + call.attribute("output_padding", 0))))
    full[tuple(map(slice, [0] * full.ndim, [None, None, *reaches], [1, 1, *dilations]))] = kernel

    phases = _by_phase(full, groups, strides)
    taps = zip(sides, phases.shape[2:], strict=True)
    slides = [Slide(side, n, 1, 1, n - 1, n - 1, side + n - 1) for side, n in taps]
    y = _convolve(call, constant(phases), slides, groups)
    y = program.reshape(y, (batch, groups, *strides, kernel.shape[1], *y.shape[2:]))
    woven = [each for axis in range(rank) for each in (3 + rank + axis, 2 + axis)]
    lengths = [slide.count * stride for slide, stride in zip(slides, strides, strict=True)]
    y = y.transposed([0, *woven, 1, 2 + rank])
    y = _channels_first(program.reshape(y, (batch, *lengths, groups * kernel.shape[1])))

    pads = call.attribute("pads", [0] * 2 * rank)
    for axis, side in enumerate(sides):
        end = (side - 1) * strides[axis] + full.shape[2 + axis]
        y = y.sliced(2 + axis, pads[axis], end - pads[rank + axis])
    return _with_bias(call, y)


def _by_phase(kernel: NDArray[Any], groups: int, strides: Sequence[int]) -> NDArray[Any]:
    """From (groups * inputs, outputs, *sides) to (groups * phases * outputs, inputs, *taps)."""
    if 4 * math.prod([*kernel.shape[:2], *strides]) > MAX_RAM:
        raise CompileError(TOO_LARGE)
    inputs, outputs, sides = len(kernel) // groups, kernel.shape[1], np.array(kernel.shape[2:])
    kernel = np.pad(kernel, [(0, 0), (0, 0), *((0, spare) for spare in -sides % strides)])
    taps = np.array(kernel.shape[2:]) // strides
    kernel = kernel.reshape(groups, inputs, outputs, *np.column_stack([taps, strides]).ravel())
    tap_axes, phase_axes = (tuple(range(first, kernel.ndim, 2)) for first in (3, 4))
    kernel = np.flip(kernel, tap_axes).transpose(0, *phase_axes, 2, 1, *tap_axes)
    return kernel.reshape(-1, inputs, *taps)


def _convolve(call: Call, kernel: Tensor, slides: Sequence[Slide], groups: int) -> Tensor:
    program, x, rank, margins = call.program, call[0], len(slides), margins_of(slides)
    quantisation = quantisation_for(call, kernel, kernel.size // kernel.shape[0])
    order = x.order if x.shape[1] <= _FEW_CHANNELS else channels_last(x.rank)
    if quantisation or np.any(margins) or order[-1] != x.order[-1]:
        x = program.pad(x, margins, 0.0, order, quantisation)
    batch, places = x.shape[0], [slide.count for slide in slides]
    outputs, inputs = kernel.shape[0] // groups, kernel.shape[1]
    # Both become (N, *places, groups, outputs), and then the axes to sum: (*taps, inputs).
    axes, channel = windows(x, slides).axes, x.strides[1]
    kept = [axes[0], *axes[2:-rank], (groups, inputs * channel), (outputs, 0)]
    taps = x.viewed([*kept, *axes[-rank:], (inputs, channel)])
    weights = program.reshape(kernel.moved_last([1]), (groups, outputs, *kernel.shape[2:], inputs))
    y = variable((batch, *places, groups, outputs))
    program.write(y, sum_of_products(taps, weights, rank + 1))
    return _channels_first(program.reshape(y, (batch, *places, groups * outputs)))


def _channels_first(y: Tensor) -> Tensor:
    return y.moved_last(range(1, y.rank - 1))


def _with_bias(call: Call, y: Tensor) -> Tensor:
    if not call.has(2):
        return y
    return call.program.map("{0} + {1}", y, call[2].along(1, y.rank))
