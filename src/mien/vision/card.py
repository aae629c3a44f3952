"""What a keypoint model says about itself, inside its own ONNX file."""

import json
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from mien.geometry import Floats
from mien.layouts import MAX_POINTS, Layout
from mien.vision.framing import Framing

METADATA_KEY = "mien"
FORMAT_VERSION = 1
MAX_SIDE = 4096  # px of a network's input


@dataclass(frozen=True, eq=False)
class Card:
    """All that is needed to use a network, and where it came from."""

    layout: Layout
    framing: Framing
    shape: Floats  # (K, 2): the training faces' mean, in px of the input
    recipe: str
    data: str
    licences: tuple[str, ...]  # the terms that it inherits from its data and starting weights

    def to_json(self) -> str:
        fields = asdict(self) | {"shape": self.shape.round(3).tolist()}
        return json.dumps({"format": FORMAT_VERSION} | fields)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Raises ValueError, with the cause, for what this version cannot read."""
        try:
            fields = json.loads(text)
            if fields["format"] > FORMAT_VERSION:
                raise NotImplementedError
            layout, framing = fields["layout"], fields["framing"]
            names, mirror = tuple(map(str, layout["names"])), layout["mirror"]
            (width, height), face = framing["size"], framing["face"]
            outlines = tuple(map(tuple, layout["outlines"]))
            card = cls(
                Layout(names, tuple(mirror) if mirror else None, outlines),
                Framing(
                    (width, height),
                    bool(framing["grey"]),
                    bool(framing["whole_picture"]),
                    tuple(face) if face else None,
                ),
                np.array(fields["shape"], dtype=float).reshape(len(names), 2),
                str(fields["recipe"]),
                str(fields["data"]),
                tuple(map(str, fields["licences"])),
            )
            if not card._is_sound():
                raise ValueError
            return card
        except NotImplementedError:
            raise ValueError("a newer mien made it; upgrade mien") from None
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
            raise ValueError("its description of itself is damaged; export it again") from None

    def _is_sound(self) -> bool:
        """Whether its indices are of its points, and its places within reach of its input."""
        layout, framing, points = self.layout, self.framing, range(len(self.layout))
        indices = [*(layout.mirror or ()), *(point for line in layout.outlines for point in line)]
        x, y, face_size = framing.face or (0, 0, 1)
        return (
            0 < len(points) <= MAX_POINTS
            and all(type(number) is int for number in (*indices, *framing.size))
            and all(index in points for index in indices)
            and sorted(layout.mirror or points) == list(points)
            and all(0 < side <= MAX_SIDE for side in framing.size)
            and all(abs(place) < 10 * MAX_SIDE for place in (x, y, face_size, *self.shape.flat))
            and face_size >= 1
        )
