"""Networks on ResNet-18 and ResNet-50. Their parts are named as in the published weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mien.training.networks.compact import PointHead, Pyramid, Residual, conv_norm
from mien.training.networks.parts import Prediction, cell_centres

_PEAK_RADIUS = 9  # px around a map's peak that count toward its point


class _Block(nn.Module):
    """Two 3x3 convolutions, or a bottleneck of three, beside a shortcut."""

    def __init__(self, inputs: int, inner: int, outputs: int, stride: int) -> None:
        super().__init__()
        if inner == outputs:
            plan = [(inputs, inner, 3, stride), (inner, outputs, 3, 1)]
        else:
            plan = [(inputs, inner, 1, 1), (inner, inner, 3, stride), (inner, outputs, 1, 1)]
        self._depth = len(plan)
        for number, shape in enumerate(plan, 1):
            for name, layer in zip(("conv", "bn"), conv_norm(*shape), strict=True):
                self.add_module(f"{name}{number}", layer)
        self.downsample = (
            conv_norm(inputs, outputs, 1, stride) if inputs != outputs else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        shortcut = self.downsample(x)
        for number in range(1, self._depth + 1):
            x = self.get_submodule(f"bn{number}")(self.get_submodule(f"conv{number}")(x))
            x = (x + shortcut if number == self._depth else x).relu_()
        return x


class ResNet(nn.Module):
    """Gives the map of each stage, from 1/4 of the input's size on."""

    def __init__(self, depth: int, channels: int, stages: int = 4) -> None:
        super().__init__()
        blocks, growth = {18: ((2, 2, 2, 2), 1), 50: ((3, 4, 6, 3), 4)}[depth]
        self.depth, self.widths = depth, [64 * growth * 2**stage for stage in range(stages)]
        self.conv1, self.bn1 = conv_norm(channels, 64, 7, 2)
        for stage, (inputs, width) in enumerate(zip([64, *self.widths], self.widths, strict=False)):
            first = _Block(inputs, width // growth, width, 2 if stage else 1)
            rest = (_Block(width, width // growth, width, 1) for _ in range(blocks[stage] - 1))
            self.add_module(f"layer{stage + 1}", nn.Sequential(first, *rest))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = [functional.max_pool2d(self.bn1(self.conv1(pictures)).relu_(), 3, 2, 1)]
        for stage in range(1, len(self.widths) + 1):
            maps.append(self.get_submodule(f"layer{stage}")(maps[-1]))
        return maps[1:]


class Regressor(nn.Module):
    """ResNet-18 on grey pictures, with coordinates in place of its classes."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.backbone = ResNet(18, channels=1)
        self.points = nn.Linear(512, 2 * count)

    def forward(self, pictures: Tensor) -> Tensor:
        points: Tensor = self.points(self.backbone(pictures)[-1].mean((2, 3)))
        return points


class Teacher(nn.Module):
    """ResNet-18 under mien's own head: too slow to ship, good for labelling faces.

    A narrow stage stands in for its last, which has most of the weights and helps least.
    """

    def __init__(self, count: int) -> None:
        super().__init__()
        self.backbone = ResNet(18, channels=3, stages=3)
        self.coarse = nn.Sequential(conv_norm(256, 160, stride=2), nn.ReLU(), Residual(160))
        self.pyramid = Pyramid([128, 256, 160], 96)
        self.head = PointHead(96, 160, count)

    def forward(self, pictures: Tensor) -> Prediction:
        _, fine, middle = self.backbone(pictures)
        coarse = self.coarse(middle)
        prediction: Prediction = self.head(self.pyramid([fine, middle, coarse]), coarse)
        return prediction


class Heatmaps(nn.Module):
    """ResNet-50 with a decoder that draws a map for each point, as large as the input."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.backbone = ResNet(50, channels=3)
        self.pyramid = Pyramid(self.backbone.widths, 96)
        self.maps = nn.Conv2d(96, count, 1)
        for parameter in self.maps.parameters():
            nn.init.zeros_(parameter)

    def forward(self, pictures: Tensor) -> Prediction:
        coarse = self.maps(self.pyramid(self.backbone(pictures))).float()
        maps = functional.interpolate(coarse, pictures.shape[2:], mode="bilinear")
        # The loss looks at the maps alone, so finding their peaks would only slow training down.
        return Prediction(maps.new_empty(0) if self.training else peaks(maps), maps)


def peaks(maps: Tensor) -> Tensor:
    """Points (N, K, 2) finer than a pixel: the centroid of the upper half of each map's peak."""
    by_column, by_row = maps.amax(2), maps.amax(3)
    top = by_row.amax(2)[..., None, None]
    near_x, near_y = (
        (torch.arange(each.shape[2], device=maps.device) - each.argmax(2, True)).abs()
        <= _PEAK_RADIUS
        for each in (by_column, by_row)
    )
    weights = (maps - top + 0.5 * top.abs() + 1e-6).relu() * near_x[:, :, None] * near_y[..., None]
    x = (weights.sum(2) * cell_centres(maps.shape[3], maps.device)).sum(2)
    y = (weights.sum(3) * cell_centres(maps.shape[2], maps.device)).sum(2)
    return torch.stack([x, y], 2) / weights.sum((2, 3))[..., None]
