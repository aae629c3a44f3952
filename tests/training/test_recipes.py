import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from mien import MienError
from mien.cli.learning import RECIPE_NAMES
from mien.training import recipes
from mien.training.batches import to_unit
from mien.training.losses import MapError, mean_squared, shape_loss
from mien.training.networks.marker import Marker
from mien.training.networks.parts import Prediction
from mien.training.networks.resnets import peaks
from mien.training.recipes import RECIPES


def test_the_command_offers_every_recipe():
    assert tuple(RECIPES) == RECIPE_NAMES


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_every_recipe_learns_any_layout_through_its_gaps(recipe):
    torch.manual_seed(0)
    marker = Marker(recipe.network(7), np.zeros((7, 2))).to(memory_format=torch.channels_last)
    pictures = 255 * torch.rand(2, 1 if recipe.grey else 3, *recipe.size[::-1])
    truth = torch.rand(2, 7, 2) - 0.5
    truth[0, 3] = truth[:, 5] = torch.nan
    optimisers, losses = recipe.optimisers(marker, 3e-5), []
    for _ in range(3):
        torch.manual_seed(0)  # the same dropout each time
        losses.append(recipe.loss(marker(pictures), truth))
        losses[-1].backward()
        for optimiser in optimisers:
            optimiser.step()
        assert all(each.grad.isfinite().all() for each in marker.parameters())
        marker.zero_grad()
    assert losses[-1] < losses[0]
    assert marker.eval()(pictures).points.shape == (2, 7, 2)


def test_resnet96_has_its_stated_size():
    network = RECIPES["resnet96"].network(15)
    assert sum(each.numel() for each in network.parameters() if each.requires_grad) == 18_007_710
    dense = [each for each in network if isinstance(each, torch.nn.Linear)]
    assert [each.in_features for each in dense] == [2048, 4096, 2048]


@pytest.mark.parametrize(("name", "convolutions"), [("nose", 3), ("cnn", 5)])
def test_the_course_networks_have_their_stated_layers(name, convolutions):
    layers = list(RECIPES[name].network(1))
    widths = [each.out_channels for each in layers if isinstance(each, torch.nn.Conv2d)]
    assert len(widths) == convolutions and widths == sorted(set(widths))
    assert sum(isinstance(each, torch.nn.Linear) for each in layers) == 2


@pytest.mark.parametrize("loss", [mean_squared, MapError(3), MapError(0), shape_loss])
def test_a_missing_point_costs_nothing_and_teaches_nothing(loss):
    torch.manual_seed(0)
    points, maps = (
        torch.rand(3, 5, 2, requires_grad=True),
        torch.rand(3, 5, 32, 32, requires_grad=True),
    )
    truth = torch.rand(3, 5, 2) - 0.5
    truth[1, 2] = torch.nan
    loss(Prediction(points, maps, torch.zeros(3)), truth).backward()
    pulls = sum(
        each.grad.flatten(2).abs().sum(2) for each in (points, maps) if each.grad is not None
    )
    assert (pulls > 0).tolist() == truth[..., 0].isfinite().tolist()


def drawn(points, sigma, side=64):
    x, y = np.meshgrid(np.arange(side), np.arange(side))
    squares = (x - points[..., 0, None, None]) ** 2 + (y - points[..., 1, None, None]) ** 2
    nearest = squares == squares.min(axis=(2, 3), keepdims=True)
    return torch.tensor(np.exp(-squares / (2 * sigma**2)) if sigma else nearest).float()


POINTS = np.random.default_rng(0).uniform(12, 52, (2, 9, 2))


@pytest.mark.parametrize("sigma", [3, 0])
def test_the_map_error_is_the_weighted_squared_error_of_drawn_targets(sigma):
    target, truth = drawn(POINTS, sigma), torch.tensor(to_unit(POINTS, (64, 64))).float()
    maps = torch.rand(target.shape, generator=torch.Generator().manual_seed(0))
    squares = (maps - target) ** 2
    expected = squares.mean() + 0.1 * ((squares * target).sum((2, 3)) / target.sum((2, 3))).mean()
    assert MapError(sigma)(Prediction(truth, maps), truth) == pytest.approx(expected.item(), 1e-3)


def test_peaks_are_read_finer_than_a_pixel_and_a_lesser_one_does_not_pull():
    maps = drawn(POINTS, 3) + 0.8 * drawn((POINTS + 32) % 64, 3)
    assert_allclose(32 * peaks(maps), 32 * to_unit(POINTS, (64, 64)), atol=0.05)
    assert peaks(torch.zeros(1, 2, 8, 8)).isfinite().all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("vgg", False, None, None), "choose from mien, nose"), (("cnn", False, 2, None), "heatmap")],
)
def test_a_wrong_choice_is_explained(arguments, message):
    with pytest.raises(MienError, match=message):
        recipes.chosen(*arguments)
