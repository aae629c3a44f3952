import pytest

from mien.edge.targets import AVX, AVX512, NEON, NEON32, SMALL_SCALAR
from tests.edge.random_graphs import RandomGraph
from tests.edge.support import error_of

MACHINES = (AVX512, AVX, NEON, NEON32, SMALL_SCALAR)


@pytest.mark.parametrize("seed", range(40))
def test_a_random_graph_gives_what_onnx_runtime_does(seed, native):
    assert error_of(RandomGraph(seed).proto, native, MACHINES[seed % len(MACHINES)]) < 1e-4


@pytest.mark.parametrize("seed", range(101, 111))
def test_the_sanitisers_find_no_fault(seed, sanitised):
    assert error_of(RandomGraph(seed, 5).proto, sanitised, MACHINES[seed % len(MACHINES)]) < 1e-4
