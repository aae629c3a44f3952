"""The whole job: open, lower, write C, build, check, and only then touch the user's folder."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from mien.edge import executable
from mien.edge.calibration import calibrate, samples_from
from mien.edge.checking import Reference, check, noise
from mien.edge.footprint import footprint
from mien.edge.lowering import lower, refuse_unsupported
from mien.edge.model import Model, open_model
from mien.edge.source import SIGNATURE, generate
from mien.edge.targets import NATIVE, Target, target_named
from mien.edge.toolchain import Toolchain
from mien.errors import CompileError
from mien.media.folders import PathLike
from mien.media.writing import atomically

_CHECKED_SAMPLES, _CHECKED_INT8_SAMPLES = 3, 9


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
    shape: Sequence[int] | Sequence[Sequence[int]] = (),
    int8: PathLike | None = None,
    models: str | None = None,
) -> Compiled:
    """Writes a model as `NAME.c`, `NAME.h` and the executable `NAME` in the folder `out`.

    `shape` fixes the input's shape, or each input's. `int8` is a folder of faces, or a .npy file
    of inputs, to calibrate 8-bit layers on; the pack `models` finds the faces there.
    """
    machine = target_named(target)
    shapes = [shape] if shape and not isinstance(shape[0], Sequence) else shape
    try:
        opened = open_model(model, [tuple(each) for each in shapes])  # type: ignore[arg-type]
        refuse_unsupported(opened)
    except CompileError as error:
        raise CompileError(f"{model}: {error}") from None
    places = _places(Path(out), opened.name, machine)
    try:
        with TemporaryDirectory() as scratch:
            return _compile(opened, machine, int8, models, places, Path(scratch))
    except CompileError as error:
        raise CompileError(f"{model}: {error}") from None


def _compile(
    model: Model,
    target: Target | None,
    int8: PathLike | None,
    pack: str | None,
    places: list[Path],
    scratch: Path,
) -> Compiled:
    tools = Toolchain.of(target)
    samples = samples_from(Path(int8), model, pack) if int8 else noise(model, _CHECKED_SAMPLES)
    checked = samples[:_CHECKED_INT8_SAMPLES]
    expected = list(map(Reference(model), checked))
    program = lower(model, tools.vectors, calibrate(model, samples) if int8 else {})
    source = generate(model, program)
    # The same C runs anywhere, so what is meant for another machine is checked on this one.
    here = executable.build(
        model, program, source, Toolchain.of(None) if target else tools, scratch
    )
    difference = check(executable.run_raw([here], checked), expected, bool(int8))
    built = executable.build(model, program, source, tools, scratch) if target else here

    code, header, weights, program_file = places
    contents = {code: source.code.encode(), header: source.header.encode()}
    contents |= {program_file: built.read_bytes()} | (
        {weights: source.weights} if source.weights else {}
    )
    for path, data in contents.items():
        with atomically(path) as draft:
            draft.write_bytes(data)
            if path == program_file:
                shutil.copymode(built, draft)
    if not source.weights:
        weights.unlink(missing_ok=True)
    flash, ram = footprint(contents[program_file], source, program)
    return Compiled(
        code,
        header,
        weights if source.weights else None,
        program_file,
        target.name if target else NATIVE,
        flash,
        ram,
        program.multiply_adds,
        difference,
        model.licences,
    )


def _places(out: Path, name: str, target: Target | None) -> list[Path]:
    """Where the source, the header, the weights and the executable go, if all are free."""
    if out.exists() and not out.is_dir():
        raise CompileError(f"{out}: it is no folder; choose another")
    suffix = ".exe" if os.name == "nt" and target is None else ""
    places = [out / f"{name}{each}" for each in (".c", ".h", ".weights", suffix)]
    for path in places:
        if os.path.lexists(path) and not _is_ours(path):
            raise CompileError(
                f"{path}: it exists and mien did not write it; choose another folder"
            )
    return places


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    data = path.read_bytes()
    is_executable = data.startswith((b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe"))
    return data.startswith(f"/* {SIGNATURE}".encode()) or (
        is_executable and SIGNATURE.encode() in data
    )
