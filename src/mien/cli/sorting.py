"""Commands over the whole library: sort, find and export."""

import logging
import os
import time
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli.options import Copy, Json, LibraryFile, Models, Paths
from mien.cli.output import Tally, command, count, progress_bar, say, show, show_json
from mien.errors import LibraryError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from mien.people.library import Library
    from mien.people.sorting import Sorted


def sort(
    paths: Paths,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Make a folder here for each person.")
    ] = None,
    copy: Copy = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Take missing folders for deleted, not unplugged.")
    ] = False,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Read the photos on this Dask scheduler's workers."),
    ] = None,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Scan photos and group them by person.

    Example: mien sort ~/Pictures --out people/
    """
    if copy and out is None:
        raise typer.BadParameter("it needs --out FOLDER", param_hint="--copy")
    started = time.monotonic()
    from mien.cli.opening import scanning_library
    from mien.people.folders import check_folder

    if out:
        check_folder(out)
    tally = Tally(as_json)
    with scanning_library(library, models) as opened:
        with _connected(cluster) as executor, progress_bar("Scanning") as progress:
            result = opened.sort(*paths, prune=prune, progress=progress, executor=executor)
        faces = result.sightings(opened.db)
        for photo in result.each_photo(opened.db, described=False) if as_json else result.failures:
            tally.add(photo)
        tally.photos, tally.faces = len(result.photo_ids), faces.total()
        tally.skipped = result.skipped
        tally.report(f" ({result.searched:,} new), in {time.monotonic() - started:.1f} s")
        for problem in result.imported.problems:
            say(problem)
        if result.imported.faces:
            say(f"Took the names of {count(result.imported.faces, 'face')} from XMP.")
        sightings = Counter({who: times for who, times in faces.items() if who[0] is not None})
        if sightings:
            once = sum(times == 1 and not name for (_, name), times in sightings.items())
            named = sum(name is not None for _, name in sightings)
            people = count(len(sightings), "person", "people")
            say(
                f"{people}: {named:,} named, {len(sightings) - named - once:,} to name, "
                f"{once:,} seen once."
            )
        if out and tally.photos:
            _export_folders(opened, out, copy, result)
    unnamed = [
        person for (person, name), times in sightings.most_common() if not name and times > 1
    ]
    if unnamed:
        say(f"Next: see who is who and name them with `{command('serve', library)}`,")
        say(f"      or here with `{command(f'people rename {unnamed[0]} NAME', library)}`.")
    elif sightings:
        say(f"Next: list someone's photos with `{command('find PHOTO', library)}`.")
    elif not (tally.photos or tally.failed):
        say("There are no photos there. Hidden files and mien's own exports are passed over.")
    tally.finish()


def find(
    query: Annotated[
        str, typer.Argument(metavar="PHOTO|NAME", help="A photo of someone, or their name or id.")
    ],
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """List the photos that someone is in.

    Example: mien find "Ada Lovelace"
    """
    from mien.cli.opening import existing_library, reference

    with existing_library(library, models) as opened:
        if os.path.isfile(query):  # noqa: PTH113 (pathlib raises on a name too long for a file)
            photos = opened.find_like(query)
        else:
            try:
                photos = opened.find(reference(opened, query))
            except LibraryError as error:
                raise LibraryError(f"there is no file {query!r}, and {error}") from error
    for photo in photos:
        if as_json:
            show_json(photo.record())
        else:
            show(photo.path)
    say(f"Found {count(len(photos), 'photo')}.")


def export(
    xmp: Annotated[
        bool,
        typer.Option("--xmp", help="Write confirmed names to photo.jpg.xmp, for other programs."),
    ] = False,
    guesses: Annotated[
        bool, typer.Option("--guesses", help="With --xmp, write guesses too.")
    ] = False,
    folders: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Make a folder here for each person.")
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a row for each face.")
    ] = None,
    copy: Copy = False,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Write the library out as sidecars, folders or a spreadsheet.

    Example: mien export --folders people/ --copy
    """
    if not (xmp or folders or csv) or (copy and not folders) or (guesses and not xmp):
        raise typer.BadParameter("give --xmp [--guesses], --folders FOLDER [--copy] or --csv FILE")
    from mien.cli.opening import existing_library

    written: dict[str, int] = {}
    with existing_library(library, models) as opened:
        if xmp:
            written |= _export_xmp(opened, guesses)
        if folders:
            written |= _export_folders(opened, folders, copy, None)
        if csv:
            written["rows"] = opened.export_csv(csv)
            say(f"Wrote {count(written['rows'], 'face')} to {csv}.")
    if as_json:
        show_json(written)
    if written.get("problems"):
        raise typer.Exit(1)


def _connected(address: str | None) -> "AbstractContextManager[Executor | None]":
    from mien.people.cluster import Cluster

    if address is None:
        return nullcontext()
    logging.disable()  # Dask would log tracebacks of what is reported here in a line.
    return Cluster(address)


def _export_xmp(library: "Library", guesses: bool) -> dict[str, int]:
    with progress_bar("Writing sidecars") as progress:
        made = library.export_xmp(guesses=guesses, progress=progress)
    for problem in made.problems:
        say(problem)
    say(f"Wrote {count(made.sidecars, 'sidecar')}; {made.unchanged:,} needed no change.")
    return vars(made) | {"problems": len(made.problems)}


def _export_folders(
    library: "Library", out: Path, copy: bool, only: "Sorted | None"
) -> dict[str, int]:
    with progress_bar("Making folders") as progress:
        made = library.export_folders(out, only=only, copy=copy, progress=progress)
    say(f"{out} has {count(made.folders, 'folder')} with {count(made.files, 'entry', 'entries')}.")
    if made.out_of_reach:
        say(
            f"{count(made.out_of_reach, 'photo')} could not be reached. If no drive is unplugged, "
            "`mien sort FOLDER --prune` drops them."
        )
    return vars(made)
