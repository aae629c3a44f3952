"""Any network, with the steps before and after it that all recipes share."""

import torch
from torch import Tensor, nn

from mien.errors import ModelError
from mien.geometry import Floats
from mien.training.networks.parts import Prediction

_DARKEST = 8  # grey levels; it keeps a black picture from being divided by zero
_SPREAD = 0.25  # about how far points stray from their mean, so that outputs need be only ~1


class Marker(nn.Module):
    """Pictures (N, C, H, W) of 0-255 in, a `Prediction` out.

    The network is shown each picture relative to its own brightness. If it gives plain numbers
    (N, 2K) or (N, K, 2), they are taken as offsets from the mean shape.
    """

    shape: Tensor

    def __init__(self, network: nn.Module, shape: Floats) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("shape", torch.tensor(shape, dtype=torch.float32))
        self.cpu()

    def forward(self, pictures: Tensor) -> Prediction:
        gain = 2 / (pictures.mean((1, 2, 3), keepdim=True) + _DARKEST)
        output = self.network(pictures * gain - 2)
        if isinstance(output, Prediction):
            return output
        if output.numel() != pictures.shape[0] * self.shape.numel():
            raise ValueError(f"it gives {tuple(output.shape)}")
        return Prediction(self.shape + _SPREAD * output.float().reshape(-1, *self.shape.shape))

    @torch.no_grad()
    def check(self, pictures: Tensor) -> None:
        """Raises unless the network suits these pictures and the number of points."""
        try:
            self.eval()(pictures)
        except (RuntimeError, ValueError) as error:
            wanted = (
                f"(N, {', '.join(map(str, pictures.shape[1:]))}) and give (N, {self.shape.numel()})"
            )
            raise ModelError(f"the network must take {wanted}, but: {error}") from error
