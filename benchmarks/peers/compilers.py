"""Times a model as another compiler builds it: `compilers.py VARIANT MODEL.onnx INPUT.npy`.

Builds are kept beside the model. It prints the median milliseconds and the outputs' first values.
"""

import ctypes
import hashlib
import json
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import onnx

TOOLS = Path(sys.executable).parent
IREE_FLAGS = {  # Which of these is fastest depends on the network.
    "iree": [],
    "iree-channels-last": [
        "--iree-preprocessing-pass-pipeline="
        "builtin.module(iree-preprocessing-convert-conv-to-channels-last)"
    ],
    "iree-tiled": ["--iree-opt-data-tiling", "--iree-global-opt-use-im2col-for-convs=true"],
}


def call(*command):
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def iree(model, folder, x, flags):
    from iree import runtime

    built = folder / "model.vmfb"
    if not built.exists():
        call(TOOLS / "iree-import-onnx", model, "-o", folder / "model.mlir")
        call(
            *(TOOLS / "iree-compile", folder / "model.mlir", "-o", built),
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
            "--iree-llvmcpu-target-cpu=host",
            "--iree-opt-level=O3",
            *flags,
        )
        (folder / "model.mlir").unlink()
    module = runtime.load_vm_flatbuffer_file(str(built), driver="local-sync")
    entry = module[next(name for name in module.vm_module.function_names if "$" not in name)]

    def run():
        outputs = entry(x)
        return (outputs[0] if isinstance(outputs, tuple) else outputs).to_host()

    return run


def emx(model, folder, x):
    built = folder / "model.so"
    if not built.exists():
        source = folder / "model.c"
        call(TOOLS / "emx-onnx-cgen", "compile", model, source, "--large-temp-threshold", 0)
        flags = "-O3", "-march=native", "-ffast-math", "-shared", "-fPIC"
        call("cc", *flags, source, "-o", built, "-lm")
    library = ctypes.CDLL(str(built.resolve()))
    library.model_load(bytes(folder / "model.bin"))
    ports = onnx.load(model).graph.output
    shapes = ([side.dim_value for side in port.type.tensor_type.shape.dim] for port in ports)
    outputs = [np.zeros(shape, np.float32) for shape in shapes]
    pointers = [ctypes.c_void_p(each.ctypes.data) for each in (x, *outputs)]

    def run():
        library.model(*pointers)
        return outputs[0]

    return run


def main(name, model, x):
    folder = model.with_name(f"{name}-{hashlib.sha256(model.read_bytes()).hexdigest()[:12]}")
    folder.mkdir(exist_ok=True)
    run = emx(model, folder, x) if name == "emx" else iree(model, folder, x, IREE_FLAGS[name])
    first, times = run().ravel()[:64].tolist(), []
    while sum(times) < 0.3:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    print(json.dumps({"ms": 1000 * statistics.median(times), "first": first}))


threading.stack_size(2**30)  # emx-onnx-cgen is fastest with every tensor on the stack.
threading.Thread(target=main, args=(sys.argv[1], Path(sys.argv[2]), np.load(sys.argv[3]))).start()
