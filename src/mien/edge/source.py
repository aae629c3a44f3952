"""The C file, the header and, for a large network, the file of weights."""

import hashlib
import os
import re
import textwrap
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.edge import arena
from mien.edge.formulas import literal
from mien.edge.kernels import c_type, kernel
from mien.edge.model import Model
from mien.edge.program import MARGIN, Program
from mien.edge.schedule import schedule
from mien.edge.sizes import MAX_RAM, TOO_LARGE
from mien.edge.tensors import Tensor
from mien.errors import CompileError

SIGNATURE = "Made by mien compile"  # in each file, so that only such files are ever replaced
MOST_WEIGHTS_IN_TEXT = 256 * 1024  # bytes; as text, that is 1 MB and a second of compiling


@dataclass(frozen=True)
class Source:
    symbol: str  # what its C names start with
    code: str
    header: str
    weights: bytes | None  # the file that the code embeds, if it does
    arena_bytes: int


def library(name: str, **fields: object) -> str:
    """One of the files in `c/`, with a field's text in place of each `$field`."""
    text = (files("mien.edge") / "c" / name).read_text(encoding="ascii")
    return Template(text).substitute(fields)


def generate(model: Model, program: Program) -> Source:
    symbol = re.sub(r"\W+", "_", model.name, flags=re.ASCII).strip("_")
    symbol = symbol if symbol[:1].isalpha() else f"model_{symbol}"
    nests = [schedule(step, program.vectors) for step in program.steps]
    memory, weights = arena.plan(nests), _Weights()
    if memory.size + sum(x.buffer.bytes for x in program.outputs) > MAX_RAM:
        raise CompileError(TOO_LARGE)

    def address(view: Tensor) -> str:
        buffer = view.buffer
        if buffer.values is not None:
            start = weights.name_of(buffer.values)
        else:
            start = buffer.port or f"ARENA({c_type(buffer.dtype)}, {memory.offsets[buffer]})"
        return f"{start} + {view.offset}".removesuffix(" + 0")

    functions: dict[str, str] = {}
    calls = [f"(void){each.buffer.port};" for each in program.inputs if not _is_read(each, program)]
    for index, nest in enumerate(nests):
        made, step = kernel(nest, index in memory.in_place), nest.step
        name = functions.setdefault(
            made.definition, f"{step.operators[0].lower()}_{len(functions)}"
        )
        if step.operators != (MARGIN,):
            calls.append(f"/* {', '.join(step.operators)}: {_sides(step.output)} */")
        calls.append(f"{name}({', '.join(map(address, made.arguments))});")

    kernels = [f"KERNEL {name}{definition}" for definition, name in functions.items()]
    prototype, notice = _prototype(symbol, program), _notice(model)
    declarations, blob = weights.as_c(model.name, symbol, notice)
    sections = [
        notice,
        f"#define LANES {program.vectors.lanes} /* floats in a vector; tiles are sized for it */",
        *_libraries("\n".join(kernels)),
        declarations,
        _arena(memory.size),
        *kernels,
        "\n".join([prototype, "{", *(f"    {line}" for line in calls), "}"]),
    ]
    code = "\n\n".join(section.strip() for section in sections if section) + "\n"
    header = _header(model, program, symbol, memory.size)
    return Source(symbol, code, header, blob, memory.size)


def _sides(tensor: Tensor) -> str:
    """As they lie in memory."""
    return " x ".join(str(n) for n in tensor.transposed(tensor.order).shape if n > 1) or "1"


def _is_read(tensor: Tensor, program: Program) -> bool:
    return any(each.buffer is tensor.buffer for step in program.steps for each in step.inputs)


def _libraries(kernels: str) -> list[str]:
    """The vector helpers, and those of the other files whose functions the kernels call."""
    called = set(re.findall(r"(\w+)\(", kernels))
    optional = (library(name) for name in ("functions.h", "bytes.h"))
    needed = [text for text in optional if called & set(re.findall(r"INLINE \w+ (\w+)", text))]
    return [library("vectors.h"), *needed]


def _arena(size: int) -> str:
    if not size:
        return ""
    return (
        "/* Every value between the input and the output. Those that never meet share a place. */\n"
        f"static float arena[{size // 4}] ALIGNED;\n"
        "#define ARENA(type, bytes) ((type *)(arena + (bytes) / 4))"
    )


class _Weights:
    """The constants that kernels are given, each stored once."""

    def __init__(self) -> None:
        self._arrays: dict[tuple[str, bytes], tuple[str, NDArray[Any]]] = {}

    def name_of(self, values: NDArray[Any]) -> str:
        key = values.dtype.name, hashlib.sha256(values.data).digest()
        return self._arrays.setdefault(key, (f"weights_{len(self._arrays)}", values))[0]

    @property
    def size(self) -> int:
        return sum(arena.aligned(values.nbytes) for _, values in self._arrays.values())

    def as_c(self, name: str, symbol: str, notice: str) -> tuple[str, bytes | None]:
        if self.size <= MOST_WEIGHTS_IN_TEXT:
            return "\n".join(_array(*each) for each in self._arrays.values()), None
        blob, lines = bytearray(notice.encode()), []
        for array, values in self._arrays.values():
            blob += bytes(-len(blob) % arena.ALIGNMENT)
            pointer = f"(const {c_type(values.dtype)} *)({symbol}_weights + {len(blob)})"
            lines.append(f"#define {array} ({pointer})")
            blob += values.astype(values.dtype.newbyteorder("<"), copy=False).data
        # In octal, a byte is only ever a byte: to C first, and then to the assembler.
        file = os.fsencode(f"{name}.weights")
        escaped = re.sub(rb"[^\w .-]", lambda found: b"\\\\%03o" % found[0][0], file).decode()
        digest = hashlib.sha256(blob).hexdigest()
        embedding = library("embedding.h", symbol=f"{symbol}_weights", file=escaped, digest=digest)
        return "\n".join([embedding, *lines]), bytes(blob)


def _array(name: str, values: NDArray[Any]) -> str:
    words = list(map(literal if values.dtype == np.float32 else str, values.tolist()))
    rows = ",\n    ".join(", ".join(words[at : at + 6]) for at in range(0, len(words), 6))
    body = f"\n    {rows}\n" if len(words) > 3 else rows
    return f"static const {c_type(values.dtype)} {name}[{len(words)}] ALIGNED = {{{body}}};"


def _prototype(symbol: str, program: Program) -> str:
    inputs = [f"const float *{each.buffer.port}" for each in program.inputs]
    outputs = [f"float *{each.buffer.port}" for each in program.outputs]
    return f"void {symbol}_run({', '.join(inputs + outputs)})"


def _header(model: Model, program: Program, symbol: str, arena_bytes: int) -> str:
    names, prefix = [*model.inputs, *model.graph.outputs], symbol.upper()
    sizes = [
        f"#define {prefix}_{str(each.buffer.port).upper()}_SIZE {each.size} "
        f"/* {_harmless(name)}: {' x '.join(map(str, each.shape)) or 'a scalar'} */"
        for name, each in zip(names, program.inputs + program.outputs, strict=True)
    ]
    return library(
        "header.h",
        notice=_notice(model),
        prefix=prefix,
        sizes="\n".join(sizes),
        arena=arena_bytes,
        prototype=_prototype(symbol, program),
    )


def _notice(model: Model) -> str:
    terms = model.licences or ("the model states none; its terms hold for these files too",)
    paragraphs = [f"{SIGNATURE} from the model {model.name}.", *(f"Licence: {t}" for t in terms)]
    lines = [line for each in paragraphs for line in textwrap.wrap(_harmless(each), 96)]
    return "/* " + "\n * ".join(lines) + "\n */"


def _harmless(text: str) -> str:
    """Text that cannot end a comment or a line, not even as a trigraph."""
    return re.sub(r"[^ -~]|[*?\\]", "_", " ".join(text.split()))
