"""Operators that work on each element alone."""

import math
from functools import reduce

import numpy as np
from onnx import TensorProto, helper

from mien.edge.operators.call import Call, lowers
from mien.edge.steps import PRODUCT, Expression, apply
from mien.edge.tensors import Tensor, constant

# Each is C over vectors, followed by the attributes that it takes and their defaults.
_FORMS: dict[str, tuple[str, dict[str, float]] | str] = {
    "Abs": "vabs({0})",
    "Add": "{0} + {1}",
    "And": PRODUCT,
    "Ceil": "-vfloor(-{0})",
    "Elu": ("choose({0} < 0.0f, {1} * (vexp({0}) - 1.0f), {0})", {"alpha": 1}),
    "Equal": "truth({0} == {1})",
    "Erf": "verf({0})",
    "Exp": "vexp({0})",
    "Floor": "vfloor({0})",
    "Greater": "truth({0} > {1})",
    "GreaterOrEqual": "truth({0} >= {1})",
    "HardSigmoid": ("unit({0} * {1} + {2})", {"alpha": 0.2, "beta": 0.5}),
    "HardSwish": "{0} * unit({0} * (1.0f / 6) + 0.5f)",
    "LeakyRelu": ("prelu({0}, {1})", {"alpha": 0.01}),
    "Less": "truth({0} < {1})",
    "LessOrEqual": "truth({0} <= {1})",
    "Log": "vlog({0})",
    "Mul": PRODUCT,
    "Neg": "-{0}",
    "Not": "1.0f - {0}",
    "Or": "vmax({0}, {1})",
    "PRelu": "prelu({0}, {1})",
    "Reciprocal": "1.0f / {0}",
    "Relu": "relu({0})",
    "Selu": (
        "{2} * choose({0} < 0.0f, {1} * (vexp({0}) - 1.0f), {0})",
        {"alpha": 1.6732632, "gamma": 1.050701},
    ),
    "Sigmoid": "sigmoid({0})",
    "Softplus": "relu({0}) + vlog(1.0f + vexp(-vabs({0})))",
    "Sqrt": "vsqrt({0})",
    "Sub": "{0} - {1}",
    "Tanh": "vtanh({0})",
    "Where": "choose({0} != 0.0f, {1}, {2})",
}
_FOLDS = {"Max": "vmax({0}, {1})", "Min": "vmin({0}, {1})", "Sum": "{0} + {1}"}
_LARGEST_UNROLLED_POWER = 8


@lowers(*_FORMS)
def _plain(call: Call) -> Tensor:
    entry = _FORMS[call.node.op]
    form, defaults = (entry, {}) if isinstance(entry, str) else entry
    settings = [float(call.attribute(name, default)) for name, default in defaults.items()]
    return call.program.map(form, *call.tensors, *settings)


@lowers(*_FOLDS)
def _fold(call: Call) -> Tensor:
    return reduce(lambda a, b: call.program.map(_FOLDS[call.node.op], a, b), call.tensors)


@lowers("Div")
def _divide(call: Call) -> Tensor:
    return call.program.map("vtrunc({0} / {1})" if call.is_integer else "{0} / {1}", *call.tensors)


@lowers("Pow")
def _power(call: Call) -> Tensor:
    if call.is_integer:
        call.refuse("integers")
    base, exponent = call.tensors
    value = apply("vpow({0}, {1})", base, exponent)
    if exponent.is_constant and exponent.size == 1 and exponent.rank <= base.rank:
        if (power := exponent.array.item()) == 0.5:
            value = apply("vsqrt({0})", base)
        elif power in range(1, _LARGEST_UNROLLED_POWER + 1):
            value = apply(" * ".join(["{0}"] * int(power)), base)
    return call.program.compute(value)


@lowers("Gelu")
def _gelu(call: Call) -> Tensor:
    if call.attribute("approximate") == "tanh":
        curve = apply(
            "vtanh({1} * ({0} + 0.044715f * {0} * {0} * {0}))", call[0], (2 / math.pi) ** 0.5
        )
    else:
        curve = apply("verf({0} * {1})", call[0], 0.5**0.5)
    return call.program.map("0.5f * {0} * (1.0f + {1})", call[0], curve)


@lowers("Clip")
def _clip(call: Call) -> Tensor:
    value: Expression = call[0]
    for index, name, form in ((1, "min", _FOLDS["Max"]), (2, "max", _FOLDS["Min"])):
        if (bound := call[index] if call.has(index) else call.attribute(name)) is not None:
            value = apply(form, value, bound)
    return call.program.compute(value)


@lowers("Cast")
def _cast(call: Call) -> Tensor:
    to = call.attribute("to")
    if to in (TensorProto.FLOAT, TensorProto.DOUBLE):
        return call[0]
    if to == TensorProto.BOOL:
        return call.program.map("truth({0} != 0.0f)", call[0])
    if helper.tensor_dtype_to_np_dtype(to).kind not in "iu":
        call.refuse(f"type {TensorProto.DataType.Name(to)}")
    return call.program.map("vtrunc({0})", call[0])


@lowers("BatchNormalization")
def _batch_norm(call: Call) -> Tensor:
    if call.attribute("training_mode") or not call.attribute("spatial", 1):
        call.refuse("training mode or spatial=0")
    x, *terms = call.tensors
    gamma, beta, mean, variance = (each.along(1, x.rank) for each in terms)
    epsilon = float(call.attribute("epsilon", 1e-5))
    if not all(each.is_constant for each in terms):
        form = "({0} - {1}) / vsqrt({2} + {3}) * {4} + {5}"
        return call.program.map(form, x, mean, variance, epsilon, gamma, beta)
    gain = gamma.array / np.sqrt(variance.array + epsilon)
    shift = beta.array - mean.array * gain
    return call.program.map("{0} * {1} + {2}", x, constant(gain), constant(shift))
