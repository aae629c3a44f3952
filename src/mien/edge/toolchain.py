"""From C to an executable, by Zig's Clang or by the user's `CC`."""

import os
import platform
import shlex
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from mien.edge.source import library
from mien.edge.targets import AVX512, BY_MACRO, SCALAR, Target, Vectors, find_target
from mien.errors import CompileError

_FLAGS = ("-O2", "-std=gnu11", "-ffp-contract=fast", "-fno-math-errno")
# The kernels are written in vectors already, so looking for more would only take time.
_ZIG_FLAGS = ("-g0", "-s", "-fno-slp-vectorize", "-fno-vectorize")
_WITHOUT_LIBRARY = ("-ffreestanding", "-static", "-fno-stack-protector", "-fno-pic")


@dataclass(frozen=True)
class Toolchain:
    command: tuple[str, ...]
    system: str  # the file in `c/` that starts the executable and serves it files
    vectors: Vectors

    @classmethod
    def of(cls, target: Target | None) -> Self:
        """`CC` serves this machine alone, as nothing tells what else it could compile for."""
        if target and target.is_bare:
            command = (*_zig_for(target.triple, target.cpu), "-Wl,-T,memory.ld")
            return cls(command, "cortex_m.c", target.vectors)
        if target:
            return cls(
                (*_zig_for(target.triple, target.cpu), "-nostdlib"), "linux.c", target.vectors
            )
        if users := _users_compiler():
            command, system = users, "hosted.c"
        elif sys.platform == "linux" and (kin := find_target(platform.machine())):
            command, system = (*_zig_for(kin.triple, "native"), "-nostdlib"), "linux.c"
        else:
            command, system = _zig(), "hosted.c"
        vectors = _vectors_of(command)
        return cls(command + ("-mprefer-vector-width=512",) * (vectors == AVX512), system, vectors)

    def build(self, folder: Path, code: str, main: str) -> Path:
        """The executable, made in a folder that holds any weights which the code embeds."""
        texts = {"network.c": code, "main.c": main, "memory.ld": library("cortex_m.ld")}
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="ascii")
        libraries = ["-lm"] * (self.system == "hosted.c")
        _run([*self.command, *_FLAGS, "network.c", "main.c", "-o", "a.exe", *libraries], folder)
        return folder / "a.exe"


def _users_compiler() -> tuple[str, ...]:
    """`CC`, tuned for this core and linking statically, unless its own flags rule that out."""
    words = shlex.split(os.environ.get("CC", ""))
    if not words:
        return ()
    tuning = {"x86_64": "-march=native", "aarch64": "-mcpu=native"}.get(platform.machine())
    if tuning and not any(word.startswith(("-march", "-mcpu")) for word in words):
        words.append(tuning)
    if sys.platform == "linux" and not any(word.startswith("-fsanitize") for word in words):
        words.append("-static")
    return tuple(words)


def _vectors_of(command: tuple[str, ...]) -> Vectors:
    with TemporaryDirectory() as scratch:
        Path(scratch, "empty.c").touch()
        macros = _run([*command, "-dM", "-E", "empty.c"], Path(scratch)).split()
    return next((each for macro, each in BY_MACRO.items() if macro in macros), SCALAR)


def _zig_for(triple: str, cpu: str) -> tuple[str, ...]:
    return (*_zig(), "-target", triple, f"-mcpu={cpu}", *_WITHOUT_LIBRARY)


def _zig() -> tuple[str, ...]:
    if find_spec("ziglang") is None:
        raise CompileError(
            "there is no C compiler; install the edge extra (`pip install '.[edge]'` in mien's "
            "folder), or set CC to compile for this machine"
        )
    return (sys.executable, "-m", "ziglang", "cc", *_ZIG_FLAGS)


def _run(command: list[str], folder: Path) -> str:
    # Zig would otherwise keep every object for good, with all the weights in it.
    environment = os.environ | {"ZIG_LOCAL_CACHE_DIR": str(folder / "cache")}
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise CompileError(f"{command[0]}: {error.strerror}; mend CC, or unset it") from error
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        cause = next((line for line in lines if "error" in line), lines[0])
        raise CompileError(f"the C compiler failed ({cause[:300]}); it must be GCC 9+ or Clang")
    return done.stdout
