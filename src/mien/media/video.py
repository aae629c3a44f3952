"""From a video file or a stream to upright RGB frames."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.container import InputContainer
from PIL import Image

from mien.errors import VideoError
from mien.geometry import Pixels
from mien.media.decoding import explained
from mien.media.kinds import Kind, kind_of

MAX_PIXELS = 36_000_000  # a frame of 8K
_PATIENCE_SECONDS = 10  # for a stream
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True)
class Frame:
    pixels: Pixels = field(repr=False)
    time: float  # seconds from the start


def is_stream(source: object) -> bool:
    return isinstance(source, str) and bool(re.match(r"[a-zA-Z][\w+]+://", source))


def is_video(path: Path) -> bool:
    """Whether a file moves. An animated GIF does, though a scan takes it for a photo."""
    with explained(path):
        kind = kind_of(path)
        if path.suffix.lower() == ".gif":
            with Image.open(path) as image:
                return bool(getattr(image, "is_animated", False))
    return kind in (Kind.VIDEO, Kind.OTHER)


class Video:
    """A video whose header has been read. Its frames can be gone through any number of times."""

    def __init__(self, source: str | Path) -> None:
        self.source = source
        with self.opened() as container:
            if (stream := container.streams.best("video")) is None or not stream.codec_context:
                raise VideoError(f"{self}: it has no video track that can be decoded")
            assert isinstance(stream, av.VideoStream)
            codec, self._index = stream.codec_context, stream.index
            if codec.width * codec.height > MAX_PIXELS:
                raise VideoError(f"{self}: its frames are larger than 8K; make a smaller copy")
            self.start = (container.start_time or 0) / av.time_base
            self.seconds = container.duration and container.duration / av.time_base  # None if live
            self.rate = Fraction(str(stream.average_rate or stream.guessed_rate or 30))
            self.pixel_shape = Fraction(str(stream.sample_aspect_ratio or 1))
            self.colours = codec.colorspace, codec.color_primaries, codec.color_trc
            self.is_sideways = False  # known once a frame has been read

    def __str__(self) -> str:
        return re.sub(r"://[^/]*@", "://", str(self.source))  # without a camera's password

    def __iter__(self) -> Iterator[Frame]:
        size, time = None, -1 / float(self.rate)
        with self.opened() as container:
            stream = container.streams[self._index]
            assert isinstance(stream, av.VideoStream)
            # Threads for whole frames would hold a live stream's frames back.
            stream.codec_context.thread_type = "AUTO" if self.seconds else "SLICE"
            for frame in container.decode(stream):
                size = size or (frame.width, frame.height)  # A call's recording changes size.
                pixels: Pixels = frame.to_ndarray(width=size[0], height=size[1], format="rgb24")
                if (turn := round(frame.rotation) % 360) in _TURNS:
                    pixels, self.is_sideways = cv2.rotate(pixels, _TURNS[turn]), turn != 180
                stated = None if frame.time is None else frame.time - self.start
                time = stated if stated is not None and stated > time else time + 1 / self.rate
                yield Frame(pixels, time)
        if size is None:
            raise VideoError(f"{self}: it has no frames; copy it from its source again")

    @contextmanager
    def opened(self) -> Iterator[InputContainer]:
        try:
            if is_stream(self.source):
                container = av.open(str(self.source), timeout=_PATIENCE_SECONDS)
            else:  # A playlist in a file must not lead off the machine.
                local = {"protocol_whitelist": "file"}
                name = f"file:{Path(self.source).absolute()}"
                container = av.open(name, container_options=local)
            with container:
                yield container
        except av.InvalidDataError as error:
            cause = "it is no video, or a damaged or cut-off one; copy it from its source again"
            raise VideoError(f"{self}: {cause}") from error
        except av.FFmpegError as error:
            raise VideoError(f"{self}: {str(error.strerror).lower()}") from error
