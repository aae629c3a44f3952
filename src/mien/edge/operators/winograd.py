"""3x3 convolutions by Winograd's minimal filtering, with up to four times fewer multiplications.

A tile of outputs is `after @ ((kernel transform) * (before @ inputs @ before.T)) @ after.T`.
Summed over channels, the product in the middle is one matrix product for each place in a tile.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from mien.edge.operators.call import Call
from mien.edge.operators.windows import Slide, channels_last, margins_of, windows
from mien.edge.program import Program
from mien.edge.steps import PRODUCT, Reduction, apply
from mien.edge.tensors import Tensor, constant, variable

# Where the polynomials are evaluated, besides at infinity. Small ones keep rounding errors small.
_POINTS = {2: (0, 1, -1), 3: (0, 1, -1, 2), 4: (0, 1, -1, 2, -2)}
# Costs in multiply-adds, chosen by timing whole networks with AVX2 and AVX-512
_PER_TRANSFORMED_VALUE = 22
_PER_WEIGHT = 8


def tile_side(call: Call, slides: Sequence[Slide]) -> int | None:
    """The outputs along a side of the fastest tile, or None if the plain way is faster."""
    x, kernel = call[0], call[1]
    plain = len(slides) == 2 and all((s.taps, s.stride, s.dilation) == (3, 1, 1) for s in slides)
    # On a small device, flash for the larger weights and RAM for the tiles are worth more.
    if not (plain and kernel.is_constant and call.program.vectors.lanes > 1):
        return None
    outputs, inputs = kernel.shape[:2]
    if min(inputs, outputs) < call.program.vectors.lanes:
        return None

    def cost(side: int | None) -> float:
        tiles = x.shape[0] * math.prod(math.ceil(slide.count / (side or 1)) for slide in slides)
        if side is None:
            return 9 * inputs * outputs * (tiles + _PER_WEIGHT)
        products = inputs * outputs * (tiles + _PER_WEIGHT)
        return (side + 2) ** 2 * (products + tiles * (inputs + outputs) * _PER_TRANSFORMED_VALUE)

    return min([None, *_POINTS], key=cost)


def convolve(
    program: Program, x: Tensor, kernel: NDArray[Any], slides: Sequence[Slide], side: int
) -> Tensor:
    before, spread, after = _matrices(side)
    tiles = [
        replace(s, taps=side + 2, stride=side, count=math.ceil(s.count / side)) for s in slides
    ]
    x = program.pad(x, margins_of(tiles), 0.0, channels_last(4))
    patches = windows(x, tiles).transposed([0, 2, 3, 1, 4, 5])  # (N, Y, X, C, 6, 6)
    program.operator = "WinogradIn"
    inputs = _transformed(program, patches, before, [4, 5, 0, 1, 2, 3])

    program.operator, outputs = "Conv", len(kernel)
    weights = np.einsum("ai,bj,ocij->oabc", spread, spread, kernel, optimize=True)
    shape = (*inputs.shape[:3], outputs, side + 2, side + 2)
    rows = inputs.moved_last([3]).with_axes(3, [outputs])
    term = apply(PRODUCT, rows, constant(weights).broadcast(rows.shape))
    products = variable(shape, [4, 5, 0, 1, 2, 3])
    program.write(products, Reduction("sum", term, rows.shape[-1:]))

    program.operator, woven = "WinogradOut", [0, 1, 4, 2, 5, 3]
    y = _transformed(program, products, after, woven).transposed(woven)
    y = program.reshape(y, (shape[0], shape[1] * side, shape[2] * side, outputs))
    return y.transposed([0, 3, 1, 2]).sliced(2, 0, slides[0].count).sliced(3, 0, slides[1].count)


def _transformed(program: Program, x: Tensor, matrix: NDArray[Any], order: list[int]) -> Tensor:
    """`matrix @ x @ matrix.T` over the last two axes."""
    rows, columns = matrix.shape
    y = variable((*x.shape[:-2], rows, rows), order)
    table, patches = constant(matrix), x.with_axes(x.rank - 2, [rows, rows])
    right = table.with_axes(1, [1]).broadcast(patches.shape)
    inner = Reduction("sum", apply(PRODUCT, patches, right), (columns,), sparse=True)
    left = table.with_axes(1, [1]).broadcast(patches.shape[:-1])
    return program.write(y, Reduction("sum", apply(PRODUCT, inner, left), (columns,), sparse=True))


def _matrices(side: int) -> tuple[NDArray[Any], ...]:
    """The transforms of inputs, kernels and products, by Lagrange's interpolation."""
    points = np.array(_POINTS[side], float)
    others = [np.delete(points, index) for index in range(len(points))]
    before = [[*polynomial.polyfromroots(roots), 0] for roots in others]
    before.append(list(polynomial.polyfromroots(points)))
    gains = np.prod(points[:, None] - others, axis=1, keepdims=True)
    spread = np.vstack([polynomial.polyvander(points, 2) / gains, np.eye(3)[-1]])
    after = np.vstack([polynomial.polyvander(points, side - 1), np.eye(side)[-1]]).T
    return np.array(before), spread, after
