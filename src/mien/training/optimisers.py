"""How weights follow their gradients, and how fast at each point of a run."""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn
from torch.optim import Adam, AdamW, Optimizer

Optimisers: TypeAlias = Callable[[nn.Module, float], list[Optimizer]]

_WARM_UP = 0.03  # share of the run


def pace(progress: float) -> float:
    """The share of the learning rate to use: up quickly, then straight down to nothing."""
    return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))


def adam(network: nn.Module, rate: float) -> list[Optimizer]:
    return [Adam(network.parameters(), rate, fused=True)]


def muon(network: nn.Module, rate: float) -> list[Optimizer]:
    """Muon for the 3x3 convolutions, and Adam for the rest."""
    kernels = [p for p in network.parameters() if p.ndim == 4 and p.shape[2] == 3]
    rest = [p for p in network.parameters() if p.ndim != 4 or p.shape[2] != 3]
    return [
        _KernelMuon(kernels, rate),
        AdamW(rest, rate, (0.9, 0.99), weight_decay=0.01, fused=True),
    ]


class _KernelMuon(torch.optim.Muon):
    """torch's Muon takes only matrices, so this gives it each kernel's memory as one."""

    def __init__(self, kernels: list[nn.Parameter], rate: float) -> None:
        self._kernels = kernels
        matrices = [_as_matrix(kernel.detach()) for kernel in kernels]
        super().__init__(matrices, rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")

    def step(self, closure: Any = None) -> Any:
        for kernel, matrix in zip(self._kernels, self.param_groups[0]["params"], strict=True):
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        return super().step(closure)  # type: ignore[no-untyped-call]


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)  # Kernels are stored channels last.
