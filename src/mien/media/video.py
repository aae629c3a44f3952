"""From a video file or a stream to upright RGB frames."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from PIL import Image, ImageOps, UnidentifiedImageError

from mien.errors import VideoError
from mien.geometry import Pixels
from mien.media.decoding import explained
from mien.media.frame import Frame
from mien.media.kinds import Kind, kind_of

MAX_PIXELS = 36_000_000  # a frame of 8K
_ANIMATED = ("GIF", "PNG", "WEBP")
_PATIENCE_SECONDS = 10  # for a stream


def is_stream(source: object) -> bool:
    return isinstance(source, str) and bool(re.match(r"[a-zA-Z][\w+]+://", source))


def is_video(path: Path) -> bool:
    """Whether a file moves. An animated picture does, though a scan takes it for a photo."""
    with explained(path):
        kind = kind_of(path)
        if kind in (Kind.PHOTO, Kind.DRAWING):
            with suppress(UnidentifiedImageError), Image.open(path, formats=_ANIMATED) as image:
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
            self._check_size(codec.width, codec.height)
            self.start = (container.start_time or 0) / av.time_base
            self.seconds = container.duration and container.duration / av.time_base  # None if live
            self.rate = Fraction(str(stream.average_rate or stream.guessed_rate or 30))
            self.pixel_shape = Fraction(str(stream.sample_aspect_ratio or 1))
            self.colours = codec.colorspace, codec.color_primaries, codec.color_trc
            self.is_sideways = self.is_damaged = False  # known once its frames have been read

    def __str__(self) -> str:
        return re.sub(r"://[^/]*@", "://", str(self.source))  # without a camera's password

    def __iter__(self) -> Iterator[Frame]:
        size, time, restart, step = None, -1 / float(self.rate), 0.0, 1 / float(self.rate)
        with self.opened() as container:
            stream = container.streams[self._index]
            assert isinstance(stream, av.VideoStream)
            # Threads for whole frames would hold a live stream's frames back.
            stream.codec_context.thread_type = "AUTO" if self.seconds else "SLICE"
            for frame in (
                each for packet in container.demux(stream) for each in self.decoded(packet)
            ):
                self._check_size(frame.width, frame.height)
                pixels = self._upright(frame)
                size = size or (pixels.shape[1], pixels.shape[0])
                if pixels.shape[1::-1] != size:  # as when a phone is turned during a call
                    pixels = np.asarray(ImageOps.pad(Image.fromarray(pixels), size))
                stated = time + step if frame.time is None else frame.time - self.start + restart
                if stated < time - 1:  # Files that were joined each count from their own start.
                    restart += time + step - stated
                time = stated if stated > time else time + step
                yield Frame(pixels, time)
        if size is None:
            raise VideoError(f"{self}: it has no frames; copy it from its source again")

    def decoded(self, packet: "av.Packet[Any]") -> list[Any]:
        """Like a player, it passes over a damaged packet."""
        self.is_damaged |= packet.is_corrupt
        try:
            return list(packet.decode())
        except av.FFmpegError:
            self.is_damaged = True
            return []

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise VideoError(f"{self}: its frames are larger than 8K; make a smaller copy")

    def _upright(self, frame: av.VideoFrame) -> Pixels:
        """Turned and mirrored as its display matrix says."""
        pixels: Pixels = frame.to_ndarray(format="rgb24")
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return pixels
        x_by_x, y_by_x, _, x_by_y, y_by_y = struct.unpack_from("5i", bytes(matrix))
        self.is_sideways = abs(y_by_x) > abs(x_by_x)
        if self.is_sideways:
            pixels, x_by_x, y_by_y = cv2.transpose(pixels), x_by_y, y_by_x
        for axis, direction in enumerate((y_by_y, x_by_x)):
            pixels = cv2.flip(pixels, axis) if direction < 0 else pixels
        return pixels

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
