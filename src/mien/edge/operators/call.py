"""One node as its operator's lowering sees it, and the table of those lowerings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mien.edge.program import Program
from mien.edge.tensors import Quantisation, Tensor, constant
from mien.errors import CompileError
from mien.models.graph import Node

# Integers and booleans that depend on the input are computed as floats, which is exact to 2**24.
Value: TypeAlias = Tensor | NDArray[Any]


@dataclass(frozen=True)
class Call:
    program: Program
    node: Node
    opset: int
    values: list[Value | None]
    is_integer: bool  # whether its result is
    quantisation: Quantisation | None  # of its first input, if it is to work in 8 bits

    def has(self, index: int) -> bool:
        return index < len(self.values) and self.values[index] is not None

    def __getitem__(self, index: int) -> Tensor:
        value = self.values[index]
        assert value is not None
        return value if isinstance(value, Tensor) else constant(value)

    @property
    def tensors(self) -> list[Tensor]:
        return [self[index] for index in range(len(self.values))]

    def attribute(self, name: str, default: Any = None) -> Any:
        value = self.node.attributes.get(name, default)
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def setting(self, index: int, name: str, default: Any = None) -> Any:
        """What old opsets give as an attribute, and new ones as an input, which must be fixed."""
        if not self.has(index):
            return self.attribute(name, default)
        value = self.values[index]
        if not isinstance(value, np.ndarray):
            self.refuse(f"{name} that the network computes as it runs")
        return value.tolist() if value.size else self.attribute(name, default)

    def axis(self, default: int) -> int:
        """Its `axis` attribute, counted from the front."""
        axis: int = self.attribute("axis", default)
        return axis + self[0].rank if axis < 0 else axis

    def refuse(self, what: str) -> NoReturn:
        raise CompileError(
            f"{self.node.op} with {what} is not supported (it makes {self.node.output!r}); "
            "export the network without it"
        )


Lowering: TypeAlias = Callable[[Call], Value]
OPERATORS: dict[str, Lowering] = {}


def lowers(*names: str) -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        OPERATORS.update(dict.fromkeys(names, lowering))
        return lowering

    return register
