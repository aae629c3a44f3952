"""Building and running networks without the command around it."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import onnx
import pytest

from mien.edge import executable
from mien.edge.checking import Reference, difference
from mien.edge.lowering import lower, refuse_unsupported
from mien.edge.model import as_model
from mien.edge.source import generate
from mien.edge.toolchain import Toolchain

EMULATORS = {
    "x86_64-linux": ["qemu-x86_64", "-cpu", "max"],
    "aarch64-linux": ["qemu-aarch64", "-cpu", "cortex-a53"],
    "armv7-linux": ["qemu-arm", "-cpu", "cortex-a9"],
    "riscv64-linux": ["qemu-riscv64"],
    "cortex-m3": ["qemu-system-arm", "-M", "mps2-an385"],
    "cortex-m4": ["qemu-system-arm", "-M", "mps2-an386"],
}


def emulated(target, program, *arguments):
    """Runs an executable under qemu, and gives its output."""
    emulator = EMULATORS[target]
    if not shutil.which(emulator[0]):
        pytest.skip(f"needs {emulator[0]}")
    if "-M" in emulator:
        quiet = ["-display", "none", "-monitor", "none", "-serial", "none", "-semihosting"]
        words = [*quiet, "-kernel", program, "-append", " ".join(map(str, arguments))]
    else:
        words = [program, *arguments]
    return subprocess.run([*emulator, *words], capture_output=True, timeout=100)


def proto_of(graph, opset=17):
    proto = onnx.load_from_string(graph.serialise())
    proto.opset_import[0].version = opset
    return proto


def saved(graph, name="net.onnx"):
    Path(name).write_bytes(graph.serialise())
    return Path(name)


def outputs_of(model, sample, tools, vectors=None, in_bytes=None):
    """All outputs in a row. The C is tiled for `vectors`, whichever machine then runs it."""
    refuse_unsupported(model)
    tools = replace(tools, vectors=vectors or tools.vectors)
    program = lower(model, tools.vectors, in_bytes or {})
    folder = Path(mkdtemp(dir=".")).resolve()
    built = executable.build(model, program, generate(model, program), tools, folder)
    return executable.run_raw(built, [sample])[0]


def error_of(proto, tools=None, vectors=None):
    """How far the compiled network is from ONNX Runtime, on normal noise."""
    model, random = as_model("net", proto), np.random.default_rng(0)
    sample = [random.normal(size=shape).astype(np.float32) for shape in model.inputs.values()]
    found = outputs_of(model, sample, tools or Toolchain.of(None), vectors)
    return difference(found, Reference(model)(sample))
