"""ONNX's own node tests, for every operator that mien compiles."""

import re
import warnings
from collections import defaultdict
from itertools import chain

import numpy as np
import pytest
from onnx import TensorProto, compose, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

from mien.edge.lowering import lower
from mien.edge.model import as_model
from mien.edge.operators import OPERATORS
from mien.errors import CompileError
from tests.edge.support import outputs_of
from tests.support import ROOT

# Their inputs after the first say what they do, and must be known when they are compiled.
WITH_SETTINGS = re.compile(
    "ConvTranspose|Dropout|Expand|Gather|Pad|Reduce.*|Reshape|Resize|Slice|Split|Squeeze|Tile"
    "|Unsqueeze|Upsample"
)
# What docs/edge.md says is refused
REFUSED = re.compile(
    "cubic|antialias|tf_crop_and_resize|training|_mask|with_argmax|zero_size|out_of_bounds"
    "|convtranspose_(autopad_same|kernel_shape|output_shape)|cast_.*_to_(?!DOUBLE|FLOAT$)"
    "|pow_types_int|to_empty|shape_clip_end_negative|shape_start_greater"
)
# It counts taps beyond the padding, which ONNX Runtime does not, and mien follows that.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
COMPUTED_TYPES = {np.dtype(name) for name in ("float32", "bool", "int32", "int64")}


@pytest.fixture(scope="module")
def cases():
    by_operator = defaultdict(list)
    with warnings.catch_warnings(action="ignore"):
        for case in collect_testcases():
            inputs = list(map(as_array, case.data_sets[0][0]))
            plain = all(isinstance(x, np.ndarray) and x.dtype in COMPUTED_TYPES for x in inputs)
            if len(case.model.graph.node) == 1 and inputs and plain and inputs[0].size:
                by_operator[case.model.graph.node[0].op_type].append(case)
    return by_operator


def as_array(value):
    if isinstance(value, TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def prepared(case):
    """The case's model with float inputs and its settings fixed, its inputs and its outputs."""
    model = compose.add_prefix(case.model, f"{case.name}/")
    graph, (inputs, outputs), fed = model.graph, case.data_sets[0], []
    model.opset_import[0].version = max(model.opset_import[0].version, 7)  # Not is still at 1.
    if graph.node[0].op_type == "LayerNormalization":
        del graph.output[1:]  # the mean and deviation, which only training needs
    first_setting = 1 if WITH_SETTINGS.fullmatch(graph.node[0].op_type) else len(inputs)
    for index, (port, value) in enumerate(zip(graph.input, map(as_array, inputs), strict=True)):
        if index >= first_setting or not value.size:
            graph.initializer.append(numpy_helper.from_array(value, port.name))
            continue
        to, name = port.type.tensor_type.elem_type, f"{port.name} as floats"
        graph.node.insert(0, helper.make_node("Cast", [name], [port.name], to=to))
        port.CopyFrom(helper.make_tensor_value_info(name, TensorProto.FLOAT, value.shape))
        fed.append(value)
    return model, fed, list(map(as_array, outputs[: len(graph.output)]))


@pytest.mark.parametrize("operator", sorted(OPERATORS))
def test_onnx_node_tests_pass(operator, cases, native):
    by_opset = defaultdict(list)
    for case in (each for each in cases[operator] if each.name != DISPUTED):
        model, inputs, outputs = prepared(case)
        try:
            lower(as_model("one", model), native.vectors, {})
        except CompileError as error:
            assert REFUSED.search(case.name), f"{case.name}: {error}"
        else:
            by_opset[model.opset_import[0].version].append((model, inputs, outputs))
    assert by_opset

    for group in by_opset.values():  # They share one executable, which saves a minute.
        models, inputs, outputs = zip(*group, strict=True)
        for other in models[1:]:
            models[0].graph.MergeFrom(other.graph)
        found = outputs_of(as_model("all", models[0]), list(chain(*inputs)), native)
        for port, expected in zip(models[0].graph.output, chain(*outputs), strict=True):
            ours, found = found[: expected.size], found[expected.size :]
            wanted = expected.astype(np.float32).ravel()
            np.testing.assert_allclose(ours, wanted, rtol=1e-3, atol=1e-5, err_msg=port.name)
        assert not len(found)


def test_the_manual_lists_every_operator():
    manual = (ROOT / "docs/edge.md").read_text(encoding="utf-8")
    listed = manual.partition("## Operators")[2].partition("\n## ")[0]
    assert OPERATORS.keys() <= set(re.findall(r"\w+", listed))
