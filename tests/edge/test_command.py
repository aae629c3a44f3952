"""`mien compile` and what it writes, as a user meets them."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper
from PIL import Image

import mien
from mien.edge.checking import difference
from mien.errors import CompileError
from mien.models.graph import Graph
from mien.models.runtime import open_session
from tests.edge.support import saved
from tests.support import EXAMPLES, fingerprint, save


def small(shape=(1, 3, 8, 8), width=4):
    graph, random = Graph("x", shape), np.random.default_rng(0)
    y = graph.add("Relu", graph.add("Conv", "x", random.normal(size=(width, 3, 3, 3))))
    graph.outputs = [y, graph.add("GlobalAveragePool", y)]
    return graph


def large():
    """Its weights are too many to write as text."""
    return small(width=2500)


def written():
    return sorted(path.name for path in Path("out").iterdir())


def raw(executable, data):
    return subprocess.run([executable.absolute(), "--raw"], input=data, capture_output=True)


def test_it_writes_c_and_an_executable_that_agrees_with_onnx_runtime(run):
    done = run("compile", saved(small()), "-o", "out", "--json")
    assert written() == ["net", "net.c", "net.h"]
    (record,) = done.records
    assert record["multiply_adds"] == 4 * 27 * 6 * 6
    assert 4 * (192 + 148) <= record["ram"] < record["flash"] < 20_000

    inputs = np.random.default_rng(1).normal(size=(2, 1, 3, 8, 8)).astype("<f4")
    found = np.frombuffer(raw(Path("out/net"), inputs.tobytes()).stdout, "<f4").reshape(2, -1)
    for x, ours in zip(inputs, found, strict=True):
        assert difference(ours, open_session("net.onnx").run(None, {"x": x})) < 1e-5
    assert 0 < float(subprocess.check_output(["out/net", "--bench"]).split()[0]) < 100
    for data in (b"", inputs.tobytes()[:-1]):
        short = raw(Path("out/net"), data)
        assert short.returncode == 1 and b"192 float32" in short.stderr
    assert subprocess.run(["out/net", "--fast"], capture_output=True).returncode == 2


@pytest.mark.parametrize("network", [small, large])
def test_the_c_links_into_a_users_program_with_nothing_but_libm(network):
    made = mien.compile(saved(network()), "out")
    assert (made.weights is not None) == (network is large)
    Path("user.c").write_text(
        '#include "net.h"\n'
        "static float x[NET_INPUT_0_SIZE], y[NET_OUTPUT_0_SIZE], z[NET_OUTPUT_1_SIZE];\n"
        "int main(void) { x[0] = 1; z[0] = -1; net_run(x, y, z); return z[0] < 0; }\n"
    )
    flags = ["-O2", "-std=c99", "-Wall", "-Wextra", "-Werror", "-Iout"]
    subprocess.run(["cc", *flags, "-c", made.source], check=True)
    needed = subprocess.check_output(["nm", "-u", "-j", "net.o"], text=True).split()
    assert set(needed) <= {"memcpy", "memset", "_GLOBAL_OFFSET_TABLE_", "__stack_chk_fail"}
    subprocess.run(["cc", *flags, "user.c", "net.o", "-lm"], check=True)
    subprocess.run(["./a.out"], check=True)


@pytest.mark.parametrize("compiler", ["", "cc"])
def test_the_executable_is_static(compiler, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    made = mien.compile(saved(small()), "out")
    assert b"INTERP" not in subprocess.check_output(["readelf", "-l", made.executable])


def test_a_dynamic_shape_is_refused_by_name_unless_it_is_given(run):
    path = saved(small(("batch", 3, "height", "width")))
    refused = run("compile", path, "-o", "out", status=1)
    assert "'x' has a dynamic shape (batch,3,height,width)" in refused.stderr
    assert "no shape" in run("compile", path, "-o", "out", "--shape", "1,3,0", status=2).stderr
    assert "no target" in run("compile", path, "-o", "out", "--target", "z80", status=2).stderr
    assert not Path("out").exists()
    assert "3,240" in run("compile", path, "-o", "out", "--shape", "2,3,5,7").stdout


def with_layer(op, *inputs, **attributes):
    graph = small()
    graph.outputs = [graph.add(op, graph.outputs[0], *inputs, **attributes)]
    return graph.serialise()


def changed(change):
    model = onnx.load_from_string(small().serialise())
    change(model)
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (with_layer("LRN", size=3), {}, "cannot compile LRN"),
        (with_layer("Resize", "", [1.0, 1, 2, 2], mode="cubic"), {}, "Resize with cubic"),
        (changed(lambda m: setattr(m.graph.node[1], "domain", "own")), {}, "compile own.Relu"),
        (changed(lambda m: setattr(m.opset_import[0], "version", 6)), {}, "its opset is 6"),
        (changed(lambda m: m.graph.node.reverse()), {}, "running order"),
        (b"", {}, "no ONNX model"),
        (small().serialise()[:200], {}, "damaged"),
        (small().serialise(), {"shape": (1, 3, 8)}, "does not suit its input 'x'"),
        (small().serialise(), {"shape": (1, 5, 8, 8)}, "cannot run it at this shape"),
        (small().serialise(), {"shape": (1, 3, 9999, 9999)}, "smaller --shape"),
        (small().serialise(), {"int8": "nowhere"}, "no such folder"),
        (small().serialise(), {"int8": "."}, "no photo"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_compiled_is_named_and_nothing_is_written(data, options, words):
    Path("net.onnx").write_bytes(data)
    with pytest.raises(CompileError, match=words):
        mien.compile("net.onnx", "out", **options)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("compiler", "words"),
    [
        ("no-such-compiler", "mend CC"),
        ("cc -include missing.h", "the C compiler failed"),
        ("cc -D__builtin_memcpy(a,b,n)=__builtin_memset(a,0*!b,n) -w", "differs from ONNX Runtime"),
    ],
)
def test_a_faulty_compiler_is_found_out(compiler, words, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(CompileError, match=words):
        mien.compile(saved(small(width=16)), "out")
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["net", "net.c", "net.h", "net.weights"])
def test_a_users_file_is_never_replaced(name, tmp_path):
    saved(small())
    Path(name).write_text("mine")
    before = fingerprint(tmp_path)
    with pytest.raises(CompileError, match="mien did not write it"):
        mien.compile("net.onnx", ".")
    assert fingerprint(tmp_path) == before


def test_its_own_files_are_replaced():
    mien.compile(saved(large()), "out")
    mien.compile(saved(small()), "out")
    assert written() == ["net", "net.c", "net.h"]


@pytest.mark.parametrize("stem", ['-3 "é$x\\\n*', "int"])
def test_names_stay_text(stem):
    text = '*/ #error "$code" ??/\n\\'
    model = onnx.compose.add_prefix(onnx.load_from_string(large().serialise()), text)
    helper.set_model_props(model, {"license": f"CC BY {text}"})
    onnx.save(model, f"{stem}.onnx")
    made = mien.compile(f"{stem}.onnx", "out")
    assert made.executable == Path("out", stem)
    for path in (made.source, made.header, made.weights, made.executable):
        assert b"Licence: CC BY" in path.read_bytes()


def test_a_program_of_the_users_that_links_the_network_is_not_replaced():
    made = mien.compile(saved(large()), "out")
    Path("out/app.c").write_text("int main(void) { return 0; }")
    subprocess.run(["gcc", "app.c", "net.c", "-lm", "-o", "net"], cwd="out", check=True)
    with pytest.raises(CompileError, match="did not write"):
        mien.compile("net.onnx", made.executable.parent)


def test_the_check_finds_inputs_that_give_something_to_compare():
    graph = Graph("x", (1, 40))
    root = graph.add("Sqrt", graph.add("Sub", "x", np.float32(100)))
    graph.outputs = [graph.add("Div", root, graph.add("Cast", graph.add("Size", "x"), to=1))]
    assert mien.compile(saved(graph), "out").difference < 1e-5
    graph.outputs = [graph.add("Sqrt", graph.add("Sub", "x", np.float32(1000)))]
    with pytest.raises(CompileError, match="nothing finite"):
        mien.compile(saved(graph), "out")


def test_samples_that_would_calibrate_it_wrongly_are_refused():
    np.save("unit.npy", np.random.default_rng(0).random((2, 3, 112, 112)))
    save(Image.new("RGB", (200, 200)), Path("dark/a.png"))
    for samples, cause in {"unit.npy": "0 to 255", "dark": "folder of faces"}.items():
        with pytest.raises(CompileError, match=cause):
            mien.compile(68, "out", int8=samples, models="offline")


def test_a_network_for_another_range_is_not_calibrated_on_bytes(run):
    with pytest.raises(CompileError, match="--pixels 0 1"):
        mien.compile(saved(small()), "out", int8=EXAMPLES)
    run("compile", "net.onnx", "-o", "out", "--int8", EXAMPLES, "--pixels", "-1", "1")
    x = np.random.default_rng(0).uniform(-0.7, 0.7, (1, 3, 8, 8)).astype(np.float32)
    found = np.frombuffer(raw(Path("out/net"), x.tobytes()).stdout, np.float32)
    assert difference(found, open_session(small().serialise()).run(None, {"x": x})) < 0.02

    graph = Graph("x", (1, 3, 8, 8))
    kernel = np.random.default_rng(0).normal(size=(4, 3, 3, 3))
    graph.outputs = [graph.add("Conv", graph.add("Div", "x", 255.0), kernel)]
    assert mien.compile(saved(graph), "out", int8=EXAMPLES).difference < 0.05
