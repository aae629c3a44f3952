"""Matrix products, and the sum of products that convolutions share: in floats or in integers."""

import numpy as np

from mien.edge.operators.call import Call, lowers
from mien.edge.steps import PRODUCT, Expression, Reduction, apply
from mien.edge.tensors import Quantisation, Tensor, constant, variable

_LARGEST_WEIGHT = 127
_MOST_INTEGER_TERMS = (2**31 - 1) // (255 * _LARGEST_WEIGHT)  # More could overflow 32 bits.
_SMALLEST_INTEGER_MATRIX = 4096  # weights; a smaller one saves little, and often holds coordinates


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
    if call.has(2):
        y = apply("{0} + {1}", y, scaled(call[2], "beta"))
    return call.program.compute(y)


def _matrix_product(call: Call, a: Tensor, b: Tensor) -> Tensor:
    """(..., M, K) by (..., K, N). A vector stands for one row of `a`, or one column of `b`."""
    if a.rank == 1:
        y = _matrix_product(call, a.with_axes(0, [1]), b)
        return y.without_axes([y.rank - min(b.rank, 2)])
    if b.rank == 1:
        return _matrix_product(call, a, b.with_axes(1, [1])).without_axes([a.rank - 1])
    depth = a.shape[-1]
    if b.size >= _SMALLEST_INTEGER_MATRIX and (quantisation := quantisation_for(call, b, depth)):
        a = call.program.write(variable(a.shape, quantisation=quantisation), a)
    y = variable((*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]))
    call.program.multiply_adds += y.size * depth
    rows = a.with_axes(a.rank - 1, [1]).broadcast((*y.shape, depth))
    columns = b.moved_last([b.rank - 2]).with_axes(b.rank - 2, [1])
    return call.program.write(y, sum_of_products(rows, columns, 1))


def quantisation_for(call: Call, weights: Tensor, terms: int) -> Quantisation | None:
    """How a layer's input is to be stored, if the layer can work in integers."""
    return call.quantisation if weights.is_constant and terms <= _MOST_INTEGER_TERMS else None


def sum_of_products(x: Tensor, weights: Tensor, reduced: int) -> Expression:
    """Over the last axes of both. If `x` is in bytes, so are the weights, scaled for each sum."""
    kept, extent, inputs = x.shape[:-reduced], x.shape[-reduced:], x.buffer.quantisation
    if inputs is None:
        return Reduction("sum", apply(PRODUCT, x, weights.broadcast(x.shape)), extent)
    axes = tuple(range(-reduced, 0))
    scales = np.abs(weights.array).max(axes, keepdims=True) / _LARGEST_WEIGHT
    integers = np.round(weights.array / np.where(scales > 0, scales, 1))
    term = apply(PRODUCT, x, constant(integers, np.int8).broadcast(x.shape))
    gain = scales.squeeze(axes) * inputs.scale
    shift = -gain * inputs.zero * integers.sum(axes, dtype=float)
    gains, shifts = (constant(each).broadcast(kept) for each in (gain, shift))
    return apply("{0} * {1} + {2}", Reduction("sum", term, extent), gains, shifts)
