"""Commands on moving faces: track, watch, filter and morph."""

import shlex
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli.options import Camera, Json, LibraryFile, Models, NoBrowser, Port
from mien.cli.output import progress_bar, say, show, show_json, where

if TYPE_CHECKING:
    from mien.media.sources import Source
    from mien.people.library import Library

VideoSource = Annotated[
    str,
    typer.Argument(metavar="VIDEO|camera", help="A video file, a stream's address, or the webcam."),
]


def track(
    source: VideoSource,
    camera: Camera = "0",
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Follow each face in a video, and name it from the library.

    It prints who comes and goes. --json has each frame's boxes, 68 points and poses.

    Example: mien track party.mp4 --json
    """
    from mien.people import live

    labels: dict[int | None, str | None] = {}
    with _names(library, models, wanted=True) as (names, pack), _opened(source, camera) as video:
        for each in live.track(video, library=names, models=pack):
            if as_json:
                faces = [face.record(people=names is not None) for face in each.faces]
                show_json({"frame": each.frame, "time": round(each.time, 6), "faces": faces})
                continue
            for face in each.faces:
                if face.track not in labels:
                    show(f"{each.time:8.2f} s  track {face.track} appears at {where(face)}")
                if face.name != labels.get(face.track):
                    show(f"{each.time:8.2f} s  track {face.track} is {face.name or 'Unknown'}")
            before, labels = labels, {face.track: face.name for face in each.faces}
            for gone in before.keys() - labels.keys():
                show(f"{each.time:8.2f} s  track {gone} is gone")


def watch(
    source: VideoSource,
    camera: Camera = "0",
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Report blinks, long eye closures, PERCLOS and yawns. This is no safety device.

    Example: mien watch camera
    """
    from mien.cli.opening import settings_for
    from mien.effects.alertness import Event, Watcher
    from mien.people import live

    def report(events: list[Event]) -> None:
        for each in events:
            if as_json:
                fields = ((key, value) for key, value in vars(each).items() if value is not None)
                show_json({k: round(v, 3) if isinstance(v, float) else v for k, v in fields})
            else:
                share = "" if each.perclos is None else f" {each.perclos:.1%}"
                what = f"{each.event.replace('_', ' ')}{share} for {each.duration:.2f} s"
                show(f"{each.time:8.2f} s  track {each.track}: {what}")

    say("This is no safety device: it can miss shut eyes. Never rely on it to keep anyone awake.")
    watcher, pack = Watcher(), settings_for(library, models).pack.name
    with _opened(source, camera) as video:
        for frame in live.track(video, models=pack):
            report(watcher(frame.time, frame.faces))
    report(watcher.finish())


def filter(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="PHOTO|VIDEO|camera", help="A photo, a video, a stream's address or the webcam."
        ),
    ],
    filters: Annotated[
        list[str] | None,
        typer.Option(
            "--with",
            metavar="NAME...",
            help="santa, glasses, beard, hat, cat, crown, flowers, mask, keypoints, names, blur, "
            "or a filter's folder.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="OUT", help="Default: NAME-filtered, here."),
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="Start a filter's folder from a PNG.")] = False,
    virtual_camera: Annotated[
        bool, typer.Option("--virtual-camera", help="Offer the result to video calls.")
    ] = False,
    camera: Camera = "0",
    port: Port = None,
    no_browser: NoBrowser = False,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Put filters on each face. With camera and no OUT, it opens the camera page.

    Example: mien filter party.mp4 --with santa names -o merry.mp4
    """
    from mien.effects.filters import layers_of

    source, chosen = _source_and_filters(words, filters or [])
    if new:
        return _start_filter(Path(source), out, as_json)
    for name in chosen:
        layers_of(name)  # A mistake is named before anything starts.
    if source == "camera" and not (out or virtual_camera):
        from mien.cli.serving import run_server

        return run_server(port, no_browser, library, models, as_json, camera_with=chosen)
    if not chosen:
        raise typer.BadParameter("name a filter, such as santa or blur", param_hint="--with")
    if out and virtual_camera:
        raise typer.BadParameter("give either -o OUT or --virtual-camera")
    with _names(library, models, wanted="names" in chosen) as (names, pack):
        written = _apply(source, chosen, out, virtual_camera, camera, names, pack)
    if written:
        _say_written(written, as_json)
    return None


def morph(
    a: Annotated[str, typer.Argument(metavar="A", help="A photo.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another photo.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT", help="A video or a .gif.")],
    seconds: Annotated[float, typer.Option(metavar="N", help="How long it lasts.")] = 3,
    library: LibraryFile = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Turn one face into another.

    Example: mien morph then.jpg now.jpg -o years.gif
    """
    from mien.cli.opening import settings_for
    from mien.effects import morphing

    pack = settings_for(library, models).pack.name
    with progress_bar("Morphing") as progress:
        morphing.morph(a, b, out, seconds=seconds, models=pack, progress=progress)
    _say_written(out, as_json)


def _source_and_filters(words: list[str], filters: list[str]) -> tuple[str, list[str]]:
    """An option takes one word, so the others of `--with a b c` arrive beside the source."""
    from mien.effects.filters import is_filter

    source = next((word for word in words if not is_filter(word)), words[0])
    words.remove(source)
    if words and not filters:
        raise typer.BadParameter("give one photo or video, and the filters after --with")
    split = ([word] if is_filter(word) else word.split(",") for word in [*filters, *words])
    return source, [name for names in split for name in names]


def _apply(
    source: str,
    chosen: list[str],
    out: Path | None,
    to_calls: bool,
    camera: str,
    names: "Library | None",
    pack: str,
) -> Path | None:
    from mien.media import virtual_camera
    from mien.media.video import is_stream, is_video
    from mien.people import filtering

    is_file = not (source == "camera" or is_stream(source))
    stem = f"{Path(source).stem if is_file else 'stream'}-filtered"
    if is_file and not is_video(Path(source)):
        if to_calls:
            raise typer.BadParameter("--virtual-camera takes camera or a video")
        out = out or Path(stem + (".png" if source.lower().endswith(".png") else ".jpg"))
        filtering.filter_photo(source, chosen, out, library=names, models=pack)
        return out
    if to_calls and is_file:  # It plays in the camera's place, at its own pace.
        source, camera = "camera", str(Path(source).absolute())
    with _opened(source, camera) as video:
        if to_calls:
            frames = filtering.filtered_frames(video, chosen, names, pack)
            virtual_camera.send(frames, lambda device: say(f"Choose {device} in your call."))
            return None
        out = out or Path(f"{stem}.mp4")
        filtering.filter_video(video, chosen, out, library=names, models=pack)
    return out


def _start_filter(picture: Path, folder: Path | None, as_json: bool) -> None:
    from mien.effects.filter_files import start_filter

    path = start_filter(picture, folder or Path(picture.stem))
    _say_written(path, as_json)
    place = path.parent if path.is_absolute() else f"./{path.parent}"
    say(f"Move its pins, and try it with `mien filter camera --with {shlex.quote(str(place))}`.")


def _say_written(path: Path, as_json: bool) -> None:
    if as_json:
        show_json({"path": str(path)})
    say(f"Wrote {path}.")


@contextmanager
def _names(
    path: Path | None, models: str | None, *, wanted: bool
) -> Iterator[tuple["Library | None", str]]:
    """The library, if there is one and names are wanted, and the pack to detect with."""
    from mien.cli.opening import existing_library, has_library, settings_for

    if wanted and path and not has_library(path):
        say(f"{path}: there is no such library, so everyone is Unknown.")
    if wanted and has_library(path):
        with existing_library(path, models) as library:
            yield library, library.models
    else:
        yield None, settings_for(path, models).pack.name


@contextmanager
def _opened(source: str, camera: str) -> Iterator["Source"]:
    """A recording gets a progress bar. A live source ends in good order at Ctrl-C."""
    from mien.media.sources import open_source, with_progress

    opened = open_source(source, camera=camera)
    if opened.is_live:
        stop = threading.Event()

        def on_interrupt(*_: object) -> None:
            stop.set()
            signal.signal(signal.SIGINT, signal.default_int_handler)  # for a second, impatient one

        signal.signal(signal.SIGINT, on_interrupt)
        say("Ctrl-C stops it.")
        yield replace(opened, frames=takewhile(lambda _: not stop.is_set(), opened.frames))
    else:
        with progress_bar("Seconds of video") as progress:
            yield with_progress(opened, progress)
        if opened.video and opened.video.is_damaged:
            say(f"{opened.video}: damaged or cut-off parts were passed over.")
