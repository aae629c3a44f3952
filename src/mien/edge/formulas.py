"""The C for one element of a tile: addresses, loads, stores and the arithmetic between them."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from mien.edge.nests import Nest
from mien.edge.steps import Apply, Expression, Pick, parts
from mien.edge.tensors import Tensor

_LONGEST_INLINE = 64  # characters of a part that needs no name of its own


def literal(value: float) -> str:
    """The shortest C that gives this float32."""
    with np.errstate(over="ignore"):
        rounded = np.float32(value)
    if math.isfinite(rounded):
        return f"{rounded!s}f"
    if math.isnan(rounded):
        return '__builtin_nanf("")'
    return "__builtin_inff()" if rounded > 0 else "-__builtin_inff()"


def linear(terms: list[tuple[str, int]]) -> str:
    """A sum of variables times factors, such as `96 * i0 + i1`."""
    words = [name if times == 1 else f"{times} * {name}" for name, times in terms if times]
    return " + ".join(words).replace("+ -", "- ") or "0"


@dataclass
class Formula:
    """Writes expressions for the vector `t0, t1, ...` of a tile, using `count` of its lanes."""

    nest: Nest
    pointers: dict[Tensor, str]  # to the start of the tile
    ready: dict[Expression, str]  # what is in registers already: sums and transposed blocks
    count: int
    integers: bool = False
    lines: list[str] = field(default_factory=list)  # declarations of the parts that have names

    def text(self, expression: Expression) -> str:
        uses: Counter[Expression] = Counter()
        for part in parts(expression, deep=False):
            if isinstance(part, Apply):
                uses.update(part.arguments[int(n)] for n in re.findall(r"{(\d)}", part.form))
        names: dict[Expression, str] = {}

        def visit(part: Expression) -> str:
            if part in names:
                return names[part]
            text = (
                _filled(part.form, list(map(visit, part.arguments)))
                if isinstance(part, Apply)
                else self._leaf(part)
            )
            if part is not expression and (uses[part] > 1 or len(text) > _LONGEST_INLINE):
                names[part] = f"v{len(self.lines)}"
                self.lines.append(f"const {'i' * self.integers}vec {names[part]} = {text};")
            return names.get(part, text)

        return visit(expression)

    def store(self, value: str) -> str:
        output = self.nest.step.output
        address, stride = self._address(output), self._stride(output)
        if quantisation := output.buffer.quantisation:
            levels = f"({value}) * {literal(1 / quantisation.scale)} + {literal(quantisation.zero)}"
            return f"store_bytes({address}, {stride}, {self.count}, {levels});"
        if self._is_full(stride):
            return f"store({address}, {value});"
        return f"scatter({address}, {stride}, {self.count}, {value});"

    def element(self, tensor: Tensor) -> str:
        return f"{self.pointers[tensor]}[{self._offset(tensor)}]"

    def _leaf(self, part: Expression) -> str:
        if part in self.ready:
            return self.ready[part]
        match part:
            case Tensor():
                return self._load(part, self._address(part))
            case Pick(source, shifts):
                varying = [each for each in shifts if self._stride(each)]
                fixed = [self.element(each) for each in shifts if each not in varying]
                address = " + ".join([self._address(source), *fixed])
                if not varying:
                    return self._load(source, address, picked=True)
                table = f"{self._address(varying[0])}, {self._stride(varying[0])}"
                return f"pick({address}, {table}, {self.count})"
        assert isinstance(part, float)
        return f"splat({literal(part)})"

    def _load(self, tensor: Tensor, address: str, picked: bool = False) -> str:
        stride = self._stride(tensor)
        count = self.nest.lanes if tensor in self.nest.packed else self.count
        if tensor.buffer.dtype == np.int8:
            return f"load_weights({address}, {stride}, {count})"
        if quantisation := tensor.buffer.quantisation:
            levels = f"load_bytes({address}, {stride}, {count})"
            scale = literal(quantisation.scale)
            return (
                levels if self.integers else f"to_float({levels} - {quantisation.zero}) * {scale}"
            )
        if stride == 0:
            return f"splat(*({address}))" if picked else f"splat({self.element(tensor)})"
        if self._is_full(stride) or tensor in self.nest.packed:
            return f"load({address})"
        return f"gather({address}, {stride}, {count})"

    def _is_full(self, stride: int) -> bool:
        return self.nest.lanes == 1 or (stride == 1 and self.count == self.nest.lanes)

    def _stride(self, tensor: Tensor) -> int:
        """From one lane to the next."""
        return (
            1 if tensor in self.nest.packed else self.nest.views[tensor].strides[self.nest.vector]
        )

    def _address(self, tensor: Tensor) -> str:
        return f"{self.pointers[tensor]} + {self._offset(tensor)}".removesuffix(" + 0")

    def _offset(self, tensor: Tensor) -> str:
        nest, terms = self.nest, []
        for index in nest.at(0):
            name, stride = f"t{index}", nest.views[tensor].strides[index]
            tile, lanes = nest.loops[index].tile, nest.lanes
            if nest.registers_along(index) == 1:
                continue
            if index != nest.vector:
                terms.append((name, stride))
            elif tensor in nest.packed or tile % lanes == 0:
                terms.append((name, lanes * self._stride(tensor)))
            else:
                terms.append((f"MIN({lanes} * {name}, {tile - lanes})", stride))
        return linear(terms)


def _filled(form: str, arguments: list[str]) -> str:
    """A form with its arguments, in brackets where they need them."""

    def argument(found: re.Match[str]) -> str:
        text, before, after = arguments[int(found[1])], form[: found.start()], form[found.end() :]
        alone = before.endswith(("(", ", ")) and after.startswith((")", ","))
        outside = text
        while outside != (shorter := re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", outside)):
            outside = shorter
        return text if alone or outside.isidentifier() else f"({text})"

    return re.sub(r"{(\d)}", argument, form)
