"""The program around a network: its command line, and how a picture reaches the input."""

import re
import subprocess
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np

from mien.edge.model import Model
from mien.edge.program import Program
from mien.edge.source import SIGNATURE, Source, library
from mien.edge.tensors import Tensor
from mien.edge.toolchain import Toolchain
from mien.errors import CompileError
from mien.geometry import Floats


def build(model: Model, program: Program, source: Source, tools: Toolchain, folder: Path) -> Path:
    """Builds the executable in a scratch folder."""
    if source.weights:
        (folder / f"{model.name}.weights").write_bytes(source.weights)
    licence = re.sub(r"[^\w .,:;()/-]", "_", "; ".join(model.licences), flags=re.ASCII)
    arguments = [*_pointers("inputs", program.inputs), *_pointers("outputs", program.outputs)]
    ports = library(
        "ports.c",
        inputs=sum(each.size for each in program.inputs),
        outputs=sum(each.size for each in program.outputs),
        symbol=source.symbol,
        arguments=", ".join(arguments),
    )
    sections = [
        source.header,
        *map(library, ("system.h", tools.system, "streams.c")),
        ports,
        _picture_reader(model, program),
        library(
            "command.c",
            signature=SIGNATURE,
            licence=licence or "that of the model",
            inputs=sum(each.size for each in program.inputs),
            level=model.brightest / 255,
        ),
    ]
    return tools.build(folder, source.code, "\n".join(sections))


def _picture_reader(model: Model, program: Program) -> str:
    if not model.card or program.outputs[0].size != model.card.shape.size:
        return ""
    _, channels, height, width = program.inputs[0].shape
    points = len(model.card.layout)
    return library("picture.c", points=points, channels=channels, height=height, width=width)


def run_raw(executable: Path, samples: Sequence[Sequence[Floats]]) -> Floats:
    """All outputs in one row (N, floats) for each sample of the inputs."""
    data = b"".join(np.asarray(each, "<f4").tobytes() for sample in samples for each in sample)
    done = subprocess.run([executable, "--raw"], input=data, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()[:600] or f"status {done.returncode}"
        raise CompileError(f"the compiled network did not run ({cause})")
    return np.frombuffer(done.stdout, "<f4").reshape(len(samples), -1)


def _pointers(array: str, ports: Sequence[Tensor]) -> list[str]:
    return [f"{array} + {start}" for start in accumulate([0, *(x.size for x in ports)])][:-1]
