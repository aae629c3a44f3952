"""Whatever gives frames, behind one name."""

import os
import threading
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from mien.media.camera import camera_frames
from mien.media.folders import PathLike
from mien.media.frame import Frame
from mien.media.parallel import Progress
from mien.media.photo import ImageLike, as_photo
from mien.media.video import Video, is_stream

SourceLike: TypeAlias = "PathLike | int | Iterable[ImageLike | Frame] | Source"


@dataclass(frozen=True)
class Source:
    frames: Iterable[Frame]
    video: Video | None = None  # if the frames are a recording's
    is_live: bool = False


def open_source(source: SourceLike, fps: float = 30, camera: str = "0") -> Source:
    """A video's path or address, "camera" or a camera's number, or pictures at `fps`."""
    if isinstance(source, Source):
        return source
    if isinstance(source, int) or (isinstance(source, str) and source == "camera"):
        return Source(
            newest(camera_frames(camera if source == "camera" else str(source))), is_live=True
        )
    if isinstance(source, str | os.PathLike):
        video = Video(str(source) if is_stream(source) else Path(source))
        is_live = is_stream(source) and not video.seconds
        return Source(newest(video), is_live=True) if is_live else Source(video, video)
    return Source(
        each if isinstance(each, Frame) else Frame(as_photo(each).at_least(1), number / fps)
        for number, each in enumerate(source)
    )


def with_progress(source: Source, progress: Progress | None) -> Source:
    """The same, telling how many seconds of a recording are done."""

    def frames(progress: Progress, seconds: float) -> Iterator[Frame]:
        for frame in source.frames:
            progress(int(frame.time), int(max(seconds, frame.time)) + 1)
            yield frame

    seconds = source.video and source.video.seconds
    return replace(source, frames=frames(progress, seconds)) if progress and seconds else source


def newest(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The latest frame each time. Those that came while the caller was busy are dropped."""
    changed = threading.Condition()
    waiting: list[Frame] = []
    ended: list[Exception | None] = []

    def read() -> None:
        failure, reading = None, iter(frames)
        try:
            for frame in reading:
                with changed:
                    waiting[:] = [frame]
                    changed.notify()
                if ended:
                    break
        except Exception as error:
            failure = error
        if isinstance(reading, Generator):
            reading.close()
        with changed:
            ended.append(failure)
            changed.notify()

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        while True:
            with changed:
                changed.wait_for(lambda: waiting or ended)
                if not waiting:
                    break
                frame = waiting.pop()
            yield frame
        if ended[0]:
            raise ended[0]
    finally:
        ended.append(None)
        reader.join(1)  # so that the camera is free again
