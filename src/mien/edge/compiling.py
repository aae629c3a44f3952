"""The whole job: open, lower, write C, build, check, and only then touch the user's folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mien.edge.calibration import calibrate, samples_from
from mien.edge.checking import Reference, check, noise
from mien.edge.executable import build, run_raw
from mien.edge.folder import Files
from mien.edge.footprint import footprint
from mien.edge.lowering import lower, refuse_unsupported
from mien.edge.model import open_model
from mien.edge.source import generate
from mien.edge.targets import NATIVE, target_named
from mien.edge.tensors import Shape
from mien.edge.toolchain import Toolchain
from mien.errors import CompileError
from mien.media.folders import PathLike

_CHECKED_SAMPLES = 5


@dataclass(frozen=True)
class Compiled:
    source: Path
    header: Path
    weights: Path | None  # None if the source holds them
    executable: Path
    target: str
    flash: int  # bytes of code and weights
    ram: int  # bytes of the arena, the inputs and outputs, and a microcontroller's stack
    multiply_adds: int
    difference: float  # from ONNX Runtime, as a share of an output's largest value
    licences: tuple[str, ...]


def compile(
    model: PathLike | int,
    out: PathLike,
    *,
    target: str = NATIVE,
    shape: Shape | list[Shape] | None = None,
    int8: PathLike | None = None,
    pixels: tuple[float, float] | None = None,
    models: str | None = None,
) -> Compiled:
    """Writes a model as `NAME.c`, `NAME.h` and the executable `NAME` in the folder `out`.

    `shape` is the input's, or a list with one for each input. `int8` is a folder of
    faces or a .npy file of inputs, to calibrate 8-bit layers on; the pack `models` finds the faces.
    `pixels` are the inputs for black and white, where your own network is calibrated on a folder.
    """
    if pixels and not (int8 and np.isfinite(pixels).all() and pixels[0] != pixels[1]):
        raise CompileError("--pixels goes with --int8, and takes two numbers, as in --pixels 0 1")
    machine = target_named(target)
    shapes: list[Any] = [shape] if shape and np.ndim(shape[0]) == 0 else list(shape or ())
    with _naming(model):
        opened = open_model(model, shapes)
        refuse_unsupported(opened)
    files = Files.free_in(Path(out), opened.name, is_native=machine is None)
    tools = Toolchain.of(machine)
    samples = samples_from(Path(int8), opened, models, pixels) if int8 else []
    with _naming(model), TemporaryDirectory() as scratch:
        reference = Reference(opened)
        checked = samples[:_CHECKED_SAMPLES] or noise(opened, reference, _CHECKED_SAMPLES)
        expected = list(map(reference, checked))
        program = lower(opened, tools.vectors, calibrate(opened, samples) if int8 else {})
        source = generate(opened, program)
        # The same C runs anywhere, so what is meant for another machine is checked on this one.
        here = Toolchain.of(None) if machine else tools
        built = build(opened, program, source, here, Path(scratch))
        difference = check(run_raw(built, checked), expected, bool(int8))
        if machine:
            built = build(opened, program, source, tools, Path(scratch))
        files.write(source, built)
    return Compiled(
        files.source,
        files.header,
        files.weights if source.weights else None,
        files.executable,
        machine.name if machine else NATIVE,
        *footprint(files.executable.read_bytes(), source, program),
        program.multiply_adds,
        difference,
        opened.licences,
    )


@contextmanager
def _naming(model: object) -> Iterator[None]:
    try:
        yield
    except CompileError as error:
        raise CompileError(f"{model}: {error}") from None
