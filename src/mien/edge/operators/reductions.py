"""Operators that reduce whole axes, and the normalisations that are made of those."""

from collections.abc import Callable, Sequence

import numpy as np

from mien.edge.operators.call import Call, lowers
from mien.edge.program import Program
from mien.edge.steps import PRODUCT
from mien.edge.tensors import Tensor, constant


def _length(program: Program, x: Tensor, axes: Sequence[int]) -> Tensor:
    return program.map("vsqrt({0})", program.reduce("sum", program.map("{0} * {0}", x), axes))


_REDUCERS: dict[str, Callable[[Program, Tensor, Sequence[int]], Tensor]] = {
    "ReduceL2": _length,
    "ReduceMax": lambda program, x, axes: program.reduce("max", x, axes),
    "ReduceMean": Program.mean,
    "ReduceMin": lambda program, x, axes: program.reduce("min", x, axes),
    "ReduceSum": lambda program, x, axes: program.reduce("sum", x, axes),
}


@lowers(*_REDUCERS)
def _reduce(call: Call) -> Tensor:
    x = call[0]
    default = [] if call.attribute("noop_with_empty_axes") else range(x.rank)
    axes = list(dict.fromkeys(axis % x.rank for axis in call.setting(1, "axes") or default))
    result = _REDUCERS[call.node.op](call.program, x, axes)
    if call.is_integer:
        result = call.program.map("vtrunc({0})", result)
    return _with_kept_axes(call, result, axes)


@lowers("GlobalAveragePool", "GlobalMaxPool")
def _global_pool(call: Call) -> Tensor:
    reducer = _REDUCERS["ReduceMax" if "Max" in call.node.op else "ReduceMean"]
    return reducer(call.program, call[0], range(2, call[0].rank))


@lowers("ArgMax", "ArgMin")
def _place_of_extreme(call: Call) -> Tensor:
    program, x, axis = call.program, call[0], call.axis(0)
    extreme = program.reduce("max" if call.node.op == "ArgMax" else "min", x, [axis])
    places = constant(np.arange(x.shape[axis])).along(axis, x.rank)
    last = call.attribute("select_last_index")
    never = 0.0 if last else x.shape[axis] - 1.0
    found = program.map("choose({0} == {1}, {2}, {3})", x, extreme, places, never)
    return _with_kept_axes(call, program.reduce("max" if last else "min", found, [axis]), [axis])


@lowers("Softmax", "LogSoftmax")
def _softmax(call: Call) -> Tensor:
    program, x = call.program, call[0]
    axes = [call.axis(-1)] if call.opset >= 13 else range(call.axis(1), x.rank)
    top = program.reduce("max", x, axes)
    powers = program.map("vexp({0} - {1})", x, top)
    total = program.reduce("sum", powers, axes)
    if call.node.op == "LogSoftmax":
        return program.map("{0} - {1} - {2}", x, top, program.map("vlog({0})", total))
    return program.map(PRODUCT, powers, program.map("1.0f / {0}", total))


@lowers("LpNormalization")
def _unit_length(call: Call) -> Tensor:
    program, x, axes = call.program, call[0], [call.axis(-1)]
    if call.attribute("p", 2) == 1:
        length = program.reduce("sum", program.map("vabs({0})", x), axes)
    else:
        length = _length(program, x, axes)
    return program.map("choose({1} > 0.0f, {0} / {1}, {1})", x, length)


@lowers("InstanceNormalization", "LayerNormalization")
def _standardise(call: Call) -> Tensor:
    program, x = call.program, call[0]
    gain, shift = call[1], call[2] if call.has(2) else constant(0)
    if call.node.op == "LayerNormalization":
        axes = range(call.axis(-1), x.rank)
    else:
        axes = range(2, x.rank)
        gain, shift = (each.along(1, x.rank) for each in (gain, shift))
    mean = program.mean(x, axes)
    variance = program.mean(program.map("({0} - {1}) * ({0} - {1})", x, mean), axes)
    epsilon = float(call.attribute("epsilon", 1e-5))
    scale = program.map("1.0f / vsqrt({0} + {1})", variance, epsilon)
    return program.map("({0} - {1}) * {2} * {3} + {4}", x, mean, scale, gain, shift)


def _with_kept_axes(call: Call, reduced: Tensor, axes: Sequence[int]) -> Tensor:
    return reduced if call.attribute("keepdims", 1) == 1 else reduced.without_axes(axes)
