"""The report's charts."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mien.datasets.evaluation import FAILURE_NME, Evaluation
from mien.geometry import Floats
from mien.training.loop import Epoch, best_epoch

_OURS, _OTHER, _GREY = "#d6336c", "#1c7ed6", "#868e96"


def learning_curves(history: Sequence[Epoch]) -> Figure:
    figure, (losses, errors) = _side_by_side()
    numbers, dot = [epoch.number for epoch in history], "." if len(history) < 30 else ""
    losses.plot(
        numbers,
        [e.training_loss for e in history],
        f"{dot}-",
        color=_OTHER,
        label="training (augmented)",
    )
    losses.plot(
        numbers, [e.validation_loss for e in history], f"{dot}-", color=_OURS, label="validation"
    )
    errors.plot(numbers, [e.validation_error for e in history], f"{dot}-", color=_OURS)
    best = best_epoch(list(history))
    errors.plot(
        best.number, best.validation_error, "o", color="black", label=f"kept: epoch {best.number}"
    )
    for axes, title in ((losses, "Loss"), (errors, "Validation error, px of the input")):
        axes.set(title=title, xlabel="epoch", yscale="log")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        low, high = axes.get_ylim()
        ticks = sorted({float(f"{tick:.2g}") for tick in np.geomspace(low, high, 8)[1:-1]})
        axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_yticks([], minor=True)
        axes.legend(frameon=False)
    return figure


def error_charts(scores: Evaluation, shape: Floats) -> Figure:
    """Each point's error at its place in a shape (K, 2), and the cumulative error curve."""
    figure, (by_point, cumulative) = _side_by_side()
    for a, b in scores.faces.layout.edges:
        by_point.plot(*shape[[a, b]].T, color="#dee2e6", zorder=1)
    x, y = shape.T
    dots = by_point.scatter(x, y, 45, scores.model.by_point, cmap="plasma_r", vmin=0, zorder=2)
    figure.colorbar(dots, label="mean error, %", shrink=0.85)
    by_point.set(title="Error by point", aspect="equal", adjustable="datalim")
    by_point.invert_yaxis()
    by_point.set_axis_off()

    for each, colour, label in (
        (scores.model, _OURS, "model"),
        (scores.mean_shape, _GREY, "mean shape"),
    ):
        errors = np.append(0, np.sort(each.by_face))
        cumulative.step(
            errors, np.linspace(0, 100, len(errors)), where="post", color=colour, label=label
        )
    cumulative.axvline(FAILURE_NME, color=_GREY, linestyle=":", label="failure")
    widest = max(1.5 * FAILURE_NME, 1.3 * float(np.median(scores.mean_shape.by_face)))
    cumulative.set(title="Cumulative error", xlabel="NME, %", ylabel="faces within it, %")
    cumulative.set(xlim=(0, widest), ylim=(0, 101))
    cumulative.legend(frameon=False)
    return figure


def _side_by_side() -> tuple[Figure, tuple[Axes, Axes]]:
    figure = Figure((10, 3.9), dpi=130, layout="constrained")
    both = figure.add_subplot(121), figure.add_subplot(122)
    for axes in both:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, both
