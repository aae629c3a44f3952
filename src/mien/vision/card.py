"""What a keypoint model says about itself, inside its own ONNX file."""

import json
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from mien.geometry import Floats
from mien.layouts import Layout
from mien.vision.framing import Framing

METADATA_KEY = "mien"
FORMAT_VERSION = 1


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
            return cls(
                Layout(names, mirror and tuple(mirror), tuple(map(tuple, layout["outlines"]))),
                Framing(
                    (width, height), framing["grey"], framing["whole_picture"], face and tuple(face)
                ),
                np.array(fields["shape"], dtype=float).reshape(len(names), 2),
                fields["recipe"],
                fields["data"],
                tuple(fields["licences"]),
            )
        except NotImplementedError:
            raise ValueError("a newer mien made it; upgrade mien") from None
        except (KeyError, TypeError, ValueError):
            raise ValueError("its description of itself is damaged; export it again") from None
