"""A scheduled step as a C function."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from textwrap import indent
from typing import Any

import numpy as np

from mien.edge.formulas import Formula, linear, literal
from mien.edge.nests import Nest, without_repeats
from mien.edge.steps import Expression, Reduction, tensors_in
from mien.edge.streaming import Stream
from mien.edge.tensors import Tensor

_IDENTITIES = {"sum": -0.0, "max": -math.inf, "min": math.inf}  # The compiler can drop `-0 + x`.
_MOST_UNROLLED_TAPS = 7


def c_type(dtype: np.dtype[Any]) -> str:
    return "float" if dtype.kind == "f" else f"{dtype.name}_t"


@dataclass(frozen=True)
class Kernel:
    definition: str  # all that follows its name, so that like layers can share one function
    arguments: list[Tensor]


def kernel(nest: Nest, in_place: bool) -> Kernel:
    writer = _Writer(nest)
    passed = [each for each in writer.names if each not in nest.step.matrices]
    qualifier = "" if in_place else "restrict "
    parameters = [f"{writer.type_of(each)} *{qualifier}{writer.names[each]}" for each in passed]
    tables = [
        f"static const float {writer.names[each]}[] = "
        f"{{{', '.join(map(literal, without_repeats(nest.views[each]).array.flat))}}};"
        for each in nest.step.matrices
    ]
    body = indent("\n".join([*tables, *writer.body(in_place)]), "    ")
    joiner = ", " if len(parameters) <= 2 else ",\n        "
    return Kernel(f"({joiner.join(parameters)})\n{{\n{body}\n}}", [nest.views[x] for x in passed])


class _Writer:
    def __init__(self, nest: Nest) -> None:
        self.nest, self.reductions, self.stream = nest, nest.step.reductions, Stream.of(nest)
        self.names, self.pointers = {nest.step.output: "output"}, {nest.step.output: "y"}
        for number, each in enumerate(nest.step.inputs):
            name, letter = ("weights", "w") if each.is_constant else ("input", "x")
            self.names[each], self.pointers[each] = f"{name}{number}", f"{letter}{number}"
        self.sums = {
            each: f"{each.reducer}{level}{_indices(self._tile_of(each))}"
            for level, each in enumerate(self.reductions, 1)
        }

    def type_of(self, tensor: Tensor) -> str:
        return "const " * (tensor != self.nest.step.output) + c_type(tensor.buffer.dtype)

    def body(self, in_place: bool) -> list[str]:
        nest = self.nest
        formula = self._formula(1 if nest.is_horizontal else self._lanes_used)
        value, tile = formula.text(nest.step.value), self._tile_of(None)
        lines = self._reduced(1)
        if self.stream:
            lines.insert(0, self.stream.aimed(self._place(self.stream.weights, nest.at(0))))
        lines += self._aimed([nest.step.output, *tensors_in(nest.step.value, deep=False)])
        lines += [line for each in nest.turned for line in self._transposed(each)]
        if in_place and tile:  # Its vectors may overlap, so all are read before any is written.
            result = f"result{_indices(tile)}"
            lines.append(f"vec result{self._shape(tile)};")
            lines += self._over_tile(tile, [*formula.lines, f"{result} = {value};"])
            lines += self._over_tile(tile, [formula.store(result)])
        else:
            lines += self._over_tile(tile, [*formula.lines, formula.store(value)])
        return _nested([self._head("for", index) for index in self._outer_order()], lines)

    def _reduced(self, level: int) -> list[str]:
        """Fills the sums of this level, if there is one."""
        if level > len(self.reductions):
            return []
        nest, reduction = self.nest, self.reductions[level - 1]
        name, tile = self.sums[reduction], self._tile_of(reduction)
        identity = literal(_IDENTITIES[reduction.reducer])
        kind, start = (
            ("ivec", "(ivec){0}") if reduction.is_integer else ("vec", f"splat({identity})")
        )
        lines = [f"{kind} {reduction.reducer}{level}{self._shape(tile)};"]
        lines += self._over_tile(tile, [f"{name} = {start};"])
        if not nest.is_horizontal:
            heads = [self._head(self._unrolling(reduction, i), i) for i in nest.at(level)]
            return lines + _nested(heads, self._accumulated(level, self._lanes_used), braces=True)
        *outer, _ = nest.at(level)
        whole, rest = divmod(nest.loops[nest.vector].length, nest.lanes)
        counter, inner = f"i{nest.vector}", []
        if whole:
            head = f"ROLLED for (long {counter} = 0; {counter} < {whole}; {counter}++)"
            inner += _nested([head], self._accumulated(level, nest.lanes))
        if rest:
            last = [f"const long {counter} = {whole};", *self._accumulated(level, rest)]
            inner += _nested([], last, braces=True)
        across = f"{name} = {reduction.reducer}_of_lanes({name});"
        heads = [self._head("ROLLED for", index) for index in outer]
        return lines + _nested(heads, inner) + self._over_tile(tile, [across])

    def _accumulated(self, level: int, count: int) -> list[str]:
        """Takes one more term into each sum of the tile."""
        nest, reduction = self.nest, self.reductions[level - 1]
        formula, name = self._formula(count, reduction.is_integer), self.sums[reduction]
        term, tensors = formula.text(reduction.term), tensors_in(reduction.term, deep=False)
        if nest.is_horizontal and count < nest.lanes:
            term = f"first_lanes({term}, {count}, {literal(_IDENTITIES[reduction.reducer])})"
        if reduction.reducer == "sum":
            update = f"{name} += {term};"
        else:
            update = f"{name} = v{reduction.reducer}({term}, {name});"
        if reduction.sparse:
            update = f"if ({formula.element(reduction.matrix)} != 0) {update}"
        tile = self._over_tile(self._tile_of(reduction), [*formula.lines, update])
        fetches = [self.stream.fetch] if self.stream and self.stream.weights in tensors else []
        return [*self._reduced(level + 1), *self._aimed(tensors), *fetches, *tile]

    def _transposed(self, tensor: Tensor) -> list[str]:
        nest, pointer = self.nest, self.pointers[tensor]
        assert nest.turn is not None
        stride, columns = nest.views[tensor].strides[nest.vector], nest.loops[nest.turn].tile
        block = f"{pointer}_turned, {pointer}, {stride}, {self._lanes_used}, {columns}"
        return [f"vec {pointer}_turned[LANES];", f"load_transposed({block});"]

    def _formula(self, count: int, integers: bool = False) -> Formula:
        ready: dict[Expression, str] = {
            each: f"{self.pointers[each]}_turned[t{self.nest.turn}]" for each in self.nest.turned
        }
        for each, name in self.sums.items():
            ready[each] = f"to_float({name})" if each.is_integer else name
        return Formula(self.nest, self.pointers, ready, count, integers)

    def _aimed(self, tensors: list[Tensor]) -> list[str]:
        """Points at where each tensor's part of the tile starts."""
        loops = range(len(self.nest.loops))
        return [
            f"{self.type_of(each)} *{self.pointers[each]} = {self._place(each, loops)};"
            for each in tensors
        ]

    def _place(self, tensor: Tensor, loops: Iterable[int]) -> str:
        offset = linear([self._start(tensor, index) for index in loops])
        return f"{self.names[tensor]} + {offset}".removesuffix(" + 0")

    def _start(self, tensor: Tensor, index: int) -> tuple[str, int]:
        loop, stride = self.nest.loops[index], self.nest.views[tensor].strides[index]
        if loop.level == 0 and loop.trips == 1:
            return "", 0
        if index == self.nest.vector and tensor in self.nest.packed:
            return f"i{index}", stride
        if loop.level == 0 and loop.length % loop.tile:
            return f"MIN({loop.tile} * i{index}, {loop.length - loop.tile})", stride
        return f"i{index}", stride * loop.tile

    def _tile_of(self, reduction: Reduction | None) -> list[int]:
        """The loops that a tile spans, with the longer side first: the other stays in registers."""
        nest = self.nest
        spanned = [index for index in nest.at(0) if nest.registers_along(index) > 1]
        if reduction:
            views = [nest.views[each] for each in tensors_in(reduction)]
            varying = {nest.vector} | {i for i in spanned for view in views if view.strides[i]}
            spanned = [index for index in spanned if index in varying]
        across = math.prod(nest.loops[index].tile for index in spanned if index != nest.vector)
        wide = nest.registers_along(nest.vector) > across
        return sorted(spanned, key=lambda index: (index == nest.vector) != wide)

    def _over_tile(self, tile: list[int], lines: list[str]) -> list[str]:
        heads = " ".join(f"EACH(t{index}, {self.nest.registers_along(index)})" for index in tile)
        return _nested([heads] if heads else [], lines, braces=len(lines) > 1)

    def _shape(self, tile: list[int]) -> str:
        return "".join(f"[{self.nest.registers_along(index)}]" for index in tile)

    def _outer_order(self) -> list[int]:
        """In the output's order, but that the tiles which share large weights follow each other."""
        loops = [index for index in self.nest.at(0) if self.nest.loops[index].trips > 1]
        return sorted(loops, key=lambda index: bool(self.stream and index in self.stream.sharing))

    def _unrolling(self, reduction: Reduction, index: int) -> str:
        """Taps are unrolled where neighbouring outputs then share whole vectors that they load."""
        nest = self.nest
        inputs = [nest.views[each] for each in tensors_in(reduction) if not each.is_constant]
        short = nest.loops[index].length <= _MOST_UNROLLED_TAPS and index == len(nest.loops) - 1
        shared = short and all(view.strides[nest.vector] for view in inputs)
        return "UNROLLED for" if reduction.sparse or shared else "ROLLED for"

    def _head(self, keyword: str, index: int) -> str:
        return (
            f"{keyword} (long i{index} = 0; i{index} < {self.nest.loops[index].trips}; i{index}++)"
        )

    @property
    def _lanes_used(self) -> int:
        return min(self.nest.lanes, self.nest.loops[self.nest.vector].length)


def _indices(tile: list[int]) -> str:
    return "".join(f"[t{index}]" for index in tile)


def _nested(heads: list[str], lines: list[str], braces: bool = False) -> list[str]:
    """Lines inside loops, each of which is on a line of its own."""
    inside = [f"    {line}" for line in lines]
    if not heads:
        return ["{", *inside, "}"] if braces else lines
    if len(lines) == 1:
        return [*heads, *inside]
    return [*heads[:-1], f"{heads[-1]} {{", *inside, "}"]
