"""A network as plain lists and arrays, for importers to build and passes to rewrite."""

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

_OPSET, _IR_VERSION = 17, 8
_OWN_DOMAINS = ("", "ai.onnx")


@dataclass
class Node:
    op: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def is_plain(self) -> bool:
        """Whether it is one of ONNX's own operators, whose result follows from its inputs alone."""
        nested = any(isinstance(each, onnx.GraphProto) for each in self.attributes.values())
        return onnx.defs.has(self.op) and not nested and not self.op.startswith("Random")


@dataclass
class Graph:
    """Nodes in running order, over one float32 input. A side given as a name may be any size."""

    input: str
    shape: tuple[int | str, ...]
    nodes: list[Node] = field(default_factory=list)
    weights: dict[str, NDArray[Any]] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    opset: int = _OPSET  # that of the file which it came from

    @classmethod
    def load(cls, path: Path, shape: tuple[int | str, ...]) -> Self:
        """An ONNX file's graph. Inputs after the first are weights that it lists there."""
        return cls.from_proto(onnx.load_model_from_string(path.read_bytes()), shape)

    @classmethod
    def from_proto(cls, model: onnx.ModelProto, shape: tuple[int | str, ...]) -> Self:
        graph = model.graph
        nodes = [part for node in graph.node for part in _nodes_of(node)]
        weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        outputs = [out.name for out in graph.output]
        versions = [each.version for each in model.opset_import if each.domain in _OWN_DOMAINS]
        return cls(graph.input[0].name, shape, nodes, weights, outputs, max(versions, default=1))

    def add(self, op: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Appends a node, whose inputs are names or new weights, and returns its output's name."""
        names = [item if isinstance(item, str) else self.weight(item) for item in inputs]
        output = f"{op}_{len(self.nodes)}"
        self.nodes.append(Node(op, names, output, attributes))
        return output

    def weight(self, values: ArrayLike) -> str:
        """Stores a constant, with floats as float32, and returns its name."""
        array, names = np.asarray(values), (f"mien/weight_{n}" for n in count(len(self.weights)))
        name = next(name for name in names if name not in self.weights)
        self.weights[name] = array.astype(np.float32) if array.dtype.kind == "f" else array
        return name

    def sole_producer(self, value: str) -> Node | None:
        """The node that makes a value, if the value is used just once and so may be changed."""
        uses = sum(node.inputs.count(value) for node in self.nodes) + self.outputs.count(value)
        makers = [node for node in self.nodes if node.output == value]
        return makers[0] if makers and uses == 1 else None

    def serialise(self) -> bytes:
        """The graph as an ONNX file, without the weights that nothing uses."""
        used = {name for node in self.nodes for name in node.inputs}
        graph = helper.make_graph(
            [helper.make_node(n.op, n.inputs, [n.output], **n.attributes) for n in self.nodes],
            "mien",
            [helper.make_tensor_value_info(self.input, onnx.TensorProto.FLOAT, self.shape)],
            [helper.make_tensor_value_info(o, onnx.TensorProto.FLOAT, None) for o in self.outputs],
            [numpy_helper.from_array(v, name) for name, v in self.weights.items() if name in used],
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())


def _nodes_of(node: onnx.NodeProto) -> list[Node]:
    """A node has one output here: its first or, for a Split, `part` out of `parts`."""
    op = node.op_type if node.domain in _OWN_DOMAINS else f"{node.domain}.{node.op_type}"
    attributes = {item.name: helper.get_attribute_value(item) for item in node.attribute}
    if op != "Split":
        return [Node(op, list(node.input), node.output[0], attributes)]
    return [
        Node(op, list(node.input), output, attributes | {"part": part, "parts": len(node.output)})
        for part, output in enumerate(node.output)
    ]
