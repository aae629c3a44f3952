"""Views, fusion and the arena, which all exist to keep values from being moved."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.edge_networks import Layers
from mien.edge.lowering import lower
from mien.edge.model import as_model
from mien.edge.source import generate
from mien.edge.targets import SCALAR
from mien.edge.tensors import constant
from tests.edge.support import proto_of


@settings(max_examples=300)
@given(st.permutations(range(3)), st.sampled_from([1, -1, 2]), st.permutations([2, 2, 3, 1, 2]))
def test_a_reshape_is_a_view_just_where_numpys_is(order, step, sides):
    array = np.arange(48, dtype=np.float32).reshape(2, 4, 6)
    view = constant(array).sliced(1, None, None, step).transposed(order)
    array, shape = array[:, ::step].transpose(order), (sides[0] * sides[1], -1, sides[2])
    expected, found = array.reshape(shape), view.reshaped(array.reshape(shape).shape)
    assert (found is not None) == np.shares_memory(expected, array)
    assert found is None or np.array_equal(found.array, expected)


def compiled(graph):
    model = as_model("net", proto_of(graph))
    program = lower(model, SCALAR, {})
    return [step.operators for step in program.steps], generate(model, program)


def test_a_residual_block_is_two_kernels_and_some_padding():
    net = Layers(1, 8, 10, 10)
    x = net.conv("x", 8)
    y = net.add("Relu", net.add("Add", x, net.conv(net.conv(x, 8, 3), 8, 3, then=None)))
    steps, _ = compiled(net.ending_in(net.pool(net.conv(y, 8))))
    assert [each for each in steps if each != ("Margin",)][1:-1] == [
        ("Conv", "Relu"),
        ("Conv", "Relu"),
        ("Conv", "Add", "Relu"),
        ("Conv", "Relu", "MaxPool"),
    ]


def test_a_chain_of_any_length_needs_room_for_two_layers():
    net, x = Layers(1, 8, 10, 10), "x"
    for _ in range(12):
        x = net.conv(x, 8)
    assert compiled(net.ending_in(x))[1].arena_bytes == 2 * 4 * 800
