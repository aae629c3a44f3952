import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.models.graph import Graph
from mien.models.passes import optimise


def output_of(graph, x):
    return onnxruntime.InferenceSession(graph.serialise()).run(None, {"x": x})[0]


@given(st.integers(0, 999), st.integers(1, 20), st.sampled_from([0.9, 2.0]), st.booleans())
def test_optimising_keeps_the_result(seed, channels, steepest, with_bias):
    random = np.random.default_rng(seed)
    graph = Graph("x", (1, 3, 8, 8))
    bias = [random.normal(size=channels)] * with_bias
    y = graph.add("Conv", "x", random.normal(size=(channels, 3, 3, 3)), *bias)
    graph.add("Sigmoid", "x")  # which nothing uses
    y = graph.add("BatchNormalization", y, *random.uniform(0.5, 2, (4, channels)))
    graph.outputs = [graph.add("PRelu", y, random.uniform(-1, steepest, (channels, 1, 1)))]
    x = random.normal(size=(1, 3, 8, 8)).astype(np.float32)
    before = output_of(graph, x)
    optimise(graph)
    assert {node.op for node in graph.nodes} == {"Conv", "Relu", "Add"}
    assert output_of(graph, x) == pytest.approx(before, abs=1e-4)
