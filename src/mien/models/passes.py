"""Rewrites that keep what a graph computes and make it faster."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ValueInfoProto, helper
from onnx.reference import ReferenceEvaluator

from mien.geometry import Floats
from mien.models.graph import Graph, Node


def optimise(graph: Graph) -> None:
    """Runs every pass, in place."""
    drop_unused(graph)
    fold_constants(graph)
    fold_batch_norms(graph)
    expand_prelus(graph)


def drop_unused(graph: Graph) -> None:
    """Removes the nodes that no output depends on."""
    needed = set(graph.outputs)
    for node in reversed(graph.nodes):
        if node.output in needed:
            needed.update(node.inputs)
    graph.nodes = [node for node in graph.nodes if node.output in needed]


def fold_constants(graph: Graph) -> None:
    """Computes what follows from weights alone, so that later passes see plain floats."""
    nodes = []
    for node in graph.nodes:
        if node.is_plain and all(name in graph.weights for name in node.inputs if name):
            graph.weights[node.output] = evaluate(node, graph.weights, graph.opset)
        else:
            nodes.append(node)
    graph.nodes = nodes


def evaluate(node: Node, values: Mapping[str, Any], opset: int) -> NDArray[Any]:
    """A node's result, by ONNX's reference implementation."""
    attributes = dict(node.attributes)
    if node.op == "DequantizeLinear":  # Its old versions have no reference, and mean the same.
        opset = max(opset, 21)
    part, parts = attributes.pop("part", 0), attributes.pop("parts", 1)  # of a Split
    outputs = [f"{node.output}/{index}" for index in range(parts)]
    proto = helper.make_node(node.op, node.inputs, outputs, **attributes)
    inputs = {name: values[name] for name in node.inputs if name}
    # Only within a graph does a node get the meaning that it had in an older opset.
    given, wanted = ([ValueInfoProto(name=name) for name in names] for names in (inputs, outputs))
    evaluator = ReferenceEvaluator(helper.make_graph([proto], "", given, wanted), {"": opset})
    results: Any = evaluator.run(None, inputs)
    return np.asarray(results[part])


def fold_batch_norms(graph: Graph) -> None:
    """Moves each batch normalisation that follows a convolution into that convolution."""
    for node in [node for node in graph.nodes if node.op == "BatchNormalization"]:
        conv = graph.sole_producer(node.inputs[0])
        if conv is None or conv.op != "Conv" or node.attributes.get("training_mode"):
            continue
        if all(name in graph.weights for name in conv.inputs[1:] + node.inputs[1:]):
            gamma, beta, mean, variance = (graph.weights[name] for name in node.inputs[1:])
            gain = gamma / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
            _rescale(graph, conv, gain, beta - mean * gain)
            conv.output = node.output
            graph.nodes.remove(node)


def expand_prelus(graph: Graph) -> None:
    """Writes PRelu(x) after a convolution as slope * x + (1 - slope) * Relu(x).

    ONNX Runtime leaves its blocked memory layout for every PRelu, which takes longer than the
    convolutions do. Relu, Add and a depthwise convolution all stay in that layout.
    """
    for node in [node for node in graph.nodes if node.op == "PRelu"]:
        x, y = node.inputs[0], node.output
        conv, slope = graph.sole_producer(x), graph.weights[node.inputs[1]].ravel()
        if conv is None or conv.op != "Conv" or len(slope) != len(graph.weights[conv.inputs[1]]):
            continue
        steps = [Node("Relu", [x], f"{y}_positive")]
        if slope.max() < 1:  # A positive factor passes through Relu, so the convolution takes it.
            _rescale(graph, conv, 1 - slope, np.zeros_like(slope))
            slope = slope / (1 - slope)
        else:
            steps.append(_times(graph, steps[0].output, 1 - slope, f"{y}_scaled"))
        steps.append(_times(graph, x, slope, f"{y}_leak"))
        steps.append(Node("Add", [steps[-1].output, steps[-2].output], y))
        at = graph.nodes.index(node)
        graph.nodes[at : at + 1] = steps


def _times(graph: Graph, value: str, gain: Floats, output: str) -> Node:
    kernel = graph.weight(gain.reshape(-1, 1, 1, 1))
    return Node("Conv", [value, kernel], output, {"group": len(gain)})


def _rescale(graph: Graph, conv: Node, gain: Floats, shift: Floats) -> None:
    """Makes a convolution give `gain * output + shift`, channel by channel."""
    kernel, *bias = (graph.weights[name] for name in conv.inputs[1:])
    conv.inputs[1:] = [
        graph.weight((kernel.T * gain).T),
        graph.weight((bias[0] * gain if bias else 0) + shift),
    ]
