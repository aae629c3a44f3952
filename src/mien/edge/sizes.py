"""Refusing a network whose values would not fit in memory, before anything computes them."""

import math

import onnx
from onnx import helper

from mien.errors import CompileError

MAX_RAM = 2**30  # bytes; static memory and weights must lie within reach of 32-bit addresses
TOO_LARGE = "it would need more than 1 GiB of RAM; choose a smaller --shape"
_SMALL = 64  # values in a weight that may be a shape, scales or pads


def inferred_values(proto: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """The type and, where ONNX can tell it, the shape of each value that a node makes."""
    graph, given = proto.graph, {each.name for each in proto.graph.input}
    small = [each for each in graph.initializer if math.prod(each.dims) <= _SMALL]
    large = [  # As inputs they need no copy.
        helper.make_tensor_value_info(each.name, each.data_type, each.dims)
        for each in graph.initializer
        if math.prod(each.dims) > _SMALL and each.name not in given
    ]
    outline = helper.make_graph(graph.node, "outline", [*graph.input, *large], graph.output, small)
    unlisted = {node.domain for node in graph.node} - {each.domain for each in proto.opset_import}
    opsets = [*proto.opset_import, *(helper.make_opsetid(each, 1) for each in unlisted - {""})]
    model = helper.make_model(outline, opset_imports=opsets)
    typed = onnx.shape_inference.infer_shapes(model).graph
    return [*typed.value_info, *typed.output]


def check_sizes(values: list[onnx.ValueInfoProto]) -> None:
    for each in values:
        sides = (side.dim_value or 1 for side in each.type.tensor_type.shape.dim)
        if 4 * abs(math.prod(sides)) > MAX_RAM:
            raise CompileError(TOO_LARGE)
