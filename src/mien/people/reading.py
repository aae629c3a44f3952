"""Reading many photos at once: the work on each one, and keeping every core busy with it."""

import io
import os
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mien.errors import PhotoError
from mien.face import Face
from mien.geometry import Floats, Size, fit_similarity, transform
from mien.media.decoding import explained
from mien.media.folders import Found, PathLike, digest_of, stamp_of, walk
from mien.media.kinds import Kind, kind_of
from mien.media.parallel import CORES, Progress
from mien.media.photo import Photo
from mien.models.catalogue import SFACE, Pack
from mien.people.versions import sketch_of
from mien.vision.keypoints import KeypointModel
from mien.vision.pipeline import detect, detect_and_describe

_THUMBNAIL_SIDE, _THUMBNAIL_MARGIN = 144, 16  # px: wide enough for every pack's crop
_LOOKAHEAD = 8 * CORES  # jobs in flight, so that one slow photo does not idle the other cores


@dataclass(frozen=True)
class Thumbnail:
    """An upright face, from which another pack can describe it when its photo is out of reach."""

    jpeg: bytes
    keypoints: Floats


@dataclass(frozen=True)
class Analysis:
    """What was found in one picture."""

    size: Size
    faces: list[Face]
    sketch: bytes = b""
    thumbnails: list[Thumbnail] = field(default_factory=list)


@dataclass(frozen=True)
class Reading:
    """One file's outcome. A photo with neither analysis nor error was already known."""

    file: Found
    kind: Kind = Kind.PHOTO
    digest: bytes | None = None
    analysis: Analysis | None = None
    error: str | None = None


@dataclass(frozen=True)
class PhotoResult:
    """A photo's faces, or why it could not be read."""

    path: str
    size: Size | None = None
    faces: list[Face] = field(default_factory=list)
    error: str | None = None

    def record(self, *, people: bool = True) -> dict[str, Any]:
        """The photo as JSON, with or without who its faces are."""
        width, height = self.size or (None, None)
        faces = [face.record(people=people) for face in self.faces]
        record = {"path": self.path, "width": width, "height": height, "faces": faces}
        return record | {"error": self.error} if self.error else record


def locate(
    photo: Photo, pack: Pack, threshold: float | None, marker: KeypointModel | None = None
) -> Analysis:
    """The faces in a photo, with a model's points if one is given."""
    return Analysis(
        photo.size, detect(photo, models=pack.name, threshold=threshold, keypoints=marker or 5)
    )


def analyse(photo: Photo, pack: Pack, threshold: float | None) -> Analysis:
    """The faces in a photo, with descriptors and thumbnails."""
    faces = detect_and_describe(photo, pack, threshold)
    return Analysis(
        photo.size, faces, sketch_of(photo), [_thumbnail(photo, face) for face in faces]
    )


def _thumbnail(photo: Photo, face: Face) -> Thumbnail:
    affine = fit_similarity(face.keypoints, np.array(SFACE.template) + _THUMBNAIL_MARGIN)
    jpeg = io.BytesIO()
    pixels = photo.warp(affine, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=85)
    return Thumbnail(jpeg.getvalue(), transform(affine, face.keypoints))


def files_at(paths: PathLike | Sequence[PathLike], library: Path | None = None) -> list[Found]:
    """The files to read. A lone file that is no photo is an error, not something to pass over."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    # Opening and closing one of SQLite's files would drop every lock that it holds on them.
    own = [f"{library.resolve()}{end}" for end in ("", "-wal", "-shm")] if library else []
    files = [file for file in walk(paths) if file.real not in own]
    if len(paths) == len(files) == 1 and files[0].named:
        try:
            Photo(files[0].real)
        except PhotoError as error:
            return [replace(files[0], error=error.cause)]
    return files


def detect_all(
    paths: Sequence[PathLike],
    pack: Pack,
    threshold: float,
    marker: KeypointModel | None,
    skipped: Counter[Kind],
    progress: Progress,
) -> Iterator[PhotoResult]:
    """The faces in each photo at or under the paths. Other files are counted in `skipped`."""
    files = files_at(paths)
    readings = read_files(files, partial(locate, pack=pack, threshold=threshold, marker=marker))
    for reading in photos_among(readings, len(files), progress, skipped):
        if reading.analysis:
            yield PhotoResult(reading.file.path, reading.analysis.size, reading.analysis.faces)
        else:
            yield PhotoResult(reading.file.path, error=reading.error)


def photos_among(
    readings: Iterable[Reading], total: int, progress: Progress | None, skipped: Counter[Kind]
) -> Iterator[Reading]:
    """The readings of photos, good or broken. It counts the rest, and reports progress."""
    for done, reading in enumerate(readings, 1):
        if reading.kind is Kind.PHOTO:
            yield reading
        else:
            skipped[reading.kind] += 1
        if progress:
            progress(done, total)


def read_files(
    files: Iterable[Found],
    work: Callable[[Photo], Analysis],
    *,
    remembered: Callable[[Found], bytes | None] = lambda file: None,
    wanted: Callable[[bytes], bool] = lambda digest: True,
    executor: Executor | None = None,
) -> Generator[Reading, None, None]:
    """A reading for each file, in order. Closing the iterator cancels the work that waits.

    `remembered` may give a file's digest without reading it, and `wanted` says whether a digest's
    photo needs the `work`. Both are called in the caller's thread.
    """
    with ExitStack() as stack:
        pool = executor or stack.enter_context(ThreadPoolExecutor(CORES))

        def fingerprinted(file: Found) -> Reading | Future[Reading]:
            if file.error:
                return Reading(file, error=file.error)
            if digest := remembered(file):
                return Reading(file, digest=digest)
            return pool.submit(_fingerprint, file)

        def analysed(reading: Reading) -> Reading | Future[Reading]:
            needed = reading.digest is not None and wanted(reading.digest)
            return pool.submit(_examine, reading, work) if needed else reading

        fingerprints = _in_order(map(fingerprinted, files), stack)
        yield from _in_order(map(analysed, fingerprints), stack)


def _in_order(jobs: Iterable[Reading | Future[Reading]], stack: ExitStack) -> Iterator[Reading]:
    waiting: deque[Reading | Future[Reading]] = deque()
    stack.callback(lambda: [job.cancel() for job in waiting if not isinstance(job, Reading)])

    def oldest() -> Reading:
        job = waiting.popleft()
        return job if isinstance(job, Reading) else job.result()

    for job in jobs:
        waiting.append(job)
        if len(waiting) > _LOOKAHEAD:
            yield oldest()
    while waiting:
        yield oldest()


def _fingerprint(file: Found) -> Reading:
    path = Path(file.real)
    try:
        with explained(path):
            kind = kind_of(path)
            if kind is not Kind.PHOTO and not (kind is Kind.DRAWING and file.named):
                return Reading(file, kind)
            return Reading(file, digest=digest_of(path))
    except PhotoError as error:
        return Reading(file, error=error.cause)


def _examine(reading: Reading, work: Callable[[Photo], Analysis]) -> Reading:
    path = Path(reading.file.real)
    try:
        analysis = work(Photo(path))
        with explained(path):
            if stamp_of(path.stat()) != reading.file.stamp:
                raise PhotoError(path, "it changed while it was being read; try again")
    except PhotoError as error:
        return replace(reading, error=error.cause)
    return replace(reading, analysis=analysis)
