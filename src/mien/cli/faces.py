"""Commands that look at photos: detect, compare, identify and enroll."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli.options import Camera, Draw, Json, LibraryFile, Models, Paths
from mien.cli.output import (
    Tally,
    command,
    count,
    progress_bar,
    say,
    show,
    show_json,
    where,
)
from mien.errors import MienError

if TYPE_CHECKING:
    from collections.abc import Iterable

    from mien.media.photo import ImageLike
    from mien.people.reading import PhotoResult


def detect(
    paths: Paths,
    keypoints: Annotated[
        str,
        typer.Option(
            metavar="5|15|68|MODEL.onnx", help="How many points to mark, or your own model."
        ),
    ] = "5",
    draw: Draw = None,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Find faces: a box, a score and keypoints for each.

    Example: mien detect party.jpg --keypoints 68 --draw marked.jpg
    """
    if keypoints.isdecimal() and keypoints not in ("5", "15", "68"):
        raise typer.BadParameter("choose 5, 15, 68 or a model's file", param_hint="--keypoints")
    from mien.cli.opening import settings_for
    from mien.cli.pictures import Drawings
    from mien.layouts import FIVE_POINTS
    from mien.people.reading import detect_all
    from mien.vision.keypoints import keypoint_model

    marker = None if keypoints == "5" else keypoint_model(keypoints)
    drawings, tally = draw and Drawings(draw, paths), Tally(as_json, people=False)
    settings = settings_for(library, models)
    with progress_bar("Detecting") as progress:
        pack, threshold = settings.pack, settings.threshold
        model = keypoints if marker else None
        for photo in detect_all(paths, pack, threshold, model, tally.skipped, progress):
            tally.add(photo)
            scores = [f"{face.score:.2f}" for face in photo.faces]
            if not (as_json or photo.error):
                _show_faces(photo, scores)
            if drawings and not photo.error:
                drawings.write(photo.path, photo, scores, marker.layout if marker else FIVE_POINTS)
    tally.report()
    if marker and tally.faces and not (as_json or draw):
        say("--json prints their points, and --draw OUT draws them.")
    tally.finish()


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A photo.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another photo.")],
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Say whether two photos show the same person.

    It takes each photo's main face or, where there is none, the nearest pair.

    Example: mien compare then.jpg now.jpg
    """
    from mien.cli.opening import settings_for
    from mien.vision.pipeline import least_distance

    settings = settings_for(library, models)
    distance = least_distance(a, b, settings.pack, settings.threshold)
    same, cutoff = distance < settings.cutoff, settings.cutoff
    if as_json:
        show_json({"a": a, "b": b, "distance": round(distance, 4), "cutoff": cutoff, "same": same})
    else:
        verdict = "The same person" if same else "Different people"
        show(f"{verdict}: the distance is {distance:.3f}, and faces match below {cutoff:g}.")


def identify(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH|camera", help="Photos, folders, or the webcam.")
    ],
    draw: Draw = None,
    ask: Annotated[bool, typer.Option("--ask", help="Ask who each unknown face is.")] = False,
    camera: Camera = "0",
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Give each face a name, or Unknown.

    Example: mien identify party.jpg --draw named.jpg --ask
    """
    from mien.cli.opening import scanning_library
    from mien.cli.pictures import Drawings, ask_who
    from mien.media.camera import take_picture
    from mien.people.reading import PhotoResult

    drawings, tally, unknown = draw and Drawings(draw, paths), Tally(as_json), 0
    with scanning_library(library, models) as opened, progress_bar("Identifying") as progress:
        snapshot = take_picture(camera) if paths == ["camera"] else None
        photos: Iterable[PhotoResult]
        if snapshot is not None:
            size = (snapshot.shape[1], snapshot.shape[0])
            photos = [PhotoResult("camera", size, opened.identify(snapshot))]
        else:
            photos = opened.identify_all(*paths, skipped=tally.skipped, progress=progress)
        if ask:
            photos = list(photos)
            progress(1, 1)
        learnt = False
        for photo in photos:
            image: ImageLike = photo.path if snapshot is None else snapshot
            if ask and not photo.error:
                photo = replace(photo, faces=opened.identify(image)) if learnt else photo
                if ask_who(opened, image, photo):
                    photo, learnt = replace(photo, faces=opened.identify(image)), True
            tally.add(photo)
            names = [face.name or "Unknown" for face in photo.faces]
            unknown += sum(face.name is None for face in photo.faces)
            if not (as_json or photo.error):
                _show_faces(photo, names)
            if drawings and not photo.error:
                drawings.write(image, photo, names)
    tally.report(f", {unknown:,} unknown" if unknown else "")
    if unknown and not ask:
        say(f"Name them with --ask, or with `{command('enroll NAME PHOTO', library)}`.")
    tally.finish()


def enroll(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Who this is.")] = None,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="Their photos, or folders of them."),
    ] = None,
    from_folders: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Enrol each subfolder's photos under its name."),
    ] = None,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Add photos to a person's profile, or make the profile.

    Example: mien enroll "Ada Lovelace" ada-1.jpg ada-2.jpg
    """
    if (name is None) == (from_folders is None) or (name is not None and not paths):
        raise typer.BadParameter("give NAME and PATH, or else --from-folders FOLDER")
    from mien.cli.opening import scanning_library
    from mien.cli.pictures import ask_which
    from mien.media.folders import person_folders
    from mien.media.names import folded

    if from_folders:
        people = {name: [str(path)] for name, path in person_folders(from_folders)}
    else:
        people = {name or "": paths or []}
    with scanning_library(library, models) as opened, progress_bar("Enrolling") as progress:
        chooser = ask_which if sys.stdin.isatty() and not as_json else None
        results = opened.enroll_all(people, ask=chooser, progress=progress)
        known = [person.name for person in opened.people() if person.name] if name else []
    spellings = [each for each in known if name and folded(each.strip()) == folded(name.strip())]
    if len(spellings) > 1:
        say(f"{' and '.join(map(repr, spellings))} are kept apart; `mien people merge` joins them.")
    if not results:
        raise MienError(f"{from_folders or ', '.join(paths or [])}: there is no photo there")
    for result in results:
        if as_json:
            show_json(result.record())
        if result.error:
            say(f"{result.path}: {result.error}")
    if names := [face.name for result in results for face in result.faces]:
        who = names[0] if len(set(names)) == 1 else count(len(set(names)), "person", "people")
        say(f"Enrolled {count(len(names), 'face')} of {who}.")
        say(f"Next: `{command('identify PHOTO', library)}` or `{command('sort FOLDER', library)}`.")
    if len(names) < len(results):
        raise typer.Exit(1)


def _show_faces(photo: "PhotoResult", labels: list[str]) -> None:
    for face, label in zip(photo.faces, labels, strict=True):
        show(f"{photo.path}: {label} at {where(face)}")
    if not photo.faces:
        show(f"{photo.path}: no face")
