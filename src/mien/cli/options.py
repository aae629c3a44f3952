"""The arguments and options that several commands share. It imports nothing heavy."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.output import say
from mien.models.catalogue import PACKS, UnknownPack, pack_named

PACK_HELP = "{}, or your own MODEL.onnx.".format(
    ", ".join(
        f"{name} ({pack.descriptor.licence})" if pack.descriptor.weights.restriction else name
        for name, pack in PACKS.items()
    )
)


def known_pack(name: str | None) -> str | None:
    """The pack's own name, which stays true if a user's file changes while the command runs."""
    if name is None:
        return None
    try:
        pack = pack_named(name)
    except UnknownPack as error:
        raise typer.BadParameter(str(error)) from None
    if restriction := pack.descriptor.weights.restriction:
        say(f"The {pack.name} pack's weights are {restriction}.")
    return pack.name


Paths = Annotated[
    list[str], typer.Argument(metavar="PATH", help="Photos, or folders to search throughout.")
]
LibraryFile = Annotated[
    Path | None,
    typer.Option(
        "--library",
        metavar="FILE",
        help="The library. Default: MIEN_LIBRARY, or one in your data folder.",
    ),
]
Models = Annotated[
    str | None,
    typer.Option(
        "--models",
        metavar="PACK",
        callback=known_pack,
        help=f"{PACK_HELP} Default: the library's.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines and nothing else.")]
Copy = Annotated[bool, typer.Option("--copy", help="Fill the folders with copies, not links.")]
Draw = Annotated[
    Path | None,
    typer.Option(
        "--draw", metavar="OUT", help="Write labelled pictures: a .jpg or .png, or a folder."
    ),
]
PERSON_HELP = "A name, or an id from `mien people list`."
Who = Annotated[str, typer.Argument(metavar="PERSON", help=PERSON_HELP)]
Port = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=0, max=65535, help="Default: 6436, or any free one if that is taken."
    ),
]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the address.")]
Camera = Annotated[
    str, typer.Option(metavar="N", help="The webcam's number, or a device or video file.")
]
