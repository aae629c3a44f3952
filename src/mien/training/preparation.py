"""From a dataset to what the loop needs: a split, a framing, batches and the model's card."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mien.datasets import placing
from mien.datasets.cutouts import cut_all
from mien.datasets.labelled import Dataset
from mien.datasets.shapes import mean_shape
from mien.datasets.splits import split
from mien.errors import DataError
from mien.geometry import transform
from mien.media.parallel import Progress
from mien.training.batches import Batches
from mien.training.recipes import Recipe
from mien.vision.card import Card
from mien.vision.search import Search

_OFF_CENTRE = 0.15  # face sizes; an eye lies 0.21 from the middle


@dataclass(frozen=True)
class Prepared:
    card: Card
    training: Batches
    validation: Batches
    validation_faces: Dataset  # with all their points, whichever the recipe learns
    test_faces: Dataset


def prepare(
    dataset: Dataset, recipe: Recipe, seed: int, search: Search, folder: Path, progress: Progress
) -> Prepared:
    faces, names = dataset.training_part(), dataset.layout.names
    learnt = np.flatnonzero(np.isfinite(faces.points[..., 0]).any(axis=0)).tolist()
    learnt = [point for point in learnt if names[point] == recipe.only] or learnt
    faces = faces.only(each for each in faces.examples if each.known[learnt].any())
    if not faces:
        cause = (
            "all its faces are set aside for testing" if dataset.test_part() else "it has no labels"
        )
        raise DataError(f"{dataset.name}: {cause}, so there is nothing to train on")
    training, validation = split(faces, seed)
    faces, count = faces.only(training.examples + validation.examples), len(training)

    framing = placing.framing_for(faces, recipe.size, recipe.grey, recipe.whole_picture, search)
    views = placing.views(faces, framing, search, lambda done, of: progress(done, 2 * of))
    faces = faces.keeping(learnt)
    cutouts = cut_all(
        faces, views, framing.size, folder, lambda done, of: progress(of + done, 2 * of)
    )
    shape = mean_shape(np.array([transform(each.view, each.points) for each in cutouts[:count]]))
    if framing.face and abs(shape[:, 0].mean() - framing.face[0]) > _OFF_CENTRE * framing.face[2]:
        # One eye is symmetric by itself, but a mirror would show the other.
        faces = replace(faces, layout=replace(faces.layout, mirror=None))
    batches = Batches(cutouts[count:], framing, faces.layout, recipe.batch_size)
    return Prepared(
        Card(faces.layout, framing, shape, recipe.name, dataset.name, dataset.licences),
        replace(
            batches,
            cutouts=cutouts[:count],
            augmentation=recipe.augmentation,
            model_labelled=[each.model_labelled for each in training.examples],
            seed=seed,
        ),
        batches,
        validation,
        dataset.only(each for each in dataset.test_part().examples if each.known[learnt].any()),
    )
