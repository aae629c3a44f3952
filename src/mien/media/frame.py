"""One picture of a video. It stands apart so that using it does not load PyAV."""

from dataclasses import dataclass, field

from mien.geometry import Pixels


@dataclass(frozen=True)
class Frame:
    pixels: Pixels = field(repr=False)
    time: float  # seconds from the start
