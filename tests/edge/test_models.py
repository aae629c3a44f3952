"""Whole models. Each compile checks its own output against ONNX Runtime."""

import numpy as np
import pytest

import mien
from benchmarks import edge_networks
from mien.edge.checking import Reference, difference
from mien.edge.executable import run_raw
from mien.edge.model import open_model
from mien.edge.targets import AVX, NEON
from mien.models.catalogue import SFACE, YUNET
from mien.models.graph import Graph
from mien.training.recipes import RECIPES
from tests.edge.support import error_of, proto_of, saved


@pytest.mark.parametrize("recipe", [name for name in RECIPES if name != "mien"])
def test_every_recipe_compiles(recipe):
    assert mien.compile(edge_networks.untrained(recipe, "model.onnx"), "out").difference < 1e-4


@pytest.mark.parametrize(
    ("name", "shape"), [("yunet", (1, 3, 96, 160)), ("sface", ()), ("dlib", ())]
)
def test_a_packs_model_compiles_by_name_and_with_its_licence(name, shape, request):
    if name != "dlib":
        request.getfixturevalue("shared")
    made = mien.compile(name, "out", shape=shape)
    assert made.difference < 1e-4
    assert f"Licence: {made.licences[0]}" in made.header.read_text()


@pytest.mark.parametrize("weights", [*YUNET.weights, SFACE.weights], ids=["yunet", "sface"])
def test_opencvs_own_files_compile(weights, shared):
    assert mien.compile(shared / "models" / weights.file, "out").difference < 1e-4


@pytest.mark.parametrize("network", edge_networks.UNSEEN)
def test_other_peoples_networks_compile(network, native):
    assert error_of(proto_of(network()), native, AVX) < 1e-4


@pytest.mark.parametrize("side", [4, 6, 9, 14, 23])
def test_winograds_tiles_cover_any_side(side, native):
    net = edge_networks.Layers(2, 100, side, side + 1)
    y = net.add("Add", "x", net.conv(net.conv("x", 96, 3), 100, 3))
    assert error_of(proto_of(net.ending_in(net.conv(y, 90, 3, pad=0))), native, NEON) < 1e-4


def test_shapes_that_an_old_export_computes_are_fixed():
    graph = Graph("x", ("batch", 6, 4, 4))
    batch = graph.add("Gather", graph.add("Shape", "x"), np.array(0))
    shape = graph.add("Concat", graph.add("Unsqueeze", batch, axes=[0]), np.array([-1]), axis=0)
    graph.outputs = [graph.add("Softmax", graph.add("Reshape", "x", shape))]
    path = saved(graph)
    path.write_bytes(proto_of(graph, 11).SerializeToString())
    assert "3 x 96" in mien.compile(path, "out", shape=[3, 6, 4, 4]).header.read_text()


@pytest.mark.parametrize("network", edge_networks.UNSEEN)
def test_8_bits_stay_near_floats_in_a_third_of_the_flash(network):
    graph = network()
    inputs = np.random.default_rng(0).normal(size=(9, *graph.shape)).astype(np.float32)
    np.save("inputs.npy", inputs[1:])
    made = mien.compile(saved(graph), "out", int8="inputs.npy")
    expected = Reference(open_model("net.onnx"))([inputs[0]])
    assert difference(run_raw(made.executable, [[inputs[0]]])[0], expected) < 0.15
    assert made.flash < len(graph.serialise()) / 3 + 100_000
