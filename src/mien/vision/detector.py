"""What the search for faces needs of a detector."""

from typing import Protocol

from mien.face import Face
from mien.geometry import Pixels

WINDOW = 128  # px of the square in which one face is inspected
FACE_IN_WINDOW = 64.0  # px; 48 places the points worse, and 90 or 120 no better


class Detector(Protocol):
    largest_face: float  # px beyond which a face is better found on a smaller copy
    smallest_face: float  # px below which faces start to be missed
    hint_score: float  # the least score that is worth a closer look
    faint_score: float  # below it, that look makes do with the pixels at hand
    upright_score: float  # a score that faces do not reach when they are the wrong way up

    def detect(self, pixels: Pixels, threshold: float) -> list[Face]:
        """The upright faces in a picture, at its own scale, as the model's makers find them."""

    def inspect(self, window: Pixels) -> Face | None:
        """The upright face of about `FACE_IN_WINDOW` px in the middle of a window, if any."""
