"""Convolutions and matrix products: sums of products, in floats or in integers."""

from collections.abc import Sequence

import numpy as np

from mien.edge.operators import winograd
from mien.edge.operators.call import Call, lowers
from mien.edge.operators.windows import Slide, channels_last, margins_of, windows
from mien.edge.quantising import MOST_INTEGER_TERMS, quantised
from mien.edge.steps import PRODUCT, Expression, Reduction, apply
from mien.edge.tensors import Quantisation, Tensor, constant, variable

_FEW_CHANNELS = 4  # Up to this, an input may stay in planes, as turning it would cost more.
_SMALLEST_INTEGER_MATRIX = 4096  # weights; a smaller one saves little, and often holds coordinates


@lowers("Conv")
def _conv(call: Call) -> Tensor:
    x, kernel, groups = call[0], call[1], call.attribute("group", 1)
    slides = Slide.along_each_axis(call, kernel.shape[2:])
    call.program.multiply_adds += x.shape[0] * kernel.size * int(np.prod([s.count for s in slides]))
    if groups == 1 and not call.statistics and (side := winograd.tile_side(call, slides)):
        return _with_bias(call, winograd.convolve(call.program, x, kernel.array, slides, side))
    return _with_bias(call, _convolve(call, x, kernel, slides, groups))


@lowers("ConvTranspose")
def _conv_transpose(call: Call) -> Tensor:
    """Each phase of the stride is a plain convolution with some of the taps."""
    if call.attribute("output_shape") or call.attribute("auto_pad", "NOTSET").startswith("SAME"):
        call.refuse("output_shape or auto_pad")
    program, x, groups = call.program, call[0], call.attribute("group", 1)
    kernel, rank = np.array(call.setting(1, "weights"), np.float32), x.rank - 2
    program.multiply_adds += x.size // x.shape[1] * kernel.size
    strides, dilations = (call.attribute(name, [1] * rank) for name in ("strides", "dilations"))
    pads, extra = (
        call.attribute("pads", [0] * 2 * rank),
        call.attribute("output_padding", [0] * rank),
    )
    reaches = (np.array(kernel.shape[2:]) - 1) * dilations + 1
    taps = -(-(reaches + extra) // strides)
    spread = np.zeros((*kernel.shape[:2], *(taps * strides)), np.float32)
    spread[(..., *map(slice, [0] * rank, reaches, dilations))] = kernel
    # To (groups, *phases, outputs, inputs, *taps), with the taps in reverse
    spread = spread.reshape(groups, -1, kernel.shape[1], *np.ravel([taps, strides], "F"))
    spread = spread.transpose(0, *range(4, spread.ndim, 2), 2, 1, *range(3, spread.ndim, 2))
    spread = np.flip(spread, tuple(range(-rank, 0))).reshape(-1, x.shape[1] // groups, *taps)
    sizes = zip(x.shape[2:], taps.tolist(), strict=True)
    slides = [Slide(n, k, 1, 1, k - 1, k - 1, n + k - 1) for n, k in sizes]
    y = _convolve(call, x, constant(spread), slides, groups)
    y = program.reshape(y, (x.shape[0], groups, *strides, kernel.shape[1], *y.shape[2:]))
    woven = [each for axis in range(rank) for each in (3 + rank + axis, 2 + axis)]
    lengths = [slide.count * stride for slide, stride in zip(slides, strides, strict=True)]
    y = y.transposed([0, *woven, 1, 2 + rank])
    y = program.reshape(y, (x.shape[0], *lengths, groups * kernel.shape[1]))
    y = y.transposed([0, rank + 1, *range(1, rank + 1)])
    for axis, length in enumerate((np.array(x.shape[2:]) - 1) * strides + reaches + extra):
        y = y.sliced(2 + axis, pads[axis], length - pads[rank + axis])
    return _with_bias(call, y)


def _convolve(
    call: Call, x: Tensor, kernel: Tensor, slides: Sequence[Slide], groups: int
) -> Tensor:
    program, rank, margins = call.program, len(slides), margins_of(slides)
    quantisation = _quantisation(call, kernel, kernel.size // kernel.shape[0])
    order = x.order if x.shape[1] <= _FEW_CHANNELS else channels_last(x.rank)
    if quantisation or np.any(margins) or order[-1] != x.order[-1] and x.strides[1] != 1:
        x = program.pad(x, margins, 0.0, order, quantisation)
    batch, places = x.shape[0], [slide.count for slide in slides]
    outputs, inputs = kernel.shape[0] // groups, kernel.shape[1]
    # Both become (N, *places, groups, outputs | *taps, inputs).
    taps = windows(x, slides)
    group_axis, input_axis = (groups, x.strides[1] * inputs), (inputs, x.strides[1])
    axes = taps.axes
    taps = taps.viewed(
        [axes[0], *axes[2:-rank], group_axis, (outputs, 0), *axes[-rank:], input_axis]
    )
    weights = program.reshape(kernel.moved_last([1]), (groups, outputs, *kernel.shape[2:], inputs))
    y = variable((batch, *places, groups, outputs))
    program.write(y, _sum_of_products(call, taps, weights, rank + 1))
    return program.reshape(y, (batch, *places, groups * outputs)).transposed(
        [0, rank + 1, *range(1, rank + 1)]
    )


@lowers("MatMul")
def _matmul(call: Call) -> Tensor:
    return _matrix_product(call, *call.tensors)


@lowers("Gemm")
def _gemm(call: Call) -> Tensor:
    a, b = (
        each.moved_last([each.rank - 2]) if call.attribute(name) else each
        for each, name in ((call[0], "transA"), (call[1], "transB"))
    )

    def scaled(value: Expression, name: str) -> Expression:
        gain = float(call.attribute(name, 1))
        return value if gain == 1 else apply(PRODUCT, value, gain)

    y = scaled(_matrix_product(call, a, b), "alpha")
    return call.program.compute(
        apply("{0} + {1}", y, scaled(call[2], "beta")) if call.has(2) else y
    )


def _matrix_product(call: Call, a: Tensor, b: Tensor) -> Tensor:
    """(..., M, K) by (..., K, N). A vector stands for one row of `a`, or one column of `b`."""
    if a.rank == 1:
        y = _matrix_product(call, a.with_axes(0, [1]), b)
        return y.without_axes([y.rank - min(b.rank, 2)])
    if b.rank == 1:
        return _matrix_product(call, a, b.with_axes(1, [1])).without_axes([a.rank - 1])
    depth = a.shape[-1]
    if b.size >= _SMALLEST_INTEGER_MATRIX and (quantisation := _quantisation(call, b, depth)):
        a = call.program.write(variable(a.shape, quantisation=quantisation), a)
    y = variable((*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]))
    call.program.multiply_adds += y.size * depth
    rows = a.with_axes(a.rank - 1, [1]).broadcast((*y.shape, depth))
    columns = b.moved_last([b.rank - 2]).with_axes(b.rank - 2, [1])
    return call.program.write(y, _sum_of_products(call, rows, columns, 1))


def _sum_of_products(call: Call, x: Tensor, weights: Tensor, reduced: int) -> Expression:
    """Over the last axes of both. The weights broadcast."""
    extent = x.shape[-reduced:]
    if not (call.statistics and x.buffer.quantisation):
        return Reduction("sum", apply(PRODUCT, x, weights.broadcast(x.shape)), extent)
    integers, gain, shift = quantised(weights.array, reduced, x.buffer.quantisation)
    total = Reduction(
        "sum", apply(PRODUCT, x, constant(integers, np.int8).broadcast(x.shape)), extent
    )
    terms = (constant(each).broadcast(x.shape[:-reduced]) for each in (gain, shift))
    return apply("{0} * {1} + {2}", total, *terms)


def _quantisation(call: Call, weights: Tensor, terms: int) -> Quantisation | None:
    if call.statistics and weights.is_constant and terms <= MOST_INTEGER_TERMS:
        return call.statistics.quantisation
    return None


def _with_bias(call: Call, y: Tensor) -> Tensor:
    if not call.has(2):
        return y
    return call.program.map("{0} + {1}", y, call[2].with_axes(1, [1] * (y.rank - 2)))
