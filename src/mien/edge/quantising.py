"""Weights and activations in 8 bits, from what a network sees on sample inputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.edge.tensors import Quantisation

MOST_INTEGER_TERMS = (2**31 - 1) // (255 * 127)  # A longer sum could overflow 32 bits.


@dataclass(frozen=True)
class Statistics:
    """The range that a tensor's values are kept in."""

    low: float
    high: float

    @property
    def quantisation(self) -> Quantisation:
        """Zero is always exact, since padding and ReLU give it."""
        low, high = min(self.low, 0), max(self.high, 0)
        scale = (high - low) / 255 or 1.0
        return Quantisation(scale, round(-low / scale))


def quantised(
    weights: NDArray[Any], reduced: int, inputs: Quantisation
) -> tuple[NDArray[Any], ...]:
    """Signed bytes, and the gain and shift that turn each sum of products back into a float."""
    axes = tuple(range(-reduced, 0))
    scales = np.abs(weights).max(axes, keepdims=True) / 127
    integers = np.round(weights / np.where(scales > 0, scales, 1))
    gain = scales.squeeze(axes) * inputs.scale
    return integers, gain, -gain * inputs.zero * integers.sum(axes, dtype=float)
