"""How wrong a prediction is. Truths are (N, K, 2), and a point that is NaN there costs nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor
from torch.nn import functional

from mien.training.networks.parts import Prediction, cell_centres

Loss: TypeAlias = Callable[[Prediction, Tensor], Tensor]

_NEIGHBOURS = 3
_CELL_SIGMA = 0.6  # cells of a coarse map
_MAP_WEIGHT, _NEIGHBOUR_WEIGHT, _PRESENCE_WEIGHT = 0.01, 0.5, 0.02


def mean_squared(prediction: Prediction, truth: Tensor) -> Tensor:
    return _mean((prediction.points - truth.nan_to_num()).square().mean(2), _known(truth))


@dataclass(frozen=True)
class MapError:
    """The mean squared error of maps, against Gaussians or, at a sigma of 0, single pixels.

    A peak weighs a tenth as much as all of its background. Unweighted, it would be so few pixels
    that blank maps are nearly right, and short runs would learn nothing else.
    """

    sigma: float  # px

    def __call__(self, prediction: Prediction, truth: Tensor) -> Tensor:
        assert prediction.maps is not None
        rows, columns = _bumps(truth, prediction.maps, self.sigma)
        # A target is the product of a row and a column, so it is never built: sums over it are.
        maps, squares = prediction.maps, prediction.maps.square()

        def under(values: Tensor, power: int) -> Tensor:
            return torch.einsum("nkh,nkhw,nkw->nk", rows**power, values, columns**power)

        def area(power: int) -> Tensor:
            return (rows**power).sum(2) * (columns**power).sum(2)

        everywhere = squares.sum((2, 3)) - 2 * under(maps, 1) + area(2)
        at_peak = under(squares, 1) - 2 * under(maps, 2) + area(3)
        errors = everywhere / maps[0, 0].numel() + 0.1 * at_peak / area(1).clamp(min=1)
        return _mean(errors, _inside(truth))


def shape_loss(prediction: Prediction, truth: Tensor) -> Tensor:
    """mien's own: distances rather than their squares, which badly placed labels would rule.

    Steps between neighbouring points count too, so that the gap between lids or lips is right.
    """
    assert prediction.maps is not None and prediction.presence is not None
    known, errors = _known(truth), prediction.points - truth.nan_to_num()
    shape = truth.nanmean(0).nan_to_num()
    nearest = torch.cdist(shape, shape).argsort(1)[:, 1 : _NEIGHBOURS + 1]  # (K, _NEIGHBOURS)
    steps = _length(errors[:, :, None] - errors[:, nearest])
    rows, columns = (
        bumps / bumps.sum(2, keepdim=True).clamp(min=1e-6)
        for bumps in _bumps(truth, prediction.maps, _CELL_SIGMA)
    )
    odds = prediction.maps.flatten(2).log_softmax(2)
    surprise = -(odds * (rows[..., None] * columns[:, :, None]).flatten(2)).sum(2)
    absence = functional.binary_cross_entropy_with_logits(prediction.presence, known.any(1).float())
    return (
        _mean(_length(errors), known)
        + _NEIGHBOUR_WEIGHT * _mean(steps, known[:, :, None] & known[:, nearest])
        + _MAP_WEIGHT * _mean(surprise, _inside(truth))
        + _PRESENCE_WEIGHT * absence
    )


def _bumps(truth: Tensor, maps: Tensor, sigma: float) -> tuple[Tensor, Tensor]:
    """Profiles (N, K, H) and (N, K, W), whose product is a bump of height 1 on each point."""

    def profile(places: Tensor, count: int) -> Tensor:
        cells = (cell_centres(count, maps.device) - places[..., None]) * count / 2
        if sigma == 0:
            return functional.one_hot(cells.abs().argmin(2), count).float()
        # Far tails would be denormal numbers, on which a CPU is many times slower.
        return (-0.5 * (cells / sigma).square()).exp() * (cells.abs() < 4 * sigma + 0.5)

    x, y = truth.nan_to_num().unbind(2)
    return profile(y, maps.shape[2]), profile(x, maps.shape[3])


def _known(truth: Tensor) -> Tensor:
    return truth[..., 0].isfinite()


def _inside(truth: Tensor) -> Tensor:
    return (truth.abs() < 1).all(2)


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(-1) + 1e-6).sqrt()


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp(min=1)
