"""Carrying a video's sound over into a new file."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from mien.media.video import Video

_RATE = 48_000  # samples a second, of sound that is converted


def carry_sound(
    video: Video, source: InputContainer, out: OutputContainer, codecs: tuple[str, ...]
) -> Iterator[float]:
    """Adds a track now, and fills it as it is gone through. It gives the seconds that are done.

    Sound in one of the `codecs` is copied, and any other is converted to the first.
    """
    track = next((each for each in source.streams.audio if each.codec_context), None)
    if track is None:
        return iter(())
    packets = _timed(source.demux(track), video.start)
    # A broadcast's sound can change its form at any packet.
    if track.codec_context.codec.canonical_name in codecs and source.format.name != "mpegts":
        return _copied(packets, out, out.add_stream_from_template(track))
    layout = "mono" if track.codec_context.channels == 1 else "stereo"
    target = out.add_stream("libopus" if codecs[0] == "opus" else codecs[0], _RATE, layout=layout)
    return _converted(video, packets, out, target, layout)


def _timed(
    packets: Iterator["av.Packet[Any]"], start: float
) -> Iterator[tuple["av.Packet[Any]", float]]:
    """Packets whose times count from the video's start and never go back, with their seconds."""
    shift, due, seconds = None, None, 0.0
    for packet in packets:
        if packet.pts is not None and packet.time_base:
            tick = Fraction(str(packet.time_base))
            shift = -round(start / tick) if shift is None else shift
            if due is not None and packet.pts + shift < due - 1 / tick:  # where files were joined
                shift = due - packet.pts
            packet.pts = packet.dts = packet.pts + shift
            due, seconds = packet.pts + (packet.duration or 1), float(packet.pts * tick)
        yield packet, seconds


def _copied(
    packets: Iterator[tuple["av.Packet[Any]", float]], out: OutputContainer, target: Any
) -> Iterator[float]:
    for packet, seconds in packets:
        yield seconds
        if packet.size:
            packet.stream = target
            out.mux(packet)


def _converted(
    video: Video,
    packets: Iterator[tuple["av.Packet[Any]", float]],
    out: OutputContainer,
    target: Any,
    layout: str,
) -> Iterator[float]:
    resamplers: dict[object, av.AudioResampler] = {}
    due = None
    for packet, seconds in packets:
        yield seconds
        for frame in video.decoded(packet):
            form = frame.format.name, frame.layout.name, frame.sample_rate
            if form not in resamplers:
                resamplers[form] = av.AudioResampler("fltp", layout, _RATE)
            for piece in resamplers[form].resample(frame):
                # Pieces follow each other without a seam, unless the source has a real gap.
                stated = round(_RATE * (seconds if piece.time is None else piece.time))
                piece.pts = stated if due is None or stated > due + _RATE // 20 else due
                piece.time_base, due = Fraction(1, _RATE), piece.pts + piece.samples
                out.mux(target.encode(piece))
    out.mux(target.encode())
