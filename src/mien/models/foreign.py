"""A descriptor network that runs as its makers exported it, with the pixels made to suit."""

import numpy as np

from mien.geometry import Floats, Pixels
from mien.models.catalogue import SCALINGS, SFACE, Preparation
from mien.models.runtime import open_session

_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
_SIDES, _LARGEST_BATCH = range(32, 513), 64


class ForeignNetwork:
    """It raises a ValueError, which says why, for a model that cannot take a face."""

    def __init__(self, network: str | bytes, preparation: Preparation) -> None:
        self._session, self._preparation = open_session(network), preparation
        if len(inputs := self._session.get_inputs()) != 1:
            raise ValueError(f"it has {len(inputs)} inputs, not one")
        (self._input,) = inputs
        if self._input.type not in _TYPES:
            raise ValueError(f"it takes a {self._input.type}, not float32, float16 or uint8")
        if self._input.type == "tensor(uint8)":
            self._preparation = Preparation("0..255", preparation.bgr)
        shape = [n if isinstance(n, int) and n > 0 else None for n in self._input.shape]
        if len(shape) != 4 or 3 not in (shape[1], shape[3]):
            raise ValueError(f"it takes {self._input.shape}, not (N, 3, H, W) or (N, H, W, 3)")
        self._planar = shape[1] == 3
        height, width = (n or SFACE.side for n in (shape[2:] if self._planar else shape[1:3]))
        if height != width or width not in _SIDES:
            raise ValueError(f"it takes {width}x{height} px, not a square of 32 to 512")
        # Many exports leave the batch open and yet work on one face only.
        self.side, self._batch = width, shape[0] or 1
        if self._batch > _LARGEST_BATCH:
            raise ValueError(f"it takes {self._batch} faces at once, not {_LARGEST_BATCH} at most")
        self._output = self._session.get_outputs()[0].name

    def __call__(self, pictures: Pixels) -> list[Floats]:
        """Its first output (N, D), for RGB pictures (N, side, side, 3)."""
        centre, spread = (
            np.array(each, np.float32) for each in SCALINGS[self._preparation.scaling]
        )
        values = ((pictures - centre) / spread)[..., :: -1 if self._preparation.bgr else 1]
        values = values.transpose(0, 3, 1, 2) if self._planar else values
        values, size = values.astype(_TYPES[self._input.type]), self._batch
        rows = [self._run(values[at : at + size]) for at in range(0, len(values), size)]
        return [np.concatenate(rows, dtype=np.float32)]

    def _run(self, values: Floats) -> Floats:
        filled = np.resize(values, (self._batch, *values.shape[1:]))
        (output,) = self._session.run([self._output], {self._input.name: filled})
        if output.size != self._batch * max(output.shape[1:] or output.shape, default=1):
            raise ValueError(f"it gives {output.shape}, not one vector for each face")
        rows: Floats = output.reshape(self._batch, -1)
        return rows[: len(values)]
