"""Resize, as look-ups in tables that are worked out at compile time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.edge.operators.call import Call, lowers
from mien.edge.program import Program
from mien.edge.steps import Pick, apply
from mien.edge.tensors import Tensor, constant

_ROUNDINGS: dict[str, Callable[[NDArray[Any]], Any]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
}


def looked_up(program: Program, x: Tensor, indices: dict[int, NDArray[Any]]) -> Tensor:
    """The elements at these indices along each of these axes."""
    return program.compute(_pick(x, indices), like=x)


def _pick(x: Tensor, indices: dict[int, NDArray[Any]]) -> Pick:
    axes = [(len(indices[a]), 0) if a in indices else pair for a, pair in enumerate(x.axes)]
    shifts = [
        constant(each * x.strides[axis], np.int32).along(axis, x.rank)
        for axis, each in indices.items()
    ]
    return Pick(x.viewed(axes), tuple(shifts))


@lowers("Resize", "Upsample")
def _resize(call: Call) -> Tensor:
    x, mode = call[0], call.attribute("mode", "nearest")
    if mode not in ("nearest", "linear", "bilinear") or call.attribute("antialias"):
        call.refuse("cubic interpolation or antialiasing")
    places = {
        axis: _source_places(call, x.shape[axis], length, scale)
        for axis, (length, scale) in _lengths_and_scales(call).items()
        if length != x.shape[axis] or scale != 1
    }
    if mode == "nearest":
        indices = {axis: _nearest(call, each, x.shape[axis]) for axis, each in places.items()}
        return looked_up(call.program, x, indices) if indices else x
    for axis in sorted(places, reverse=True):
        place = places[axis].clip(0, x.shape[axis] - 1)
        low, high = (_pick(x, {axis: each(place).astype(int)}) for each in (np.floor, np.ceil))
        share = constant(place % 1).along(axis, x.rank)
        x = call.program.compute(apply("{0} + ({1} - {0}) * {2}", low, high, share), like=x)
    return x


def _lengths_and_scales(call: Call) -> dict[int, tuple[int, float]]:
    shape = call[0].shape
    axes = [axis % len(shape) for axis in call.attribute("axes", range(len(shape)))]
    if scales := call.setting(1 if call.opset < 11 else 2, "scales"):
        scales = np.ravel(scales).tolist()
        lengths = [int(np.float32(shape[a]) * s) for a, s in zip(axes, scales, strict=True)]
    else:
        lengths = np.ravel(call.setting(3, "sizes")).tolist()
        scales = [length / shape[axis] for axis, length in zip(axes, lengths, strict=True)]
        if (policy := call.attribute("keep_aspect_ratio_policy", "stretch")) != "stretch":
            scales = [(min if policy == "not_larger" else max)(scales)] * len(axes)
            lengths = [math.floor(shape[axis] * scales[0] + 0.5) for axis in axes]
    return dict(zip(axes, zip(lengths, scales, strict=True), strict=True))


def _source_places(call: Call, source: int, length: int, scale: float) -> NDArray[Any]:
    """Where each new element lies among the old. In float32, to break ties as runtimes do."""
    index = np.arange(length, dtype=np.float32)
    centred = (index + 0.5) / scale - 0.5
    places: dict[str, NDArray[Any]] = {
        "asymmetric": index / scale,
        "half_pixel": centred,
        "half_pixel_symmetric": centred + (source - length / scale) / 2,
        "pytorch_half_pixel": centred * (length > 1),
        "tf_half_pixel_for_nn": (index + 0.5) / scale,
        "align_corners": index * (source - 1) / max(length - 1, 1),
    }
    default = "asymmetric" if call.opset < 11 else "half_pixel"
    if (mode := call.attribute("coordinate_transformation_mode", default)) not in places:
        call.refuse(f"coordinates as {mode!r}")
    return places[mode]


def _nearest(call: Call, places: NDArray[Any], source: int) -> NDArray[Any]:
    old_default = "ceil" if len(places) < source else "floor"
    mode = call.attribute("nearest_mode", old_default if call.opset < 11 else "round_prefer_floor")
    indices: NDArray[Any] = _ROUNDINGS[mode](places).clip(0, source - 1).astype(int)
    return indices
