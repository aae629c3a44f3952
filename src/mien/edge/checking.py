"""ONNX Runtime as the judge of a compiled network."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import onnx
import onnxruntime

from mien.edge.model import Model
from mien.errors import CompileError
from mien.geometry import Floats

Sample: TypeAlias = list[Floats]  # a value for each input

# Of an output's largest value. Summing in another order gives about 1e-5.
TOLERANCE = 1e-3
INT8_TOLERANCE = 0.25  # 8 bits mostly give about 0.01
_SMALLEST_SCALE = 0.01  # An output near zero is the difference of larger values, with their errors.


class Reference:
    """The model as ONNX Runtime runs it, node by node with no rewriting."""

    def __init__(self, model: Model, extra_outputs: Sequence[str] = ()) -> None:
        self._inputs, self._outputs = list(model.inputs), extra_outputs or model.graph.outputs
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        # Protobuf merges messages that follow one another, so the weights need no second copy.
        extra = [onnx.ValueInfoProto(name=n) for n in extra_outputs if n not in model.graph.outputs]
        more = onnx.ModelProto(graph=onnx.GraphProto(output=extra))
        network = model.proto.SerializeToString() + more.SerializeToString()
        try:
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's types vary by cause, and share no base.
            raise _refusal(error) from None

    def __call__(self, sample: Sample) -> list[Floats]:
        try:
            results = self._session.run(self._outputs, dict(zip(self._inputs, sample, strict=True)))
        except Exception as error:
            raise _refusal(error) from None
        return [np.asarray(each, np.float32) for each in results]


def _refusal(error: Exception) -> CompileError:
    cause = " ".join(str(error).split())[-300:]
    way_out = "mend --shape, or export it again"
    return CompileError(f"ONNX Runtime cannot run it at this shape ({cause}); {way_out}")


def noise(model: Model, reference: Reference, count: int) -> list[Sample]:
    """Inputs on which each output has something finite to compare."""
    random, shapes = np.random.default_rng(0), model.inputs.values()
    for low, high in ((0, model.brightest), (0, 255), (-255, 255)):
        samples: list[Sample] = [
            [np.asarray(random.uniform(low, high, shape), np.float32) for shape in shapes]
            for _ in range(count)
        ]
        if all(np.isfinite(each).any() or not each.size for each in reference(samples[0])):
            return samples
    raise CompileError(
        "it gives nothing finite on noise, so it cannot be checked; look for a fault"
    )


def difference(found: Floats, expected: Sequence[Floats]) -> float:
    """The largest error in a row of all outputs, as a share of its output's largest value."""
    if len(found) != sum(each.size for each in expected):
        return np.inf
    errors = [0.0]
    edges = np.cumsum([each.size for each in expected])[:-1]
    for ours, theirs in zip(np.split(found, edges), map(np.ravel, expected), strict=True):
        if (known := np.isfinite(theirs)).any():
            scale = max(np.abs(theirs[known]).max(), _SMALLEST_SCALE)
            errors.append(np.abs(ours[known] - theirs[known]).max() / scale)
    return float(np.nan_to_num(errors, nan=np.inf).max())


def check(found: Floats, expected: Sequence[Sequence[Floats]], int8: bool) -> float:
    """The median difference. One sample may be far off, where a near tie tips an ArgMax over."""
    median = float(np.median([difference(*pair) for pair in zip(found, expected, strict=True)]))
    if median <= (INT8_TOLERANCE if int8 else TOLERANCE):
        return median
    way_out = (
        "calibrate on inputs like those it was trained on, or leave out --int8"
        if int8
        else "this is a fault in mien or in the C compiler, so please report it"
    )
    raise CompileError(f"the compiled network differs from ONNX Runtime by {median:.2%}; {way_out}")
