"""`mien models` and `mien calibrate`: choosing, fetching and tuning the networks."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli.options import PACK_HELP, Json, LibraryFile, Models, known_pack
from mien.cli.output import command, count, progress_bar, say, show, show_json, show_table
from mien.models.catalogue import PACKS, pack_named

app = typer.Typer(help="List, download and change the model packs.", no_args_is_help=True)

_PACK = typer.Argument(metavar="PACK", callback=known_pack, help=PACK_HELP)
_POOR_MATCH_RATE = 0.5


@app.command("list")
def list_(library: LibraryFile = None, models: Models = None, as_json: Json = False) -> None:
    """List the packs, which are at hand, and which the library uses.

    Example: mien models list
    """
    from mien.cli.opening import existing_library, has_library
    from mien.models.weights import is_at_hand

    used, calibrated, packs = None, {}, dict(PACKS)
    if has_library(library):
        with existing_library(library, None) as opened:
            used = opened.db.setting("pack")
            calibrated = {name: opened.db.setting(f"cutoff {name}") for name in (used, models)}
    packs |= {name: pack_named(name) for name in (used, models) if name}
    records = [
        {
            "pack": pack.name,
            "detector": f"{pack.detector.name} ({pack.detector.licence})",
            "descriptor": f"{pack.descriptor.name} ({pack.descriptor.licence})",
            "cutoff": pack.descriptor.cutoff or calibrated.get(pack.name),
            "ready": is_at_hand(pack),
            "in_use": pack.name == used,
        }
        for pack in packs.values()
    ]
    if as_json:
        for record in records:
            show_json(record)
    else:
        rows = [
            [("no", "yes")[v] if isinstance(v, bool) else v or "-" for v in record.values()]
            for record in records
        ]
        show_table([key.replace("_", " ") for key in records[0]], rows)


@app.command()
def download(
    pack: Annotated[str | None, _PACK] = None,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Fetch and convert a pack now, for use without a network later.

    Example: mien models download standard
    """
    from mien.models.weights import cache_folder, prepare

    name = pack or models or "standard"
    prepare(pack_named(name))
    if as_json:
        show_json({"pack": name, "folder": str(cache_folder())})
    say(f"The {name} pack is ready, in {cache_folder()}.")


@app.command()
def use(
    pack: Annotated[str, _PACK],
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Change the library to another pack, keeping every name.

    If it is interrupted, run it again to go on.

    Example: mien models use standard
    """
    from mien.people.library import Library

    with Library(library) as opened, progress_bar("Describing") as progress:
        opened.use(pack, progress=progress)
    if as_json:
        show_json({"pack": pack})
    say(f"The library uses the {pack} pack, with every name kept.")


def calibrate(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A subfolder for each person.")],
    false_match_rate: Annotated[
        float,
        typer.Option(min=1e-9, max=0.5, metavar="RATE", help="Strangers' pairs that may match."),
    ] = 1e-5,
    without_faces: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Photos with no face, to set the detection threshold."),
    ] = None,
    false_face_rate: Annotated[
        float,
        typer.Option(
            min=0, max=0.5, metavar="RATE", help="Of those, how many may seem to have one."
        ),
    ] = 0.01,
    draw: Annotated[
        Path, typer.Option(metavar="OUT", help="Where to draw the distributions.")
    ] = Path("calibration.png"),
    save: Annotated[bool, typer.Option("--save", help="Store the result in the library.")] = False,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Fit the match cutoff and detection threshold to your photos.

    Example: mien calibrate family/ --without-faces landscapes/ --save
    """
    from mien.cli.opening import settings_for
    from mien.media.writing import check_picture_path, save_picture
    from mien.people import calibration, calibration_plot
    from mien.people.library import Library

    check_picture_path(draw)
    pack = settings_for(library, models).pack
    with progress_bar("Measuring") as progress:
        result = calibration.calibrate(
            folder,
            false_match_rate=false_match_rate,
            without_faces=without_faces,
            false_face_rate=false_face_rate,
            models=pack.name,
            progress=progress,
        )
    for photo in result.unreadable:
        say(f"{photo.path}: {photo.error}")
    if result.left_out:
        say(f"Left out {count(result.left_out, 'photo')} with no clear main face.")
    if stray := int((result.false_scores >= pack.detector.sure_score).sum()):
        say(f"{without_faces} seems to have a clear face in {count(stray, 'photo')}.")
    if as_json:
        keys = [
            "models",
            "cutoff",
            "false_match_rate",
            "true_match_rate",
            "extrapolated",
            "threshold",
        ]
        show_json({key: getattr(result, key) for key in keys})
    else:
        basis = "extrapolated from" if result.extrapolated else "measured on"
        pairs = count(int(result.different.sum()), "pair")
        show(
            f"Cutoff {result.cutoff:g} for a false-match rate of {false_match_rate:g}, "
            f"{basis} {pairs} of strangers."
        )
        if result.true_match_rate is not None:
            show(f"It matches {result.true_match_rate:.1%} of the pairs of one person.")
        if result.threshold is not None:
            show(
                f"Detection threshold {result.threshold:g}, "
                f"from {count(len(result.false_scores), 'photo')} without faces."
            )
    save_picture(calibration_plot.plot(result), draw)
    if pack.is_own and (result.true_match_rate or 0) < _POOR_MATCH_RATE:
        say(f"The model matches few faces; {calibration.CHECK_INPUT}.")
    outcome = "--save stores the result."
    if save:
        with Library(library, models=None if pack.is_own else models) as opened:
            opened.apply(result)
            outcome = "The library now uses this."
            if not opened.uses(pack.name):
                outcome = f"`{command(f'models use {pack.name}', library)}` changes over to it."
    say(f"Drew {draw}. {outcome}")
    if result.unreadable:
        raise typer.Exit(1)
