"""Putting filters on a photo or a video, with a library's names where they are asked for."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from PIL import Image

from mien.effects.filters import Filters
from mien.errors import VideoError
from mien.face import Face
from mien.geometry import Pixels, resizing
from mien.media.encoding import check_video_path, save_video
from mien.media.folders import PathLike, digest_of, walk
from mien.media.frame import Frame
from mien.media.parallel import Progress
from mien.media.photo import ImageLike, Photo, as_photo
from mien.media.sources import Source, SourceLike, open_source, with_progress
from mien.media.writing import check_not_input, check_picture_path, save_picture
from mien.models.weights import choose_pack
from mien.people.guessing import matcher_of
from mien.people.identifying import identified
from mien.people.library import Library
from mien.people.live import track
from mien.people.reading import Reading, analyse
from mien.vision.keypoints import keypoint_model
from mien.vision.pipeline import detect, search_for


def filter_photo(
    image: ImageLike,
    filters: Sequence[PathLike] | PathLike,
    out: PathLike | None = None,
    *,
    library: Library | None = None,
    models: str | None = None,
) -> Pixels:
    """The photo with filters on each face. With `out`, it is also saved."""
    if out:
        check_not_input(Path(out), image)
        check_picture_path(Path(out))
    chosen, photo = _filters(filters, library, models), as_photo(image)
    pixels, marker = photo.at_least(1), keypoint_model(68)  # first, so that one decode serves all
    if library and "names" in chosen.names:
        faces = _named_faces(library, photo, image)
    else:
        faces = detect(photo, models=library.models if library else models)
    to_pixels = resizing(photo.size, (pixels.shape[1], pixels.shape[0]))
    result = chosen(pixels, [marker(photo, face).moved(to_pixels) for face in faces])
    if out:
        save_picture(Image.fromarray(result), Path(out))
    return result


def _named_faces(library: Library, photo: Photo, source: ImageLike) -> list[Face]:
    """`Library.identify` for a photo that is open. Its file tells what the user has said of it."""
    if not isinstance(source, str | os.PathLike):
        return library.identify(photo)
    library.settle()
    (file,), analysis = walk([source]), analyse(photo, library.db.pack, library.threshold)
    reading = Reading(file, digest=digest_of(Path(source)), analysis=analysis)
    return identified(library.db, matcher_of(library.db), reading).faces


def filter_video(
    source: SourceLike,
    filters: Sequence[PathLike] | PathLike,
    out: PathLike,
    *,
    library: Library | None = None,
    models: str | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes a video with filters on each face. `progress` counts seconds."""
    opened = open_source(source)
    check_not_input(Path(out), opened.video and opened.video.source)
    check_video_path(Path(out))
    if opened.is_live and Path(out).exists():
        raise VideoError(
            f"{out}: it exists, and a live recording replaces nothing; choose another name"
        )
    failures: list[VideoError] = []
    frames = filtered_frames(with_progress(opened, progress), filters, library, models)
    save_video(
        _until_failure(frames, failures) if opened.is_live else frames, Path(out), opened.video
    )
    if failures:
        raise VideoError(f"{failures[0]}. What came before is in {out}")


def _until_failure(frames: Iterator[Frame], failures: list[VideoError]) -> Iterator[Frame]:
    """A loose cable must not cost a recording that cannot be made again."""
    yield from islice(frames, 1)
    try:
        yield from frames
    except VideoError as error:
        failures.append(error)


def filtered_frames(
    source: Source,
    filters: Sequence[PathLike] | PathLike,
    library: Library | None,
    models: str | None,
) -> Iterator[Frame]:
    chosen = _filters(filters, library, models)
    namer = library if "names" in chosen.names else None
    frames = track(source, library=namer, models=library.models if library else models)
    return chosen.over(frames, look_ahead=not source.is_live)


def _filters(
    filters: Sequence[PathLike] | PathLike, library: Library | None, models: str | None
) -> Filters:
    paths = [filters] if isinstance(filters, str | os.PathLike) else filters
    names = [each if isinstance(each, str) else str(Path(each).absolute()) for each in paths]
    return Filters(names, search_for(choose_pack(library.models if library else models)))
