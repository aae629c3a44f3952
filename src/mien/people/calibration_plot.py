"""A picture of what a calibration measured."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from mien.people.calibration import BIN_WIDTH, Calibration

_RIGHT, _WRONG = "#1f77b4", "#e4572e"
_BARS = 80


def plot(calibration: Calibration) -> Image.Image:
    """The distances of both kinds of pair and, if measured, scores with and without faces."""
    panels = 1 if calibration.threshold is None else 2
    figure = Figure((6.5 * panels, 4.2), layout="constrained")
    axes = figure.add_subplot(1, panels, 1)
    used = np.flatnonzero(calibration.same + calibration.different)[-1] + 1
    distances, bars = np.arange(used) * BIN_WIDTH, np.linspace(0, used * BIN_WIDTH, _BARS).tolist()
    for counts, colour, label in (
        (calibration.same, _RIGHT, "same person"),
        (calibration.different, _WRONG, "different people"),
    ):
        text = f"{label} ({counts.sum():,} pairs)"
        axes.hist(distances, bars, weights=counts[:used], color=colour, alpha=0.65, label=text)
    axes.set(title=f"Matching ({calibration.models})", xlabel="cosine distance", ylabel="pairs")
    _finish(axes, "cutoff", calibration.cutoff)

    if calibration.threshold is not None:
        axes = figure.add_subplot(1, panels, 2)
        bars = np.linspace(calibration.false_scores.min() - 0.01, 1, _BARS).tolist()
        for scores, colour, label in (
            (calibration.face_scores, _RIGHT, "with a face"),
            (calibration.false_scores, _WRONG, "without"),
        ):
            axes.hist(scores, bars, color=colour, alpha=0.65, label=f"{label} ({len(scores):,})")
        axes.set(title="Detection", xlabel="score (the leftmost bar: none found)", ylabel="photos")
        _finish(axes, "threshold", calibration.threshold)
    encoded = io.BytesIO()
    figure.savefig(encoded, format="png", dpi=120)
    return Image.open(encoded).convert("RGB")


def _finish(axes: Axes, name: str, value: float) -> None:
    axes.axvline(value, color="black", linestyle="--", linewidth=1, label=f"{name} {value:.3f}")
    axes.set_yscale("log")
    axes.set_ylim(0.7, axes.get_ylim()[1] ** 1.3 * 2)  # room for the legend
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", framealpha=1, edgecolor="white")
