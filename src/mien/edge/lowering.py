"""From a model's nodes to a program of fused steps."""

from collections.abc import Mapping

import numpy as np

from mien.edge.fusion import fuse
from mien.edge.model import Model
from mien.edge.operators import OPERATORS, Call, Value
from mien.edge.program import Program
from mien.edge.targets import Vectors
from mien.edge.tensors import Quantisation, Tensor, constant, variable
from mien.errors import CompileError
from mien.models.passes import evaluate


def refuse_unsupported(model: Model) -> None:
    """Raises if there are operators that depend on the input and that mien cannot compile."""
    varying, unknown = set(model.inputs), set()
    for node in model.graph.nodes:
        if node.op not in ("Shape", "Size") and (
            varying.intersection(node.inputs) or not node.is_plain
        ):
            varying.add(node.output)
            unknown |= {node.op} - OPERATORS.keys()
    if unknown:
        raise CompileError(
            f"mien cannot compile {', '.join(sorted(unknown))}; export the network without "
            f"{'them' if len(unknown) > 1 else 'it'} (docs/edge.md lists the operators)"
            + ("; with fixed shapes, PyTorch writes no If" if "If" in unknown else "")
        )


def lower(model: Model, vectors: Vectors, in_bytes: Mapping[str, Quantisation]) -> Program:
    """The layers that take a value of `in_bytes` work in 8 bits."""
    graph, program = model.graph, Program(vectors)
    program.inputs = [
        variable(shape, port=f"input_{index}") for index, shape in enumerate(model.inputs.values())
    ]
    values: dict[str, Value] = graph.weights | dict(zip(model.inputs, program.inputs, strict=True))
    for node in graph.nodes:
        if not values.keys() >= set(filter(None, node.inputs)):
            raise CompileError("its nodes are not in running order, as ONNX asks; export it again")
        inputs = [values[name] if name else None for name in node.inputs]
        if not any(isinstance(each, Tensor) for each in inputs):
            values[node.output] = evaluate(node, values, graph.opset)
            continue
        program.operator = node.op
        is_integer, quantisation = node.output in model.integers, in_bytes.get(node.inputs[0])
        call = Call(program, node, graph.opset, inputs, is_integer, quantisation)
        if node.op != "Concat" and any(isinstance(x, Tensor) and not x.size for x in inputs):
            call.refuse("an empty tensor")
        values[node.output] = OPERATORS[node.op](call)
    program.operator = "Copy"
    for index, name in enumerate(graph.outputs):
        result = constant(value) if isinstance(value := values[name], np.ndarray) else value
        if not result.size:
            raise CompileError(f"its output {name!r} is empty; export the network without it")
        program.outputs.append(
            program.write(variable(result.shape, port=f"output_{index}"), result)
        )
    program.steps = fuse(program.steps)
    return program
