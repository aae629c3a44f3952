"""Operators that only move elements. Most give another view and need no step."""

import math
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.edge.operators.call import Call, lowers
from mien.edge.operators.resizing import looked_up
from mien.edge.tensors import Tensor, variable


@lowers("Identity")
def _identity(call: Call) -> Tensor:
    return call[0]


@lowers("Dropout")
def _dropout(call: Call) -> Tensor:
    if call.setting(2, "a training mode") and call.setting(1, "a ratio", 0.5):
        call.refuse("training mode")
    return call[0]


@lowers("Shape")
def _shape(call: Call) -> NDArray[Any]:
    return np.array(call[0].shape[call.attribute("start") : call.attribute("end")], np.int64)


@lowers("Size")
def _size(call: Call) -> NDArray[Any]:
    return np.array(call[0].size, np.int64)


@lowers("Transpose")
def _transpose(call: Call) -> Tensor:
    return call[0].transposed(call.attribute("perm", reversed(range(call[0].rank))))


@lowers("Reshape")
def _reshape(call: Call) -> Tensor:
    x = call[0]
    shape = [length or x.shape[axis] for axis, length in enumerate(call.setting(1, "shape", []))]
    rest = x.size // abs(math.prod(shape))
    return call.program.reshape(x, [rest if length == -1 else length for length in shape])


@lowers("Flatten")
def _flatten(call: Call) -> Tensor:
    rows = math.prod(call[0].shape[: call.axis(1)])
    return call.program.reshape(call[0], [rows, call[0].size // rows])


@lowers("Squeeze")
def _squeeze(call: Call) -> Tensor:
    x = call[0]
    single = [axis for axis, length in enumerate(x.shape) if length == 1]
    return x.without_axes([axis % x.rank for axis in call.setting(1, "axes", single)])


@lowers("Unsqueeze")
def _unsqueeze(call: Call) -> Tensor:
    x, axes = call[0], np.ravel(call.setting(1, "axes"))
    for axis in sorted(axes % (x.rank + len(axes))):
        x = x.with_axes(axis, [1])
    return x


@lowers("Expand")
def _expand(call: Call) -> Tensor:
    return call[0].broadcast(np.broadcast_shapes(call[0].shape, call.setting(1, "shape", [])))


@lowers("Tile")
def _tile(call: Call) -> Tensor:
    x, repeats = call[0], call.setting(1, "repeats")
    pairs = zip(repeats, x.axes, strict=True)
    repeated = x.viewed(each for times, axis in pairs for each in ((times, 0), axis))
    return call.program.reshape(repeated, np.multiply(x.shape, repeats).tolist())


@lowers("Slice")
def _slice(call: Call) -> Tensor:
    x, starts, ends = call[0], call.setting(1, "starts"), call.setting(2, "ends")
    axes = call.setting(3, "axes", range(len(starts)))
    steps = call.setting(4, "steps", [1] * len(starts))
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        x = x.sliced(axis, max(start, -x.shape[axis]), end, step)
    return x


@lowers("Split")
def _split(call: Call) -> Tensor:
    """One of its results: the graph has a node for each."""
    axis, part, count = call.axis(0), call.attribute("part"), call.attribute("parts")
    even = [math.ceil(call[0].shape[axis] / count)] * count
    edges = [0, *accumulate(call.setting(1, "split", even))]
    return call[0].sliced(axis, edges[part], edges[part + 1])


@lowers("Concat")
def _concat(call: Call) -> Tensor:
    axis, pieces = call.axis(0), [piece for piece in call.tensors if piece.size]
    edges = [0, *accumulate(piece.shape[axis] for piece in pieces)]
    largest = max(pieces, key=lambda piece: (not piece.is_constant, piece.size))
    shape = [edges[-1] if each == axis else n for each, n in enumerate(largest.shape)]
    joined = variable(shape, largest.order)
    for piece, start in zip(pieces, edges, strict=False):
        call.program.write(joined.sliced(axis, start, start + piece.shape[axis]), piece)
    return joined


@lowers("Gather")
def _gather(call: Call) -> Tensor:
    x, axis = call[0], call.axis(0)
    indices = np.array(call.setting(1, "indices"), int) % x.shape[axis]
    if indices.size == 1:
        picked = x.sliced(axis, indices.item(), indices.item() + 1)
    else:
        picked = looked_up(call.program, x, {axis: indices.ravel()})
    return call.program.reshape(picked, [*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]])


@lowers("Pad")
def _pad(call: Call) -> Tensor:
    x, pads, mode = call[0], call.setting(1, "pads"), call.attribute("mode", "constant")
    changes = np.zeros((x.rank, 2), int)  # before and after each axis; negative ones crop
    changes[call.setting(3, "axes", list(range(x.rank)))] = np.reshape(pads, (2, -1)).T
    margins = [(before, after) for before, after in changes.clip(min=0).tolist()]

    def cropped(y: Tensor) -> Tensor:
        for axis, (before, after) in enumerate(changes.clip(max=0).tolist()):
            y = y.sliced(axis, -before, y.shape[axis] + after)
        return y

    if not np.any(margins):
        return cropped(x)
    if mode == "constant":
        given = call.has(2) and call[2].size
        fill = call[2].viewed([]) if given else float(call.attribute("value", 0))
        return cropped(call.program.pad(x, margins, fill))
    x = cropped(x)
    sources = {
        axis: np.pad(np.arange(x.shape[axis]), both, mode)
        for axis, both in enumerate(margins)
        if any(both)
    }
    return looked_up(call.program, x, sources)


@lowers("DepthToSpace")
def _depth_to_space(call: Call) -> Tensor:
    (batch, channels, height, width), side = call[0].shape, call.attribute("blocksize")
    depth = channels // side**2
    if call.attribute("mode") == "CRD":
        split, order = (depth, side, side), (0, 1, 4, 2, 5, 3)
    else:
        split, order = (side, side, depth), (0, 3, 4, 1, 5, 2)
    blocks = call.program.reshape(call[0], (batch, *split, height, width)).transposed(order)
    return call.program.reshape(blocks, (batch, depth, height * side, width * side))
