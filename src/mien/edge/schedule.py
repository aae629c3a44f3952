"""Choosing how each step fills the vector registers, and storing its weights to match."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from mien.edge.nests import Nest, without_repeats
from mien.edge.steps import Apply, Step, parts, tensors_in
from mien.edge.targets import Vectors
from mien.edge.tensors import Tensor, constant

# A rough model of a core, in cycles. It only has to rank tiles.
_PER_OPERATION = _PER_LOAD = 0.5
_LATENCY = 4.5  # of adding to a sum, with the loop's own branch
_PER_CACHE_LINE = 2.5  # of weights, which come from the second cache or beyond
_ACROSS_LANES = 10  # to combine the lanes of one sum
_CACHE_WAY_BYTES, _CACHE_WAYS = 4096, 8  # Addresses that far apart compete for so many places.
_MOST_VECTORS = 8  # along the lanes' axis of a tile
_MOST_ROWS = 4  # that are read side by side, each in a stream of its own


def schedule(step: Step, vectors: Vectors) -> Nest:
    nest = replace(Nest.of(step), lanes=vectors.lanes)
    choices = [_with_lanes_along(nest, index) for index in _lane_axes(nest)]
    least = min(map(_cycles, choices))
    tilings = (
        tiled
        for choice in choices
        if _cycles(choice) <= 2 * least
        for tiled in _tilings(choice, vectors)
    )
    return _packed(min(tilings, key=_cycles))


def _lane_axes(nest: Nest) -> list[int]:
    match nest.step.reductions:
        case [only] if not only.is_integer and nest.lanes > 1:
            return [*reversed(nest.at(0)), *nest.at(1)[-1:]]
    return [index for index in reversed(nest.at(0)) if index not in _matrix_axes(nest)]


def _matrix_axes(nest: Nest) -> list[int]:
    """The loops over the rows of sparse matrices, which must be unrolled."""
    return [
        i for i in nest.at(0) if any(nest.views[each].strides[i] for each in nest.step.matrices)
    ]


def _with_lanes_along(nest: Nest, index: int) -> Nest:
    tiles = {each: nest.loops[each].length for each in _matrix_axes(nest)}
    tiles[index] = min(nest.lanes, nest.loops[index].length)
    return replace(nest, vector=index).tiled(tiles)


def _tilings(nest: Nest, vectors: Vectors) -> Iterator[Nest]:
    yield nest
    if not nest.step.reductions:
        yield from _elementwise_tilings(nest)
    elif not nest.step.matrices:
        yield from _register_tilings(nest, vectors)


def _elementwise_tilings(nest: Nest) -> Iterator[Nest]:
    length = nest.loops[nest.vector].length
    if length % nest.lanes and length <= _MOST_VECTORS * nest.lanes:
        yield nest.tiled({nest.vector: length})  # With no second trip, it can work in place.
    for index, loop in enumerate(nest.loops):
        if nest.lanes > 1 and (turning := replace(nest, turn=index)).turned:
            yield turning.tiled({index: min(nest.lanes, loop.length)})


def _register_tilings(nest: Nest, vectors: Vectors) -> Iterator[Nest]:
    """Every tile whose sums fit in the registers."""
    length = nest.loops[nest.vector].length
    innermost = nest.step.reductions[-1]
    registers = vectors.integer_registers if innermost.is_integer else vectors.registers
    others = [index for index in nest.at(0) if index != nest.vector]
    if reuses := _reuses_factors(nest):
        others = others[-2:]
    else:  # Its loads, which neighbours share, need registers too.
        others, registers = others[-1:], registers // 4
    widths = 1 if nest.is_horizontal else min(math.ceil(length / nest.lanes), _MOST_VECTORS)
    longest = _MOST_ROWS if nest.is_horizontal else registers
    sides = [_even_tiles(nest.loops[index].length, longest) for index in others]
    for width, *tiles in product(range(1, widths + 1), *sides):
        if (sums := width * math.prod(tiles)) <= registers:
            chosen = dict(zip(others, tiles, strict=True))
            tiled = nest.tiled(chosen | {nest.vector: min(width * nest.lanes, length)})
            # A tile's shorter side stays in registers. LLVM fetches a broadcast one turn early.
            held = min(sums // width, width + 1)
            if not reuses or sums + held < registers:
                yield tiled


def _even_tiles(length: int, most: int) -> list[int]:
    """The smallest tile for each number of trips."""
    return sorted({math.ceil(length / math.ceil(length / tile)) for tile in range(1, most + 1)})


def _reuses_factors(nest: Nest) -> bool:
    """Whether it is like a matrix product, where each load serves a row or column of the tile."""
    factors = nest.step.reductions[-1].factors
    if not factors:
        return False
    first, second = (nest.views[each].strides for each in factors)
    return any(second[index] and not first[index] for index in nest.at(0))


def _loads(nest: Nest, tensor: Tensor) -> int:
    """How many different vectors a tile takes from a tensor."""
    strides = nest.views[tensor].strides
    return math.prod(nest.registers_along(index) for index in nest.at(0) if strides[index])


def _cycles(nest: Nest) -> float:
    sums = math.prod(map(nest.registers_along, nest.at(0)))
    trips, total = 1, 0.0
    for level, term in enumerate(nest.terms):
        trips *= math.prod(nest.loops[index].trips for index in nest.at(level))
        tensors = tensors_in(term, deep=False) + [nest.step.output] * (level == 0)
        moving = sum(_loads(nest, each) * _load_cycles(nest, each, level) for each in tensors)
        operations = sum(isinstance(part, Apply) for part in parts(term, deep=False))
        working = sums * max(operations, 1) * _PER_OPERATION
        if level == 0:
            total += trips * (moving + working + 2 + nest.is_horizontal * sums * _ACROSS_LANES)
        else:
            lines = sum(_loads(nest, x) for x in tensors if x.is_constant) * nest.lanes / 16
            total += trips * (max(moving, working, lines * _PER_CACHE_LINE, _LATENCY) + moving / 4)
    return total


def _load_cycles(nest: Nest, tensor: Tensor, level: int) -> float:
    view = nest.views[tensor]
    stride, count = view.strides[nest.vector], min(nest.lanes, nest.loops[nest.vector].length)
    if stride and view.buffer.dtype == np.int32:
        return 2 * count
    if level and tensor.is_constant:
        return _PER_LOAD
    if tensor in nest.turned:
        return nest.lanes * math.log2(2 * nest.lanes) * _PER_OPERATION / _loads(nest, tensor)
    if stride not in (0, 1):
        return count
    crowd = math.prod(
        nest.loops[index].tile / (_CACHE_WAY_BYTES // math.gcd(4 * step, _CACHE_WAY_BYTES))
        for index, step in enumerate(view.strides)
        if step and index != nest.vector and 4 * step % 1024 == 0
    )
    return (
        _PER_LOAD * (2 if stride and count < nest.lanes else 1) * (4 if crowd >= _CACHE_WAYS else 1)
    )


def _packed(nest: Nest) -> Nest:
    """Stores the weights of each tile in one run, in the order in which its loops read them."""
    if nest.is_horizontal:
        return nest
    loop, views = nest.loops[nest.vector], dict(nest.views)
    starts = np.minimum(np.arange(loop.trips) * loop.tile, loop.length - loop.tile)
    shifts = np.arange(nest.registers_along(nest.vector)) * nest.lanes
    within = shifts.clip(max=max(loop.tile - nest.lanes, 0))[:, None] + np.arange(nest.lanes)
    indices = (starts[:, None] + within.ravel()).clip(max=loop.length - 1)
    weights = frozenset(
        each
        for term in nest.terms[1:]
        for each in tensors_in(term)
        if each.is_constant and each.buffer.dtype != np.int32 and views[each].strides[nest.vector]
    )
    for each in weights:
        tiles = without_repeats(views[each]).array.take(indices, nest.vector)
        views[each] = constant(np.moveaxis(tiles, nest.vector + 1, -1), each.buffer.dtype)
    return replace(nest, views=views, packed=weights)
