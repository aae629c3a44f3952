"""Writing frames as a video that browsers play, with its source's sound and timing."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path

import av
import cv2
from PIL import GifImagePlugin, Image

from mien.errors import VideoError
from mien.media.frame import Frame
from mien.media.kinds import SIGNATURE, Kind, kind_of
from mien.media.sound import carry_sound
from mien.media.video import Video
from mien.media.writing import atomically

_H264 = ("libx264", {"crf": "20", "preset": "veryfast"})
_VP9 = ("libvpx-vp9", {"crf": "30", "b": "0", "deadline": "realtime", "cpu-used": "6"})
# The container, the video's codec, and the sound's codecs: others are converted to the first.
_FORMATS = {
    ".mp4": ("mp4", _H264, ("aac", "mp3")),
    ".mov": ("mov", _H264, ("aac", "mp3")),
    ".mkv": ("matroska", _H264, ("aac", "mp3", "opus")),
    ".webm": ("webm", _VP9, ("opus", "vorbis")),
}
_TICK = Fraction(1, 90_000)  # of a second; the usual frame rates are whole numbers of these
_BT601, _UNSTATED = (6, 1, 1), 2  # FFmpeg's numbers for the matrix, primaries and transfer
_MATRICES = {1: "ITU709", 9: "BT2020"}


def check_video_path(path: Path) -> None:
    """Raises unless `save_video` may write here."""
    if path.suffix.lower() not in (*_FORMATS, ".gif"):
        raise VideoError(
            f"{path}: videos are written as {', '.join(_FORMATS)} or .gif; choose such a name"
        )
    if path.exists() and not _is_own(path):
        raise VideoError(f"{path}: it exists and mien did not make it; choose another name")


def save_video(frames: Iterable[Frame], path: Path, like: Video | None = None) -> None:
    """Writes the file whole or not at all. It replaces a video of mien's, but no other file."""
    check_video_path(path)
    frames = iter(frames)
    if (first := next(frames, None)) is None:
        raise VideoError(f"{path}: there are no frames to write")
    with atomically(path) as draft:
        try:
            if path.suffix.lower() == ".gif":
                _write_gif(first, frames, draft, like.seconds if like else None)
            else:
                _write_movie(first, frames, draft, path, like)
        except av.FFmpegError as error:
            raise VideoError(f"{path}: it could not be written ({error.strerror})") from error


def _mark(path: Path) -> str:
    """It holds the name, since an editor copies it into the user's own cut."""
    return f"{SIGNATURE} as {path.name!a}"


def _is_own(path: Path) -> bool:
    with suppress(VideoError), Video(path).opened() as container:
        return kind_of(path) is Kind.DRAWING or _mark(path) in container.metadata.values()
    return False


def _write_movie(
    first: Frame, rest: Iterator[Frame], path: Path, final: Path, like: Video | None
) -> None:
    container, (codec, options), sound_codecs = _FORMATS[final.suffix.lower()]
    flags = {"movflags": "faststart"} if container in ("mp4", "mov") else {}  # plays as it loads
    height, width = first.pixels.shape[:2]
    with ExitStack() as stack:
        out = stack.enter_context(av.open(f"file:{path}", "w", container, container_options=flags))
        out.metadata["comment"] = _mark(final)
        stream = out.add_stream(codec, like.rate if like else 30, options, time_base=_TICK)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height = width + width % 2, height + height % 2
        encoder.pix_fmt, encoder.time_base, encoder.thread_type = "yuv420p", _TICK, "AUTO"
        # The pixels go back through the matrix that they came by, so no colour shifts.
        colours = like.colours if like and like.colours[0] in (*_MATRICES, _UNSTATED) else _BT601
        encoder.colorspace, encoder.color_primaries, encoder.color_trc = colours
        if like:
            encoder.sample_aspect_ratio = like.pixel_shape ** (-1 if like.is_sideways else 1)
        source = like and stack.enter_context(like.opened())
        sound = carry_sound(like, source, out, sound_codecs) if like and source else iter(())
        heard, last = 0.0, -1
        for frame in chain([first], rest):
            pixels = frame.pixels
            if width % 2 or height % 2:
                pixels = cv2.copyMakeBorder(
                    pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE
                )
            picture = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
                format="yuv420p",
                dst_colorspace=_MATRICES.get(colours[0], "ITU601"),
                dst_color_range="MPEG",
            )
            picture.pts = last = max(round(frame.time / _TICK), last + 1)
            picture.time_base = _TICK
            out.mux(stream.encode(picture))
            while heard <= frame.time:
                heard = next(sound, float("inf"))
        out.mux(stream.encode())
        for _ in sound:
            pass


def _write_gif(first: Frame, rest: Iterator[Frame], path: Path, end: float | None) -> None:
    """Frame by frame, where Pillow's own writer would hold them all in memory."""
    height, width = first.pixels.shape[:2]
    with path.open("wb") as file:
        file.write(b"GIF89a" + struct.pack("<HH3x", width, height))
        file.write(b"!\xfe%c%b\0" % (len(SIGNATURE), SIGNATURE.encode()))
        file.write(b"!\xff\x0bNETSCAPE2.0\x03\x01\0\0\0")  # Loop for ever.
        shown, hundredths = round(100 * first.time), 10
        for frame, after in pairwise(chain([first], rest, [None])):
            assert frame is not None
            if after and (hundredths := round(100 * after.time) - shown) < 2:
                continue  # Browsers would slow such a frame to a tenth of a second.
            if end and not after:
                hundredths = round(100 * end) - shown
            shown += hundredths
            picture = Image.fromarray(frame.pixels)
            picture = picture.quantize(palette=picture.reduce(min(4, width, height)).quantize())
            file.writelines(
                GifImagePlugin.getdata(
                    picture, duration=10 * max(hundredths, 2), include_color_table=True
                )
            )
        file.write(b";")
