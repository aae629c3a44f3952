import numpy as np
import pytest

from mien.edge.checking import Reference, difference
from mien.edge.model import as_model
from mien.edge.targets import AVX, AVX512, NEON, NEON32, SMALL_SCALAR
from mien.edge.tensors import Quantisation
from tests.edge.random_graphs import RandomGraph
from tests.edge.support import error_of, outputs_of

MACHINES = (AVX512, AVX, NEON, NEON32, SMALL_SCALAR)


@pytest.mark.parametrize("seed", range(40))
def test_a_random_graph_gives_what_onnx_runtime_does(seed, native):
    assert error_of(RandomGraph(seed).proto, native, MACHINES[seed % len(MACHINES)]) < 1e-4


@pytest.mark.parametrize("seed", range(101, 111))
def test_the_sanitisers_find_no_fault(seed, sanitised):
    assert error_of(RandomGraph(seed).proto, sanitised, MACHINES[seed % len(MACHINES)]) < 1e-4


@pytest.mark.parametrize("seed", range(15))
def test_a_convolution_of_bytes_is_exact(seed, native):
    made, random = RandomGraph(seed, layers=0), np.random.default_rng(seed)
    while not made.graph.nodes:
        made.attempt(made.conv, "x")
    kernel = made.graph.weights[made.graph.nodes[0].inputs[1]]
    kernel[...] = random.integers(-127, 128, kernel.shape)
    kernel.reshape(len(kernel), -1)[:, 0] = 127  # so that each channel's scale is 1
    model = as_model("net", made.proto)
    sample = [0.5 * random.integers(-100, 156, made.graph.shape).astype(np.float32)]
    in_bytes = {"x": Quantisation(scale=0.5, zero=100)}
    found = outputs_of(model, sample, native, MACHINES[seed % len(MACHINES)], in_bytes)
    assert difference(found, Reference(model)(sample)) < 1e-6
