"""The command that turns a model into C and an executable."""

import re
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import Json, LibraryFile, Models
from mien.cli.output import say, show_json, show_table
from mien.edge.targets import NATIVE, TARGETS, target_named
from mien.errors import CompileError


def _known_target(name: str) -> str:
    try:
        target_named(name)
    except CompileError as error:
        raise typer.BadParameter(str(error)) from None
    return name


def _as_shape(text: str) -> tuple[int, ...]:
    sides = re.split(r"[,x]", text.replace(" ", "").strip("[]()"))
    if not all(re.fullmatch(r"[1-9][0-9]{0,8}", side) for side in sides):
        raise typer.BadParameter(f"{text!r} is no shape like 1,3,112,112", param_hint="--shape")
    return tuple(map(int, sides))


def compile(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="An .onnx file, a run's folder, keypoints68, yunet, sface or dlib.",
        ),
    ],
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="FOLDER", help="For the C and the executable.")
    ],
    target: Annotated[
        str,
        typer.Option(
            metavar="TRIPLE",
            callback=_known_target,
            help=f"{', '.join([NATIVE, *(each.name for each in TARGETS)])}.",
        ),
    ] = NATIVE,
    shape: Annotated[
        list[str] | None,
        typer.Option(metavar="N,C,H,W", help="The input's shape. Give one for each input."),
    ] = None,
    int8: Annotated[
        Path | None,
        typer.Option(
            metavar="FACES",
            help="Work in 8 bits, calibrated on a folder of faces or a .npy file of inputs.",
        ),
    ] = None,
    pixels: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="BLACK WHITE", help="The range that your own network takes, for --int8 FACES."
        ),
    ] = None,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Turn a model into C and an executable that need no runtime.

    Example: mien compile keypoints68 --target aarch64-linux -o build
    """
    shapes = [_as_shape(text) for text in shape or []]

    from mien.edge.compiling import compile

    if int8 and int8.is_dir():
        from mien.cli.opening import settings_for

        models = settings_for(library, models).pack.name
    made = compile(model, out, target=target, shape=shapes, int8=int8, pixels=pixels, models=models)
    if as_json:
        show_json({key: str(v) if isinstance(v, Path) else v for key, v in asdict(made).items()})
    else:
        sizes = [f"{size / 1024:,.0f} KiB" for size in (made.flash, made.ram)]
        row = [made.target, *sizes, f"{made.multiply_adds:,}"]
        show_table(["Target", "Flash", "RAM", "Multiply-adds"], [row])
    files = [str(path) for path in (made.source, made.header, made.weights) if path]
    say(f"Wrote {', '.join(files)} and {made.executable}.")
    how = "It" if made.target == NATIVE else "Built for this machine, the same C"
    say(f"{how} differs from ONNX Runtime by {made.difference:.1e} of the largest output.")
    if int8 and int8.is_dir():
        say("It is calibrated for pixels from {:g} to {:g}.".format(*pixels or (0, 255)))
    for terms in made.licences:
        say(f"Licence: {terms}")
    if made.target == NATIVE:
        say(f"Next: `{shlex.quote(str(made.executable.absolute()))} --bench`.")
