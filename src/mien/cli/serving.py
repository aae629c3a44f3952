"""`mien serve`."""

from contextlib import nullcontext, suppress
from typing import Annotated

import typer

from mien.cli.options import Json, LibraryFile, Models
from mien.cli.output import say, show_json

Port = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=0, max=65535, help="Default: 6436, or any free one if that is taken."
    ),
]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the address.")]


def serve(
    port: Port = None,
    no_browser: NoBrowser = False,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Add folders, name people and search, in the browser.

    Example: mien serve
    """
    from mien.cli.browser import opened_secretly
    from mien.people.library import Library
    from mien.web.server import Server

    with Library(library, models=models) as opened:
        opened.db.require_one_pack()
    server = Server(opened.path, models, port)
    if as_json:
        show_json({"address": server.address})
    else:
        print(server.address, flush=True)
    say("mien is at that address, for you alone. Ctrl-C stops it.")
    with (
        nullcontext() if no_browser else opened_secretly(server.address),
        suppress(KeyboardInterrupt),
    ):
        server.run()
