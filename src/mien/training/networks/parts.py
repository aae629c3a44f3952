"""What every network shares: its result, its coordinates, and its form for export."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval


class Prediction(NamedTuple):
    """A network's answer. Points run from -1 at the input's left or top edge to 1 at the other."""

    points: Tensor  # (N, K, 2)
    maps: Tensor | None = None  # (N, K, H, W), high where each point lies
    presence: Tensor | None = None  # (N,), the logit that the input holds a face


def fold_norms(network: nn.Module) -> None:
    """Merges each batch norm into the convolution before it, which keeps its weights' names."""
    for layers in [each for each in network.eval().modules() if type(each) is nn.Sequential]:
        for index, (conv, norm) in enumerate(pairwise(list(layers))):
            if (
                type(conv) is nn.Conv2d
                and type(norm) is nn.BatchNorm2d
                and norm.track_running_stats
            ):
                layers[index], layers[index + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()


def cell_centres(count: int, device: torch.device | None = None) -> Tensor:
    """The places (count,) of a map's columns or rows."""
    return (2 * torch.arange(count, device=device) + 1) / count - 1
