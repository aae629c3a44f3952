"""mien's own network: small, and built only of what runs fast on a CPU."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.training.networks.parts import Prediction, cell_centres

SIDE = 112
_SHARPNESS = 2.0  # small weights then already give a peaked map
_CLUES = 4  # values that each point takes from the features under it: an offset, and two more


def conv_norm(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, width: int, inner: int | None = None) -> None:
        super().__init__()
        self.first = conv_norm(width, inner or width)
        self.second = conv_norm(inner or width, width)
        nn.init.constant_(self.second.get_parameter("1.weight"), 0.2)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.second(self.first(x).relu_())
        return (x + change).relu_()


class Pyramid(nn.Module):
    """Carries what coarse maps know of the whole face down to the finest one."""

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.sides = nn.ModuleList(conv_norm(each, width, 1) for each in widths)
        self.mix = conv_norm(width, width)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        x = self.sides[-1](maps[-1])
        for side, finer in zip(self.sides[-2::-1], maps[-2::-1], strict=True):
            x = side(finer) + functional.interpolate(x, finer.shape[2:])
        mixed: Tensor = self.mix(x.relu_())
        return mixed.relu_()


class PointHead(nn.Module):
    """Finds each point on a coarse map, reads its offset there, then corrects the whole shape.

    Maps learn from few faces, since a feature means the same anywhere. The correction sees all
    points at once, which keeps a hidden one in its place.
    """

    def __init__(self, width: int, summary: int, count: int, hidden: int = 96) -> None:
        super().__init__()
        self.maps = nn.Conv2d(width, count, 1, bias=False)
        self.readers = nn.Parameter(0.02 * torch.randn(count, _CLUES, width))
        self.gather = nn.Linear(count * _CLUES, hidden)
        self.correct = nn.Linear(hidden, 2 * count)
        self.presence = nn.Linear(summary, 1)
        nn.init.zeros_(self.correct.weight)
        nn.init.zeros_(self.correct.bias)

    def forward(self, features: Tensor, coarsest: Tensor) -> Prediction:
        # Half precision would round a point to a third of a pixel.
        with torch.autocast(features.device.type, enabled=False):
            features, (height, width) = features.float(), features.shape[2:]
            maps = _SHARPNESS * self.maps(features).contiguous()  # (N, K, H, W)
            attention = maps.flatten(2).softmax(2)  # (N, K, HW)
            rows, columns = cell_centres(height, maps.device), cell_centres(width, maps.device)
            cells = torch.stack([columns.repeat(height), rows.repeat_interleave(width)], 1)
            under = attention @ features.flatten(2).transpose(1, 2)  # (N, K, C)
            clues = (under[:, :, None] * self.readers).sum(3)  # (N, K, _CLUES)
            points = attention @ cells + 0.1 * clues[..., :2]
            shape = torch.cat([4 * points, clues[..., 2:]], 2).flatten(1)
            correction = self.correct(self.gather(shape).relu()).reshape(points.shape)
            presence = self.presence(coarsest.float().mean((2, 3)))[:, 0]
        return Prediction(points + 0.05 * correction, maps, presence)


class Compact(nn.Module):
    """112 px RGB in; maps of 14, 7 and 4 cells a side; points and presence out."""

    def __init__(self, count: int) -> None:
        super().__init__()
        relu = nn.ReLU(inplace=True)
        self.fine = nn.Sequential(
            *(conv_norm(3, 32, 6, 4), relu),
            *(conv_norm(32, 32), relu),
            *(conv_norm(32, 48, stride=2), relu, Residual(48)),
        )
        self.middle = nn.Sequential(conv_norm(48, 80, stride=2), relu, Residual(80))
        self.coarse = nn.Sequential(conv_norm(80, 112, stride=2), relu, Residual(112))
        self.pyramid = Pyramid([48, 80, 112], 48)
        self.head = PointHead(48, 112, count)

    def forward(self, pictures: Tensor) -> Prediction:
        fine = self.fine(pictures)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        prediction: Prediction = self.head(self.pyramid([fine, middle, coarse]), coarse)
        return prediction
