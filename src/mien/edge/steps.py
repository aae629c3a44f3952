"""What a network is lowered to: steps, each of which writes one expression to one view.

Every tensor in a step has the output's axes. Inside a reduction it has the reduced ones after
those. So a convolution is a sum of products over a view of windows, and a pool is their maximum.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from mien.edge.tensors import Shape, Tensor

Expression: TypeAlias = "float | Tensor | Apply | Pick | Reduction"
Reducer: TypeAlias = Literal["sum", "max", "min"]

PRODUCT = "{0} * {1}"


@dataclass(frozen=True, eq=False)
class Apply:
    """A function of single elements. Its form is C over vectors, such as `vmax({0}, {1})`."""

    form: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Pick:
    """Elements of a view whose addresses are moved by constant tables, one for each axis."""

    source: Tensor
    shifts: tuple[Tensor, ...]


@dataclass(frozen=True, eq=False)
class Reduction:
    """A term, reduced over further axes.

    A `sparse` one is a product with a small constant matrix. It is unrolled, so that the C
    compiler can drop the matrix's zeros.
    """

    reducer: Reducer
    term: Expression
    extent: Shape
    sparse: bool = False

    @property
    def factors(self) -> tuple[Tensor, Tensor] | None:
        """The two tensors, if it is a plain sum of their products."""
        match self:
            case Reduction("sum", Apply(form, (Tensor() as a, Tensor() as b))) if form == PRODUCT:
                return a, b
        return None

    @property
    def matrix(self) -> Tensor:
        """A sparse one's."""
        return tensors_in(self.term, deep=False)[-1]

    @property
    def is_integer(self) -> bool:
        return self.factors is not None and self.factors[1].buffer.dtype.kind == "i"


@dataclass(frozen=True, eq=False)
class Step:
    output: Tensor
    value: Expression
    operators: tuple[str, ...]  # the ONNX operators that it stands for

    @property
    def inputs(self) -> list[Tensor]:
        return tensors_in(self.value)

    @property
    def reductions(self) -> list[Reduction]:
        """From the outermost in. Each lies inside the one before it."""
        return [part for part in parts(self.value) if isinstance(part, Reduction)]

    @property
    def matrices(self) -> list[Tensor]:
        return [each.matrix for each in self.reductions if each.sparse]

    def with_tensors(self, change: Callable[[Tensor], Tensor]) -> "Step":
        return Step(change(self.output), rewrite(self.value, change), self.operators)


def apply(form: str, *arguments: Expression) -> Apply:
    return Apply(form, arguments)


def parts(expression: Expression, deep: bool = True) -> Iterator[Expression]:
    """An expression and all that is in it, each once. If not `deep`, reductions stay closed."""
    seen, waiting = set(), [expression]
    while waiting:
        part = waiting.pop()
        if part not in seen:
            seen.add(part)
            yield part
            match part:
                case Apply(_, arguments):
                    waiting += reversed(arguments)
                case Pick(source, shifts):
                    waiting += [*shifts, source]
                case Reduction(_, term) if deep:
                    waiting.append(term)


def tensors_in(expression: Expression, deep: bool = True) -> list[Tensor]:
    return [part for part in parts(expression, deep) if isinstance(part, Tensor)]


def rewrite(
    expression: Expression,
    change: Callable[[Tensor], Tensor],
    substitutes: dict[Expression, Expression] | None = None,
) -> Expression:
    """With its tensors changed, but for the parts that have a substitute. Shared parts stay so."""
    done = dict(substitutes or {})

    def visit(part: Expression) -> Expression:
        if part not in done:
            match part:
                case Tensor():
                    done[part] = change(part)
                case Apply(form, arguments):
                    done[part] = Apply(form, tuple(map(visit, arguments)))
                case Pick(source, shifts):
                    done[part] = Pick(change(source), tuple(map(change, shifts)))
                case Reduction(_, term):
                    done[part] = replace(part, term=visit(term))
                case _:
                    return part
        return done[part]

    return visit(expression)
