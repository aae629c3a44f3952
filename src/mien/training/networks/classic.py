"""The small networks of courses and competitions. Each regresses all coordinates at once."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn


def _stages(
    widths: Sequence[int], kernel: int, norm: bool = True, dropout: float = 0
) -> list[nn.Module]:
    """For each width a convolution, ReLU and max-pool, which halves the picture."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise([1, *widths]):
        layers.append(nn.Conv2d(inputs, outputs, kernel, padding="same"))
        layers += [nn.BatchNorm2d(outputs)] if norm else []
        layers += [nn.ReLU(inplace=True), nn.MaxPool2d(2)]
        layers += [nn.Dropout(dropout)] if dropout and outputs > widths[1] else []
    return layers


def _dense(widths: Sequence[int], dropout: float = 0) -> list[nn.Module]:
    layers: list[nn.Module] = [nn.Flatten()]
    for inputs, outputs in pairwise(widths[:-1]):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True), nn.Dropout(dropout)]
    return [*layers, nn.Linear(widths[-2], widths[-1])]


def nose(count: int) -> nn.Module:
    """For 80x60 grey."""
    return nn.Sequential(
        *_stages([16, 24, 32], 5, norm=False), *_dense([32 * 7 * 10, 128, 2 * count])
    )


def cnn(count: int) -> nn.Module:
    """For 240x180 grey."""
    return nn.Sequential(*_stages([8, 16, 32, 64, 96], 3), *_dense([96 * 5 * 7, 256, 2 * count]))


def cnn96(count: int) -> nn.Module:
    """For 96x96 grey."""
    stages = _stages([16, 32, 64, 128], 3, dropout=0.05)
    return nn.Sequential(*stages, *_dense([128 * 6 * 6, 512, 2 * count], dropout=0.1))


def _normed(inputs: int, outputs: int, kernel: int, pool: bool = False) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
    return nn.Sequential(conv, *([nn.MaxPool2d(2)] if pool else []), nn.BatchNorm2d(outputs))


class _Bottleneck(nn.Module):
    """An identity block or, where the width changes, one that halves the picture by pooling."""

    def __init__(self, inputs: int, inner: int, outputs: int) -> None:
        super().__init__()
        halves = inputs != outputs
        self.path = nn.Sequential(
            *(_normed(inputs, inner, 1, halves), nn.ReLU(inplace=True)),
            *(_normed(inner, inner, 3), nn.ReLU(inplace=True)),
            _normed(inner, outputs, 1),
        )
        self.shortcut = _normed(inputs, outputs, 1, pool=True) if halves else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        total: Tensor = self.path(x) + self.shortcut(x)
        return total.relu_()


def resnet96(count: int) -> nn.Module:
    """For 96x96 grey."""
    return nn.Sequential(
        nn.Conv2d(1, 64, 7, stride=2, padding=3),  # 48x48
        nn.BatchNorm2d(64),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, stride=2),  # 23x23
        *(_Bottleneck(inputs, 64, 256) for inputs in (64, 256, 256)),  # 11x11
        *(_Bottleneck(inputs, 128, 512) for inputs in (256, 512, 512)),  # 5x5
        nn.AvgPool2d(2),  # 2x2
        *_dense([2048, 4096, 2048, 2 * count], dropout=0.15),
    )
