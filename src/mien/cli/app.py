"""The commands, put together. Each imports what it needs only when it runs."""

import io
import os
import sys
from typing import Annotated

import typer

from mien.cli import compiling, faces, learning, live, models, people, serving, sorting
from mien.cli.output import say, show
from mien.errors import MienError, cause_of
from mien.media.worker import quieten_libraries

app = typer.Typer(
    help="Sort photos by person, name faces, mark keypoints and filter video, on your own machine.",
    epilog="Start with: mien serve",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Rich would double the time of --help.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for verb in (
    serving.serve,
    sorting.sort,
    faces.enroll,
    faces.identify,
    sorting.find,
    sorting.export,
    faces.detect,
    faces.compare,
    models.calibrate,
    live.track,
    live.filter,
    live.watch,
    live.morph,
    learning.dataset,
    learning.train,
    learning.evaluate,
    learning.predict,
    compiling.compile,
):
    app.command()(verb)
app.add_typer(people.app, name="people")
app.add_typer(models.app, name="models")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        show(f"mien {version('mien')}")
        raise typer.Exit


@app.callback()
def _before_the_verb(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Runs a command, and turns any failure that the user can mend into one line."""
    quieten_libraries()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A path that is not valid text goes out as its own bytes, so that a pipe can use it.
        as_bytes = os.name == "posix" and sys.stdout.encoding == "utf-8"
        sys.stdout.reconfigure(errors="surrogateescape" if as_bytes else "backslashreplace")
    if "" in sys.argv[1:]:  # An unset shell variable must not stand for the current folder.
        say("mien: an argument is empty")
        sys.exit(2)
    try:
        app(prog_name="mien")
    except (MienError, OSError) as error:
        say(f"mien: {cause_of(error)}")
        sys.exit(1)
