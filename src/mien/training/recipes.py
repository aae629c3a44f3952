"""What to train and how. Each recipe works with any layout."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import nn

from mien.datasets.augmentation import GENTLE, HARSH, Augmentation
from mien.errors import MienError
from mien.geometry import Size
from mien.training.losses import Loss, MapError, mean_squared, shape_loss
from mien.training.networks import classic, compact, resnets
from mien.training.optimisers import Optimisers, adam, muon
from mien.training.pretrained import Start, from_imagenet, from_shipped


@dataclass(frozen=True)
class Recipe:
    name: str
    network: Callable[[int], nn.Module]  # given the number of points
    size: Size
    epochs: int
    learning_rate: float = 1e-3
    batch_size: int = 32
    grey: bool = True
    whole_picture: bool = False  # rather than a crop around each face
    augmentation: Augmentation = GENTLE
    loss: Loss = mean_squared
    optimisers: Optimisers = adam
    start: Start | None = None  # puts in weights that were learnt elsewhere
    only: str | None = None  # the one point to learn, where the layout has it


# IMM has 32 people to learn from, so a network must be kept from knowing them by heart.
_FEW_PEOPLE = replace(GENTLE, scale=1.4, stretch=1.3, occlusion=0.3)

NOSE = Recipe(
    "nose",
    classic.nose,
    (80, 60),
    epochs=400,
    batch_size=16,
    whole_picture=True,
    augmentation=replace(_FEW_PEOPLE, shift=0.2),
    only="nose_tip",
)
CNN = Recipe(
    "cnn",
    classic.cnn,
    (240, 180),
    epochs=250,
    batch_size=16,
    whole_picture=True,
    augmentation=replace(_FEW_PEOPLE, turn=20, shift=30 / 240),
)
CNN96 = Recipe("cnn96", classic.cnn96, (96, 96), epochs=60, whole_picture=True)
RESNET96 = Recipe("resnet96", classic.resnet96, (96, 96), 40, 5e-4, 64, whole_picture=True)
RESNET18 = Recipe("resnet18", resnets.Regressor, (128, 128), 20, 2e-3, start=from_imagenet)
HEATMAP = Recipe(
    "heatmap",
    resnets.Heatmaps,
    (224, 224),
    epochs=3,
    batch_size=8,
    grey=False,
    loss=MapError(sigma=3),
    start=from_imagenet,
)
MIEN_FROM_SCRATCH = Recipe(
    "mien",
    compact.Compact,
    (compact.SIDE, compact.SIDE),
    epochs=200,
    learning_rate=7e-3,
    batch_size=64,
    grey=False,
    augmentation=HARSH,
    loss=shape_loss,
    optimisers=muon,
)
MIEN = replace(MIEN_FROM_SCRATCH, epochs=60, learning_rate=5e-4, batch_size=32, start=from_shipped)
TEACHER = replace(
    MIEN_FROM_SCRATCH,
    name="teacher",
    network=resnets.Teacher,
    size=(128, 128),
    epochs=65,
    learning_rate=4e-3,
    batch_size=32,
    start=from_imagenet,
)

RECIPES = {
    recipe.name: recipe for recipe in (MIEN, NOSE, CNN, CNN96, RESNET96, RESNET18, HEATMAP, TEACHER)
}


def chosen(
    recipe: str | Recipe, from_scratch: bool, sigma: float | None, network: nn.Module | None
) -> Recipe:
    """A recipe by its name, in the variant that the user asked for."""
    if isinstance(recipe, str):
        if recipe not in RECIPES:
            raise MienError(f"there is no recipe {recipe!r}; choose from {', '.join(RECIPES)}")
        recipe = RECIPES[recipe]
    if network is not None:
        return Recipe(
            f"own network, framed as {recipe.name}",
            lambda count: network,
            recipe.size,
            recipe.epochs,
            grey=recipe.grey,
            whole_picture=recipe.whole_picture,
            augmentation=replace(recipe.augmentation, faceless=0),
            only=recipe.only,
        )
    if from_scratch:
        recipe = MIEN_FROM_SCRATCH if recipe == MIEN else replace(recipe, start=None)
    if sigma is not None:
        if not isinstance(recipe.loss, MapError) or not 0 <= sigma <= 50:
            raise MienError("a sigma is for the heatmap recipe, and runs from 0 to 50 px")
        recipe = replace(recipe, loss=MapError(float(sigma)))
    return recipe


def with_settings(
    recipe: Recipe, epochs: int | None, learning_rate: float | None, batch_size: int | None
) -> Recipe:
    """A recipe with the user's settings. Those that are None stay as the recipe has them."""
    recipe = replace(
        recipe,
        epochs=recipe.epochs if epochs is None else epochs,
        learning_rate=recipe.learning_rate if learning_rate is None else learning_rate,
        batch_size=recipe.batch_size if batch_size is None else batch_size,
    )
    if recipe.epochs < 1 or recipe.batch_size < 2 or not 0 < recipe.learning_rate < math.inf:
        raise MienError(
            "training needs an epoch, batches of two or more, and a learning rate above 0"
        )
    return recipe
