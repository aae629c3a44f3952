"""The one training loop, on whatever accelerate finds: a CPU, a GPU or several processes."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from time import perf_counter

import torch
from accelerate import Accelerator
from torch import nn

from mien.errors import ModelError
from mien.training.batches import Batches
from mien.training.checkpoints import Checkpoint
from mien.training.optimisers import pace
from mien.training.preparation import Prepared
from mien.training.recipes import Recipe

_SAVING_SHARE = 0.05  # of a run's time, at most, goes into writing checkpoints


@dataclass(frozen=True)
class Epoch:
    """One pass over the training faces."""

    number: int  # from 1
    training_loss: float
    validation_loss: float
    validation_error: float  # the mean distance from the labels, in px of the input
    seconds: float
    waiting: float  # the seconds of it in which the network had no batch


def fit(
    model: nn.Module,
    recipe: Recipe,
    faces: Prepared,
    checkpoint: Checkpoint,
    accelerator: Accelerator,
    on_step: Callable[[int, int], None],
    on_epoch: Callable[[Epoch], None],
) -> list[Epoch]:
    """Trains on from the checkpoint, if there is one, and leaves the best weights in the model."""
    device, processes, training = accelerator.device, accelerator.num_processes, faces.training
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimisers = recipe.optimisers(model, recipe.learning_rate)
    history, best = [], model.state_dict()
    if state := checkpoint.load():
        history, best = [Epoch(**epoch) for epoch in state["history"]], state["best"]
        model.load_state_dict(state["model"])
        for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
    shared, half_precision = accelerator.prepare(model), _has_bfloat16(device)
    steps, save_after = len(training.plan(0, processes)), 0.0

    for epoch in range(len(history), recipe.epochs):
        torch.manual_seed(hash((training.seed, epoch, accelerator.process_index)))
        shared.train()
        total, waiting = torch.zeros((), device=device), 0.0
        started = asked = perf_counter()
        batches = training.shuffled(epoch, accelerator.process_index, processes)
        for step, (pictures, truth) in enumerate(batches, epoch * steps):
            waiting += perf_counter() - asked
            with torch.autocast(device.type, torch.bfloat16, half_precision):
                prediction = shared(pictures.to(device).float())
            loss = recipe.loss(prediction, truth.to(device))
            accelerator.backward(loss)
            rate = recipe.learning_rate * pace((step + 0.5) / (recipe.epochs * steps))
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
            model.zero_grad()
            total += loss.detach()
            on_step(step + 1, recipe.epochs * steps)
            asked = perf_counter()

        training_loss = accelerator.reduce(total, "mean").item() / steps
        if not math.isfinite(training_loss):
            raise ModelError(f"the loss blew up in epoch {epoch + 1}; lower the learning rate")
        scores = _validate(model, recipe, faces.validation, device)
        history.append(Epoch(epoch + 1, training_loss, *scores, perf_counter() - started, waiting))
        if best_epoch(history) is history[-1]:
            best = {name: value.clone() for name, value in model.state_dict().items()}
        now = perf_counter()
        if accelerator.is_main_process and (now > save_after or len(history) == recipe.epochs):
            checkpoint.save(
                history=[asdict(each) for each in history],
                best=best,
                model=model.state_dict(),
                optimisers=[optimiser.state_dict() for optimiser in optimisers],
            )
            save_after = now + (perf_counter() - now) / _SAVING_SHARE
        on_epoch(history[-1])

    model.load_state_dict(best)
    return history


def best_epoch(history: list[Epoch]) -> Epoch:
    return min(history, key=lambda epoch: epoch.validation_error)


@torch.no_grad()
def _validate(
    model: nn.Module, recipe: Recipe, faces: Batches, device: torch.device
) -> tuple[float, float]:
    """The loss, and the mean error in pixels."""
    model.eval()
    loss, distances = 0.0, []
    for pictures, truth in faces.in_order():
        prediction = model(pictures.to(device).float())
        loss += recipe.loss(prediction, truth.to(device)).item() * len(truth) / len(faces.cutouts)
        offsets = (prediction.points.cpu() - truth) * torch.tensor(faces.framing.size) / 2
        distances.append(offsets.norm(dim=2))
    return loss, torch.cat(distances).nanmean().nan_to_num(math.inf).item()


def _has_bfloat16(device: torch.device) -> bool:
    """Whether half precision is built in. Where it is emulated, it is slower."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
