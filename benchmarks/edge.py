"""Compiled networks on one core, beside ONNX Runtime, IREE and emx-onnx-cgen."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import numpy as np
import onnx

import mien
from benchmarks import edge_networks, processes
from mien.edge.checking import Reference, noise
from mien.edge.executable import run_raw
from mien.edge.model import NAMES, open_model
from mien.edge.source import library
from mien.edge.toolchain import Toolchain
from mien.models import passes
from mien.models.graph import Graph
from mien.models.runtime import open_session

COMPILERS_PYTHON = Path(__file__).parents[1] / ".venv-compilers/bin/python"
RECIPES = ("nose", "cnn", "cnn96", "resnet96", "resnet18", "teacher", "heatmap")
PEERS = {"IREE": ("iree", "iree-channels-last", "iree-tiled"), "emx": ("emx",)}

# Independent multiply-adds, with nothing to load
PEAK = """
void peak(float *x) {
    vec sums[12], step = splat(x[0]);
    EACH(i, 12) sums[i] = splat(x[0] + i);
    ROLLED for (long n = 0; n < 20000000; n++) EACH(i, 12) sums[i] = sums[i] * step + step;
    EACH(i, 12) x[0] += sum_of_lanes(sums[i])[0];
}
"""
PEAK_MAIN = """
void peak(float *x);
static void command(int count, char **words) { float x = 0.25f * count; peak(&x); quit(0); }
"""


def models(work):
    """Each network's name, and what to give `mien compile`."""
    work.mkdir(parents=True, exist_ok=True)
    yield from ((name, name) for name in NAMES)
    for name in RECIPES:
        path = work / f"{name}.onnx"
        yield name, path if path.exists() else edge_networks.untrained(name, path)
    for network in edge_networks.UNSEEN:
        (path := work / f"{network.__name__}.onnx").write_bytes(network().serialise())
        yield f"{network.__name__} (unseen)", path


def timed(work):
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def peak_per_ms():
    """The multiply-adds that this core can do in a millisecond."""
    tools = Toolchain.of(None)
    code = f"#define LANES {tools.vectors.lanes}\n{library('vectors.h')}{PEAK}"
    with tempfile.TemporaryDirectory() as scratch:
        main = library("system.h") + library(tools.system) + PEAK_MAIN
        program = tools.build(Path(scratch), code, main)
        least = min(timed(lambda: subprocess.run(program, check=True)) for _ in range(15))
    return 20_000_000 * 12 * tools.vectors.lanes / least


def runtime_ms(session, feed):
    session.run(None, feed)
    times = []
    while sum(times) < 300 or len(times) < 5:
        times.append(timed(lambda: session.run(None, feed)))
    return median(times)


def peer_ms(variant, plain, expected):
    """None if the peer cannot build the network, or gives other results."""
    command = [COMPILERS_PYTHON, processes.PEERS / "compilers.py", variant, plain]
    done = subprocess.run([*command, plain.with_suffix(".npy")], capture_output=True)
    if not done.stdout:
        return None
    result = json.loads(done.stdout)
    errors = np.abs(result["first"] - expected.ravel()[:64])
    return result["ms"] if np.median(errors) <= 1e-3 * np.abs(expected).max() else None


def bench_ms(executable):
    return float(processes.run(executable, "--bench").output.split()[0])


def fastest(timers):
    """The timer of a rival's best way to run a network, or None if it has none."""
    working = {timer: ms for timer in timers if (ms := timer())}
    return min(working, key=working.get, default=None)


def shown(ms):
    if ms is None:
        return "fails"
    return f"{ms:.3g}" if ms < 100 else f"{ms:,.0f}"


def for_peers(proto):
    """IREE needs the outputs' shapes, and emx-onnx-cgen takes no empty tensor for an absent one."""
    proto = onnx.shape_inference.infer_shapes(proto)
    empty = {each.name for each in proto.graph.initializer if 0 in each.dims}
    for node in proto.graph.node:
        node.input[:] = ["" if name in empty else name for name in node.input]
    return proto


def race(label, choice, work, rounds, peak):
    model = open_model(choice)
    (x,) = noise(model, Reference(model), 1)[0]
    plain, feed = work / f"{model.name}-plain.onnx", {next(iter(model.inputs)): x}
    onnx.save(for_peers(model.proto), plain)
    np.save(plain.with_suffix(".npy"), x)
    networks = [str(plain)]
    if any(node.op == "PRelu" for node in model.graph.nodes):  # as mien itself speeds it up
        passes.optimise(graph := Graph.load(plain, x.shape))
        networks.append(graph.serialise())
    sessions = list(map(open_session, networks))
    expected = sessions[0].run(None, feed)[0]
    timers = [partial(runtime_ms, each, feed) for each in sessions]
    peers = ([partial(peer_ms, each, plain, expected) for each in ways] for ways in PEERS.values())
    rivals = list(map(fastest, (timers, *peers)))

    with tempfile.TemporaryDirectory() as scratch:
        cold = ["env", f"ZIG_GLOBAL_CACHE_DIR={scratch}/cache", sys.executable, "-m", "mien"]
        compiling = processes.run(*cold, "compile", choice, "-o", scratch, "--json")
        made = json.loads(compiling.output)
        runners = [partial(bench_ms, made["executable"]), *rivals]
        times = [[timer and timer() for timer in runners] for _ in range(rounds)]
    ours, theirs, *peers = (each[0] and median(each) for each in zip(*times, strict=True))
    cells = [
        label,
        f"{made['multiply_adds'] / 1e6:,.0f}",
        *map(shown, (ours, theirs, *peers)),
        f"{ours / theirs:.2f}",
        f"{min(filter(None, peers)) / ours:.1f}" if any(peers) else "",
        f"{made['multiply_adds'] / ours / peak:.0%}",
        f"{compiling.seconds:.1f}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def on_executable(executable):
    """The shipped keypoint model, with its network run by a compiled executable."""
    model = mien.KeypointModel()

    def run(_, feed):
        (row,) = run_raw(executable, [[feed["picture"]]])
        return row[:-1].reshape(1, -1, 2), row[-1:]

    model._session = SimpleNamespace(run=run)
    return model


def report_sizes(data, work):
    print("| weights | target | flash, KiB | RAM, KiB | NME | ms | first result, ms |")
    print("| --- " * 7 + "|")
    (picture := work / "grey.ppm").write_bytes(b"P6 112 112 255 " + b"\x80" * 3 * 112 * 112)
    for kind, faces in (("float32", None), ("int8", data / "300w/train")):
        for target in ("native", "cortex-m4"):
            made = mien.compile(68, work / f"{kind}-{target}", target=target, int8=faces)
            cells = [kind, target, f"{made.flash / 1024:,.0f}", f"{made.ram / 1024:,.0f}"]
            if target == "native":
                scores = mien.evaluate(on_executable(made.executable), data / "300w/val")
                each = bench_ms(made.executable)
                first = median(processes.run(made.executable, picture).seconds for _ in range(51))
                cells += [f"{scores.model.nme:.3f}", f"{each:.2f}", f"{1000 * first:.1f}"]
            print(f"| {' | '.join(cells + [''] * (7 - len(cells)))} |", flush=True)


def report(data, work, rounds):
    work, cores = work / "edge", os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    peak = peak_per_ms()
    print(f"The core's peak: {peak / 1e6:.0f} billion multiply-adds a second.\n")
    header = ["network", "million multiply-adds", "mien", "ONNX Runtime", *PEERS]
    header += ["mien / ONNX Runtime", "faster peer / mien", "share of peak", "compile, s"]
    print(f"| {' | '.join(header)} |\n{'| --- ' * len(header)}|")
    for label, choice in models(work):
        race(label, choice, work, rounds, peak)
    print()
    report_sizes(data, work)
    os.sched_setaffinity(0, cores)
