"""A whole run: labelled faces in; a checkpoint, a model and a report out."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import torch
from accelerate import Accelerator
from torch import nn

from mien.datasets.evaluation import Evaluation, evaluate
from mien.datasets.labelled import Dataset
from mien.datasets.reading import DataLike, as_dataset
from mien.errors import ModelError
from mien.media.folders import PathLike
from mien.media.parallel import Progress
from mien.media.writing import failing_as
from mien.models.weights import choose_pack
from mien.training import recipes
from mien.training.batches import to_unit
from mien.training.checkpoints import Checkpoint
from mien.training.export import export
from mien.training.loop import Epoch, fit
from mien.training.networks.marker import Marker
from mien.training.preparation import prepare
from mien.training.recipes import Recipe
from mien.training.report import write_report
from mien.vision.card import Card
from mien.vision.pipeline import search_for

Bar: TypeAlias = Callable[[str], AbstractContextManager[Progress]]  # shows a stage's progress


@dataclass(frozen=True)
class Run:
    """What training left. Of several processes, only the first writes and scores."""

    model: Path
    report: Path
    network: nn.Module  # with the best epoch's weights
    card: Card
    history: list[Epoch]
    evaluation: Evaluation | None  # on the data's test faces, or else on the validation faces


def train(
    data: DataLike,
    out: PathLike,
    *,
    recipe: str | Recipe = "mien",
    network: nn.Module | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    sigma: float | None = None,
    from_scratch: bool = False,
    seed: int = 0,
    models: str | None = None,
    bar: Bar | None = None,
    on_epoch: Callable[[Epoch], None] | None = None,
) -> Run:
    """Trains a keypoint model in the folder `out`, or goes on with the run that is there.

    A `network` of your own takes the place of the recipe's, and is trained with Adam and MSE. It
    is given that recipe's pictures (N, C, H, W), and gives (N, 2K) or (N, K, 2) numbers.
    """
    plan = recipes.chosen(recipe, from_scratch, sigma, network)
    plan = recipes.with_settings(plan, epochs, learning_rate, batch_size)
    dataset, folder = as_dataset(data), Path(out)
    model_path, report_path = folder / "model.onnx", folder / "report.html"
    checkpoint = Checkpoint(folder / "checkpoint.pt", _settings(plan, dataset, seed, network))
    if not checkpoint.load():
        for old in filter(Path.exists, (model_path, report_path)):
            raise ModelError(f"{old}: it exists, and its run cannot go on; choose another folder")

    # Without cpu=True, processes that torchrun started would each train alone.
    accelerator = Accelerator(cpu=not torch.accelerator.is_available())
    if not (bar and accelerator.is_main_process):
        bar = _no_bar
    if not (on_epoch and accelerator.is_main_process):
        on_epoch = _ignore
    with accelerator.main_process_first():  # It may download and convert the detector.
        search = search_for(choose_pack(models))
    folder.mkdir(parents=True, exist_ok=True)
    with bar("Preparing") as progress, failing_as(folder):
        faces = prepare(dataset, plan, seed, search, folder, progress)
    with accelerator.main_process_first():
        marker, card = _started(plan, faces.card, seed)
    marker.check(next(faces.validation.in_order())[0][:2].float())
    with bar("Training") as progress:
        history = fit(marker, plan, faces, checkpoint, accelerator, progress, on_epoch)

    run = Run(model_path, report_path, marker.network, card, history, None)
    if accelerator.is_main_process:
        export(marker, card, faces.training, model_path)
        with bar("Scoring") as progress:
            held_out = faces.test_faces or faces.validation_faces
            scores = evaluate(model_path, held_out, models=models, progress=progress)
        write_report(
            report_path, marker.cpu(), card, plan, history, scores, len(faces.training.cutouts)
        )
        run = replace(run, evaluation=scores)
    return run


def _started(plan: Recipe, card: Card, seed: int) -> tuple[Marker, Card]:
    """The network before training, and its card with the terms of any weights that it took."""
    torch.manual_seed(seed)
    network = plan.network(len(card.layout))
    inherited = plan.start(network, card) if plan.start else ()
    card = replace(card, licences=tuple(dict.fromkeys(card.licences + inherited)))
    return Marker(network, to_unit(card.shape, card.framing.size)), card


def _settings(
    plan: Recipe, data: Dataset, seed: int, network: nn.Module | None
) -> dict[str, object]:
    """All that makes a run, but for its length: more epochs may be added to one."""
    faces = data.training_part()
    names = "\n".join(each.name for each in faces.examples).encode(errors="replace")
    return {
        "data": hashlib.sha256(faces.points.tobytes() + names).hexdigest(),
        "recipe": repr((plan.name, plan.size, plan.grey, plan.augmentation, network)),
        "starting weights": plan.start is not None,
        "sigma": getattr(plan.loss, "sigma", None),
        "learning rate": plan.learning_rate,
        "batch size": plan.batch_size,
        "seed": seed,
    }


def _no_bar(label: str) -> AbstractContextManager[Progress]:
    return nullcontext(_ignore)


def _ignore(*news: object) -> None:
    pass
