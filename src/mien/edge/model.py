"""Opening the model that is to be compiled: a user's ONNX file, or one of mien's by name."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.inliner import inline_local_functions

from mien.edge.sizes import check_sizes, inferred_values
from mien.edge.tensors import Shape
from mien.errors import CompileError
from mien.media.folders import PathLike
from mien.models import importers, passes
from mien.models.catalogue import DLIB_RESNET, SFACE, YUNET
from mien.models.graph import Graph
from mien.models.weights import fetch
from mien.vision.card import METADATA_KEY, Card
from mien.vision.keypoints import SHIPPED

_CATALOGUE = {  # weights, licence and the side of the input unless another is asked for
    "yunet": (YUNET.weights[0], YUNET.licence, 640),
    "sface": (SFACE.weights, SFACE.licence, SFACE.side),
    "dlib": (DLIB_RESNET.weights, DLIB_RESNET.licence, DLIB_RESNET.side),
}
NAMES = (SHIPPED.stem, *_CATALOGUE)
_OLDEST_OPSET = 7  # the oldest that ONNX Runtime runs
_LARGEST_FILE, _MOST_INPUT_VALUES = 2**29, 2**24


@dataclass(frozen=True)
class Model:
    name: str  # what its files are called
    proto: onnx.ModelProto  # as ONNX Runtime is given it
    graph: Graph  # with its constants and batch norms folded
    inputs: dict[str, Shape]
    integers: frozenset[str]  # the values that are not floats
    card: Card | None = None
    licences: tuple[str, ...] = ()
    brightest: float = 1.0  # the top of its inputs' range, as far as that is known


def open_model(choice: PathLike | int, shapes: Sequence[Shape] = ()) -> Model:
    """From a file, a training run's folder or one of `NAMES`."""
    if isinstance(choice, str) and choice in _CATALOGUE:
        weights, licence, side = _CATALOGUE[choice]
        network = getattr(importers, weights.importer)(fetch(weights)).serialise()
        model = as_model(choice, onnx.load_from_string(network), shapes or [(1, 3, side, side)])
        return replace(model, licences=(licence,), brightest=255)
    path = SHIPPED if choice in (SHIPPED.stem, "68", 68) else Path(str(choice))
    path = path / "model.onnx" if path.is_dir() else path
    if not path.is_file():
        raise CompileError(f"there is no such model; give an ONNX file or {', '.join(NAMES)}")
    if path.stat().st_size > _LARGEST_FILE:
        raise CompileError("it is larger than 512 MiB; choose a smaller model")
    with _failing_as("it is no ONNX model, or a damaged one"):
        proto = onnx.load(path, format="protobuf")
        proto = inline_local_functions(proto) if proto.functions else proto
    return as_model(path.stem, proto, shapes)


def as_model(name: str, proto: onnx.ModelProto, shapes: Sequence[Shape] = ()) -> Model:
    inputs = _fix_inputs(proto, shapes)
    with _failing_as("it is damaged"):
        graph = Graph.from_proto(proto, next(iter(inputs.values())))
        values = inferred_values(proto)
    if graph.opset < _OLDEST_OPSET:
        raise CompileError(f"its opset is {graph.opset}; export it with {_OLDEST_OPSET} or newer")
    check_sizes(values)
    passes.drop_unused(graph)
    _refuse_second_outputs(graph, proto)
    with _failing_as("its weights do not fit their nodes"):
        passes.fold_constants(graph)
        passes.fold_batch_norms(graph)
    _dequantise(proto, graph)
    model = Model(name, proto, graph, inputs, _integers(values))
    return _described(model, {each.key: each.value for each in proto.metadata_props})


@contextmanager
def _failing_as(cause: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Protobuf and each part of ONNX fail in their own ways.
        detail = str(error).partition("\n")[0][:200]
        raise CompileError(f"{cause} ({detail}); export it again") from None


def _fix_inputs(proto: onnx.ModelProto, shapes: Sequence[Shape]) -> dict[str, Shape]:
    """Writes a fixed shape into each input, and drops the shapes that followed from the old."""
    graph = proto.graph
    weights = {each.name for each in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    if not (inputs and graph.output):
        raise CompileError("it is no ONNX model, or has no input or no output")
    if shapes and len(shapes) != len(inputs):
        names = ", ".join(repr(each.name) for each in inputs)
        raise CompileError(f"give one --shape for each of its inputs, in order: {names}")
    fixed = {}
    for each, wanted in zip_longest(inputs, shapes):
        fixed[each.name] = _fixed_shape(each, wanted)
        each.CopyFrom(helper.make_tensor_value_info(each.name, TensorProto.FLOAT, fixed[each.name]))
    del graph.value_info[:]
    for each in graph.output:
        each.type.tensor_type.ClearField("shape")
    return fixed


def _fixed_shape(port: onnx.ValueInfoProto, wanted: Shape | None) -> Shape:
    kind, it = port.type.tensor_type, f"its input {port.name!r}"
    if kind.elem_type != TensorProto.FLOAT:
        known = kind.elem_type in TensorProto.DataType.values()
        found = TensorProto.DataType.Name(kind.elem_type) if known else "of an unknown type"
        raise CompileError(f"{it} is {found}; export the network with float32 inputs")
    sides, has_rank = kind.shape.dim, kind.HasField("shape")
    told = ",".join(str(s.dim_value) if s.dim_value > 0 else s.dim_param or "?" for s in sides)
    shape = tuple(side.dim_value for side in sides) if wanted is None else tuple(map(int, wanted))
    is_fixed = min(shape, default=1) > 0
    if wanted is None and not (has_rank and is_fixed):
        example = ",".join(str(n) if n > 0 else "112" if i else "1" for i, n in enumerate(shape))
        raise CompileError(
            f"{it} has a dynamic shape ({told or 'of any rank'}); "
            f"fix it with --shape, such as --shape {example or '1,3,112,112'}"
        )
    if not is_fixed or (has_rank and len(shape) != len(sides)):
        raise CompileError(f"the shape {shape} does not suit {it} ({told}); mend --shape")
    if math.prod(shape) > _MOST_INPUT_VALUES:
        raise CompileError(f"{it} may have {_MOST_INPUT_VALUES:,} values; choose a smaller --shape")
    return shape


def _refuse_second_outputs(graph: Graph, proto: onnx.ModelProto) -> None:
    used = {name for node in graph.nodes for name in node.inputs if name} | set(graph.outputs)
    for node in proto.graph.node:
        if node.op_type != "Split" and used.intersection(node.output[1:]):
            raise CompileError(
                f"mien cannot compile {node.op_type} with more than its first output; "
                "export the network without it"
            )


def _dequantise(proto: onnx.ModelProto, graph: Graph) -> None:
    """Gives ONNX Runtime plain weights. It rejects some quantised ones, as in OpenCV's YuNet."""
    for node in proto.graph.node:
        if node.op_type == "DequantizeLinear" and node.output[0] in graph.weights:
            value = numpy_helper.from_array(graph.weights[node.output[0]])
            node.CopyFrom(helper.make_node("Constant", [], list(node.output), value=value))


def _integers(values: list[onnx.ValueInfoProto]) -> frozenset[str]:
    floats = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.UNDEFINED)
    return frozenset(each.name for each in values if each.type.tensor_type.elem_type not in floats)


def _described(model: Model, metadata: dict[str, str]) -> Model:
    """With what its metadata says of its points and its licence."""
    if METADATA_KEY not in metadata:
        keys = ("license", "licence", "model_license")
        stated = tuple(text for key, text in metadata.items() if key.lower() in keys)
        return replace(model, licences=stated)
    try:
        card = Card.from_json(metadata[METADATA_KEY])
    except ValueError as error:
        raise CompileError(str(error)) from None
    takes = [(1, 1 if card.framing.grey else 3, *card.framing.size[::-1])]
    if list(model.inputs.values()) != takes:
        raise CompileError(f"it was trained for the shape {takes[0]}; leave out --shape")
    return replace(model, card=card, licences=tuple(map(str, card.licences)), brightest=255)
