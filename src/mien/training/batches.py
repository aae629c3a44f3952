"""Cutouts as batches of tensors, made by other threads while the network works."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Self

import numpy as np
import torch
from torch import Tensor

from mien.datasets.augmentation import Augmentation, augmented
from mien.datasets.cutouts import Cutout
from mien.geometry import Floats, Indices, Size
from mien.layouts import Layout
from mien.media.parallel import in_parallel
from mien.vision.framing import Framing

_UNCHANGED = Augmentation()


def to_unit(points: Floats, size: Size) -> Floats:
    """Pixels of the input as a network's coordinates, from -1 at one edge to 1 at the other."""
    return (2 * points + 1) / size - 1


@dataclass(frozen=True)
class Batches:
    """What is in a batch depends only on the seed and the epoch, so a resumed run sees the same."""

    cutouts: Sequence[Cutout]
    framing: Framing
    layout: Layout
    batch_size: int
    augmentation: Augmentation = _UNCHANGED
    model_labelled: Sequence[bool] = ()
    seed: int = 0

    def plan(self, epoch: int, processes: int = 1) -> list[Indices]:
        """An epoch's batches: each hand-labelled face, and at most as many model-labelled ones."""
        random = np.random.default_rng([self.seed, epoch])
        order = random.permutation(len(self.cutouts))
        if any(self.model_labelled) and not all(self.model_labelled):
            guessed = np.array(self.model_labelled)[order]
            by_hand = order[~guessed]
            order = random.permutation(np.append(by_hand, order[guessed][: len(by_hand)]))
        # Whole batches only: a lone face would upset batch norm, and a new shape is slow.
        size = max(min(self.batch_size, len(order)) // processes, 2) * processes
        return list(np.resize(order, (-(-len(order) // size), size)))

    def shuffled(self, epoch: int, process: int, processes: int) -> Iterator[tuple[Tensor, Tensor]]:
        """This process's share of each batch: pictures (N, C, H, W) and points (N, K, 2)."""
        plan = enumerate(self.plan(epoch, processes))
        jobs = [(batch[process::processes], [epoch, step, process]) for step, batch in plan]
        return in_parallel(lambda job: self._batch(*job), jobs)

    def in_order(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Every face once."""
        indices = np.arange(len(self.cutouts))
        parts = np.split(indices, indices[self.batch_size :: self.batch_size])
        return in_parallel(lambda part: self._batch(part, []), parts)

    def sample(self, count: int) -> Self:
        """Up to this many faces, unchanged, and hand-labelled if any are."""
        pairs = zip_longest(self.cutouts, self.model_labelled)
        cutouts = [cutout for cutout, guessed in pairs if not guessed] or self.cutouts
        cutouts = cutouts[:: -(-len(cutouts) // count)]
        return replace(self, cutouts=cutouts, augmentation=_UNCHANGED, model_labelled=())

    def _batch(self, indices: Indices, place: list[int]) -> tuple[Tensor, Tensor]:
        random, size = np.random.default_rng([self.seed, 1, *place]), self.framing.size
        samples = [
            augmented(self.cutouts[i], size, self.layout, self.augmentation, random)
            for i in indices
        ]
        planes = [self.framing.prepared(pixels).transpose(1, 2, 0) for pixels, _ in samples]
        points = to_unit(np.array([points for _, points in samples]), size)
        pictures = torch.from_numpy(np.array(planes)).permute(0, 3, 1, 2)  # channels last in memory
        return pictures, torch.from_numpy(points.astype(np.float32))
