"""Reading many photos at once: the work on each one, and keeping every core busy with it."""

import io
import math
import os
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from mien.errors import PhotoError
from mien.face import Face
from mien.geometry import Floats, Size, fit_similarity, transform
from mien.media.decoding import PhotoFile, explained
from mien.media.folders import Found, PathLike, digest_of, stamp_of, walk
from mien.media.kinds import Kind, kind_of
from mien.media.parallel import CORES, Budget, Progress
from mien.media.photo import Photo
from mien.media.worker import Crashed, apart
from mien.models.catalogue import SFACE, STANDARD, Pack
from mien.models.weights import converted_path
from mien.people.versions import sketch_of
from mien.vision.keypoints import keypoint_model
from mien.vision.pipeline import describer_for, detect_and_describe, search_for

_THUMBNAIL_SIDE, _THUMBNAIL_MARGIN = 144, 16  # px: wide enough for every pack's crop
_JOBS_A_CORE = 8  # in flight, so that one slow photo does not idle the other cores
# What a photo takes while it is searched, as measured at 12 MP. A JPEG is decoded at a lesser size.
_SEARCH_BYTES, _JPEG_PIXEL_BYTES, _OTHER_PIXEL_BYTES = 16e6, 1, 8
_memory = Budget(450e6)  # shared by all cores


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
    has_changed: bool = False  # meanwhile, so that the error says nothing of the digest's photo


_Job: TypeAlias = tuple[Reading, Future[Reading] | None]  # so far, and when more work is done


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


def load_usual_pack() -> None:
    """For a worker that has yet to hear which pack is wanted. It fetches and converts nothing."""
    if all(converted_path(weights).exists() for weights in STANDARD.weights):
        search_for(STANDARD)
        describer_for(STANDARD)


def locate(
    photo: Photo, pack: Pack, threshold: float | None, keypoints: str | None = None
) -> Analysis:
    """The faces in a photo, with the points of the model that `keypoints` names."""
    search = search_for(pack, threshold)
    if keypoints is None:
        return Analysis(photo.size, search(photo))
    marker = keypoint_model(keypoints)
    return Analysis(photo.size, [marker(photo, face) for face in marker.subjects(photo, search)])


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
    own = [f"{library}{end}" for end in ("", "-wal", "-shm")] if library else []
    files = [file for file in walk(paths) if file.real not in own]
    if len(paths) == len(files) == 1 and files[0].named:
        try:
            with explained(path := Path(files[0].real)):
                if kind_of(path) not in (Kind.PHOTO, Kind.DRAWING):
                    Photo(path)  # It says what the file is instead, before any decoder runs.
        except PhotoError as error:
            return [replace(files[0], error=error.cause)]
    return files


def detect_all(
    paths: Sequence[PathLike],
    pack: Pack,
    threshold: float,
    keypoints: str | None,
    skipped: Counter[Kind],
    progress: Progress,
) -> Iterator[PhotoResult]:
    """The faces in each photo at or under the paths. Other files are counted in `skipped`."""
    files = files_at(paths)
    work = partial(locate, pack=pack, threshold=threshold, keypoints=keypoints)
    for reading in photos_among(read_files(files, work), len(files), progress, skipped):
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
    photo needs the `work`. Both are called in the caller's thread, and the `work` in a worker.
    """
    with ExitStack() as stack:
        # These threads mostly wait for the worker, which then always has its next photos at hand.
        pool = executor or stack.enter_context(ThreadPoolExecutor(2 * CORES))

        def fingerprinted(file: Found) -> _Job:
            if file.error:
                return Reading(file, error=file.error), None
            if digest := remembered(file):
                return Reading(file, digest=digest), None
            return Reading(file), pool.submit(_fingerprint, file)

        def analysed(reading: Reading) -> _Job:
            if reading.digest is None or not wanted(reading.digest):
                return reading, None
            return reading, pool.submit(apart, partial(_examine, reading, work))

        fingerprints = _in_order(map(fingerprinted, files), pool, stack)
        yield from map(_unless_changed, _in_order(map(analysed, fingerprints), pool, stack))


def read_here(file: Found, work: Callable[[Photo], Analysis]) -> Reading:
    """One file's reading, in this process and thread."""
    reading = Reading(file, error=file.error) if file.error else _fingerprint(file)
    return _unless_changed(_examine(reading, work)) if reading.digest else reading


def _in_order(jobs: Iterable[_Job], pool: Executor, stack: ExitStack) -> Iterator[Reading]:
    waiting, in_flight = deque[_Job](), 0
    stack.callback(lambda: [future.cancel() for _, future in waiting if future])

    def oldest() -> Reading:
        nonlocal in_flight
        reading, future = waiting.popleft()
        in_flight -= future is not None
        try:
            return future.result() if future else reading
        except Crashed as crash:
            way_out = "copy it from its source again, or move it away"
            return replace(reading, error=f"reading it crashed a worker ({crash}); {way_out}")

    for reading, future in jobs:
        waiting.append((reading, future))
        in_flight += future is not None
        most = _JOBS_A_CORE * getattr(pool, "cores", CORES)  # A cluster's come and go.
        while waiting and (in_flight > most or waiting[0][1] is None):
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
    try:
        header = PhotoFile(Path(reading.file.real))
        pixel_bytes = _JPEG_PIXEL_BYTES if header.scales_cheaply else _OTHER_PIXEL_BYTES
        with _memory.spending(_SEARCH_BYTES + pixel_bytes * math.prod(header.size)):
            return replace(reading, analysis=work(Photo(header.path)))
    except PhotoError as error:
        return replace(reading, error=error.cause)


def _unless_changed(reading: Reading) -> Reading:
    """Asked where the file was listed, since another machine may round its times otherwise."""
    if not (reading.digest and (reading.analysis or reading.error)):
        return reading
    try:
        path = Path(reading.file.real)  # A backup's hard link changes its stamp, but nothing else.
        if stamp_of(path.stat()) == reading.file.stamp or digest_of(path) == reading.digest:
            return reading
        cause = "it changed while it was being read; try again"
    except OSError as error:
        cause = str(error.strerror).lower()
    return replace(reading, analysis=None, error=cause, has_changed=True)
