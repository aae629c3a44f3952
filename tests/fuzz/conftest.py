import re
from pathlib import Path

import pytest

_SPARE_BYTES = 2**30


@pytest.fixture(autouse=True)
def _little_memory():
    """A parser that asks for another gigabyte gets a MemoryError, and so fails its test."""
    resource, status = pytest.importorskip("resource"), Path("/proc/self/status")
    if not status.exists():
        pytest.skip("needs Linux")
    in_use = 1024 * int(re.search(r"VmData:\s*(\d+)", status.read_text())[1])
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (in_use + _SPARE_BYTES, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_DATA, before)
