import shutil

import pytest

from mien.edge.toolchain import Toolchain


@pytest.fixture(autouse=True)
def _zig_unless_asked(monkeypatch):
    monkeypatch.delenv("CC", raising=False)


@pytest.fixture(scope="session")
def native():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("CC", raising=False)
        return Toolchain.of(None)


@pytest.fixture
def sanitised(monkeypatch):
    """GCC, with any warning, bad access or undefined behaviour as a failure."""
    if not shutil.which("gcc"):
        pytest.skip("needs gcc")
    checks = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
    monkeypatch.setenv("CC", f"gcc {checks} -Wall -Wextra -Werror")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # It needs ptrace, and there is no heap.
    return Toolchain.of(None)
