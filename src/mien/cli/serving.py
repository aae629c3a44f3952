"""`mien serve`."""

from contextlib import nullcontext, suppress
from pathlib import Path

from mien.cli.options import Json, LibraryFile, Models, NoBrowser, Port
from mien.cli.output import say, show_json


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
    run_server(port, no_browser, library, models, as_json)


def run_server(
    port: int | None,
    no_browser: bool,
    library: Path | None,
    models: str | None,
    as_json: bool,
    camera_with: list[str] | None = None,
) -> None:
    """Serves until Ctrl-C. Given filters, it starts on the camera page."""
    from mien.cli.browser import opened_secretly
    from mien.people.library import Library
    from mien.web.server import Server

    with Library(library, models=models) as opened:
        opened.db.require_one_pack()
    server = Server(opened.path, models, port, camera_with)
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
