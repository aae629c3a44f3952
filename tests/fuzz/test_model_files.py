"""Damaged models are used, or refused with a message."""

import random
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

import mien
from benchmarks.edge_networks import Layers
from mien.edge.checking import Reference, noise
from mien.edge.lowering import lower, refuse_unsupported
from mien.edge.model import open_model
from mien.edge.source import generate
from mien.edge.toolchain import Toolchain
from mien.errors import WeightsError
from mien.models.catalogue import DLIB_RESNET
from mien.models.weights import convert, fetch
from mien.vision.card import METADATA_KEY
from tests.edge.random_graphs import RandomGraph
from tests.edge.support import proto_of
from tests.fuzzing import EFFORT, NUMBERS, damaged, damaged_json, fuzz
from tests.support import head


def keypoint_network(card):
    net = Layers(1, 3, 112, 112)
    graph = net.points_from(net.conv("x", 2, 3, 16))
    graph.outputs = [graph.add("Reshape", *graph.outputs, np.array([1, 68, 2]))]
    model = proto_of(graph)
    model.graph.input[0].name = model.graph.node[0].input[0] = "picture"
    helper.set_model_props(model, {METADATA_KEY: card})
    Path("net.onnx").write_bytes(model.SerializeToString())
    return Path("net.onnx")


def test_a_keypoint_models_card():
    (card := Path("card.json")).write_text(mien.KeypointModel().card.to_json())
    picture, face = head("hopper"), mien.Face.upright((60, 60, 180, 200))

    def mark():
        model = mien.KeypointModel(keypoint_network(card.read_text(errors="replace")))
        points = model(picture, face).keypoints
        assert points.shape == (len(model.layout), 2)
        assert {point for edge in model.layout.edges for point in edge} <= set(range(len(points)))
        assert sorted(model.layout.mirror or range(len(points))) == list(range(len(points)))

    fuzz(card, mark, 300, damaged_json)


def miswired(data, chance):
    """A network that still parses, with an odd number, name or kind somewhere in it."""
    if chance.random() < 0.3:
        return damaged(data, chance)
    model = onnx.load_from_string(data)
    node, other = chance.choices(model.graph.node, k=2)
    number, tensor = chance.choice(NUMBERS), chance.choice(model.graph.initializer)
    match chance.randrange(7):
        case 0:
            node.op_type = other.op_type
        case 1:
            node.input[chance.randrange(len(node.input))] = chance.choice(["", *other.input])
        case 2:
            chance.choice([node.input, node.output, node.attribute or node.input]).pop()
        case 3:
            tensor.data_type = chance.randrange(30)
        case 4:
            tensor.dims.insert(0, number)
        case _ if node.attribute and (setting := chance.choice(node.attribute)).ints:
            setting.ints[chance.randrange(len(setting.ints))] = number
        case _ if node.attribute:
            setting.i = number
        case _:
            model.opset_import[0].version = number
    return model.SerializeToString()


@pytest.mark.parametrize("seed", range(3 * EFFORT))
def test_a_network_to_compile(seed):
    """All but the C compiler's part, which would take a second each time."""
    (path := Path("net.onnx")).write_bytes(RandomGraph(seed).proto.SerializeToString())
    vectors = Toolchain.of(None).vectors

    def translate():
        model = open_model(path)
        refuse_unsupported(model)
        noise(model, Reference(model), 1)
        generate(model, lower(model, vectors, {}))

    fuzz(path, translate, max(60 // EFFORT, 1), miswired)


def test_no_damaged_file_reaches_the_reader_of_dlibs_weights(monkeypatch):
    weights = DLIB_RESNET.weights
    good = fetch(weights).read_bytes()
    monkeypatch.setenv("MIEN_MODELS", ".")
    for seed in range(3 * EFFORT):
        if (data := damaged(good, random.Random(seed))) != good:
            Path(weights.file).write_bytes(data)
            with pytest.raises(WeightsError, match="SHA-256"):
                convert(weights)
