"""Marking part of a network to run on 8-bit integers, which takes ONNX Runtime half the time."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_LARGEST_WEIGHT = 63  # With 127, AVX2's sums of two products would overflow.


def with_integers(network: bytes, ranges: Mapping[str, Sequence[float]]) -> bytes:
    """Rounds each tensor that has a range, and the weights of convolutions between such tensors.

    The runtime fuses each convolution with the rounding around it.
    """
    model = onnx.load_from_string(network)
    graph, nodes = model.graph, list[onnx.NodeProto]()
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    after_relu = {node.input[0]: node.output[0] for node in graph.node if node.op_type == "Relu"}

    def restore(name: str, scale: NDArray[np.float32], zero: NDArray[np.integer]) -> list[str]:
        constants[f"{name}.scale"], constants[f"{name}.zero"] = scale, zero
        inputs = [f"{name}.whole", f"{name}.scale", f"{name}.zero"]
        nodes.append(helper.make_node("DequantizeLinear", inputs, [name], axis=0))
        return inputs

    def round_constant(name: str, scale: NDArray[np.float32], kind: type[np.integer]) -> None:
        values = constants.pop(name)
        constants[f"{name}.whole"] = (values.T / scale).T.round().astype(kind)
        restore(name, scale, np.zeros(len(scale), kind))

    for node in graph.node:
        source, result = node.input[0], node.output[0]
        if node.op_type == "Conv" and source in ranges and after_relu.get(result, result) in ranges:
            largest = np.abs(constants[node.input[1]]).max(axis=(1, 2, 3))
            scale = np.maximum(largest, 1e-6) / _LARGEST_WEIGHT
            round_constant(node.input[1], scale, np.int8)
            round_constant(node.input[2], scale * constants[f"{source}.scale"], np.int32)
        nodes.append(node)
        if result in ranges:
            (low, high), node.output[0] = ranges[result], f"{result}.exact"
            step = np.array((high - low) / 255, np.float32)
            whole, *grid = restore(result, step, np.array(round(-low / float(step)), np.uint8))
            nodes.insert(-1, helper.make_node("QuantizeLinear", [node.output[0], *grid], [whole]))

    tensors = [numpy_helper.from_array(values, name) for name, values in constants.items()]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    return bytes(model.SerializeToString())
