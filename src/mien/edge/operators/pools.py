"""Max and average pooling."""

import math
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.edge.operators.call import Call, lowers
from mien.edge.operators.windows import Slide, margins_of, windows
from mien.edge.steps import PRODUCT, Reduction
from mien.edge.tensors import Tensor, constant, variable


@lowers("MaxPool", "AveragePool")
def _pool(call: Call) -> Tensor:
    program, x, kernel = call.program, call[0], call.attribute("kernel_shape")
    slides, is_max = Slide.along_each_axis(call, kernel), call.node.op == "MaxPool"
    if np.any(margins := margins_of(slides)):
        x = program.pad(x, margins, -math.inf if is_max else 0.0)
    taps = windows(x, slides)
    pooled = variable(taps.shape[: x.rank], x.order)
    program.write(pooled, Reduction("max" if is_max else "sum", taps, tuple(kernel)))
    if is_max:
        return pooled
    with_padding = bool(call.attribute("count_include_pad"))
    counts = reduce(np.multiply.outer, [_counts(slide, with_padding) for slide in slides])
    return program.map(PRODUCT, pooled, constant(1 / counts))


def _counts(slide: Slide, with_padding: bool) -> NDArray[Any]:
    """How many taps count at each place, or just one number if all places are alike."""
    starts = np.arange(slide.count) * slide.stride - slide.before
    taps = starts[:, None] + np.arange(slide.taps) * slide.dilation
    low, high = (-slide.before, slide.length + slide.after) if with_padding else (0, slide.length)
    counts: NDArray[Any] = ((low <= taps) & (taps < high)).sum(1).clip(1)
    return counts if np.ptp(counts) else counts[:1]
