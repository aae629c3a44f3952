"""The shipped model, compiled: pictures in and points out, on each machine."""

import io
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx import helper
from PIL import Image

import mien
from benchmarks.edge import on_executable
from benchmarks.edge_networks import Layers
from mien.edge.checking import Reference, difference, noise
from mien.edge.model import open_model
from mien.edge.targets import TARGETS, target_named
from mien.media.photo import Photo
from mien.vision.card import METADATA_KEY
from mien.vision.keypoints import SHIPPED
from tests.edge.random_graphs import RandomGraph
from tests.edge.support import emulated, proto_of
from tests.fuzzing import EFFORT, damaged
from tests.support import EXAMPLES, head


@pytest.fixture(scope="module")
def marker(tmp_path_factory):
    return mien.compile("keypoints68", tmp_path_factory.mktemp("marker")).executable


@pytest.fixture(scope="module")
def crop():
    picture, model = head("obama-1"), mien.KeypointModel()
    (face,) = mien.detect(picture, models="offline")
    return Image.fromarray(Photo(picture).warp(model.card.framing.around(face), (112, 112)))


def expected_in(picture):
    model = mien.KeypointModel(SHIPPED)  # in float32, as it is compiled
    return model.look(Photo(picture), model.card.framing.of_picture(picture.size)).points


def marked(marker, data):
    Path("face.pnm").write_bytes(data)
    return subprocess.run([marker, "face.pnm"], capture_output=True, text=True)


def points_in(text):
    return np.loadtxt(io.StringIO(text))


def as_text(pixels):
    return " ".join(map(str, pixels.ravel())).encode()


FORMS = {
    "plain": lambda p: b"P6\n112 112\n255\n" + p.tobytes(),
    "comments": lambda p: b"P6\n# Created by GIMP 2.10\n112 # wide\n112\n#\n255\n" + p.tobytes(),
    "CRLF": lambda p: b"P6\r\n112 112\r\n255\r\n" + p.tobytes(),
    "one line": lambda p: b"P6 112 112 255 " + p.tobytes(),
    "16 bits": lambda p: b"P6\n112 112\n1020\n" + (p * np.uint16(4)).astype(">u2").tobytes(),
    "text": lambda p: b"P3\n112 112\n255\n" + as_text(p),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_ppm_gives_the_points_that_python_does(form, marker, crop):
    done = marked(marker, FORMS[form](np.asarray(crop)))
    assert (done.returncode, done.stderr) == (0, "")
    assert points_in(done.stdout) == pytest.approx(expected_in(crop), abs=0.02)


@pytest.mark.parametrize(
    ("mode", "size"), [("L", (112, 112)), ("RGB", (450, 480)), ("L", (80, 73))]
)
def test_points_are_in_pixels_of_a_picture_of_any_size(mode, size, marker, crop):
    picture, file = crop.convert(mode).resize(size), io.BytesIO()
    picture.save(file, "PPM")
    errors = points_in(marked(marker, file.getvalue()).stdout) - expected_in(picture)
    assert np.abs(errors).mean() < 0.004 * size[0]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "ends early"),
        (b"P5\n4 4\n255\nshort", "ends early"),
        (b"P5\n# never ends", "ends early"),
        (b"\x89PNG\r\n", "no PGM or PPM"),
        (b"P5\n0 4\n255\n", "is 0"),
        (b"P5\n4 -4\n255\n", "damaged"),
        (b"P5\n99999999999999999999 4\n255\n", "above 65535"),
        (b"P2\n1 1\n15\n16\n", "above its maxval"),
    ],
)
def test_a_bad_picture_is_named_with_the_cause(data, words, marker):
    done = marked(marker, data)
    assert (done.returncode, done.stdout) == (1, "")
    assert "face.pnm: " in done.stderr and words in done.stderr


def test_a_picture_without_a_face_gets_a_warning(marker):
    assert "no face" in marked(marker, b"P5 9 1 255 " + bytes(9)).stderr


def test_the_sanitisers_find_no_fault_in_8_bits_or_in_reading(sanitised, crop):
    net = Layers(1, 3, 112, 112)
    model = proto_of(net.points_from(net.conv(net.conv("x", 5, 3, 4), 5, 3, group=5)))
    helper.set_model_props(model, {METADATA_KEY: mien.KeypointModel().card.to_json()})
    Path("net.onnx").write_bytes(model.SerializeToString())
    made = mien.compile("net.onnx", "out", int8=EXAMPLES, models="offline")
    for size in ((112, 112), (1, 1), (700, 3), (5, 300)):
        crop.resize(size).save("face.ppm")
        assert len(subprocess.check_output([made.executable, "face.ppm"]).splitlines()) == 68
    forms = [b"P6\n# note\n4 3\n255\n" + bytes(36), b"P5 2 2 999 " + bytes(8), b"P2 2 1 9\n3 4\n"]
    for seed in range(60 * EFFORT):
        done = marked(made.executable, damaged(forms[seed % 3], random.Random(seed)))
        assert (done.returncode, len(done.stdout.splitlines())) in [(0, 68), (1, 0)], seed
        assert len(done.stderr.splitlines()) <= 1, done.stderr


@pytest.mark.parametrize("target", [each.name for each in TARGETS])
def test_each_machine_gives_what_onnx_runtime_does(target, crop):
    crop.save("face.ppm")
    done = emulated(target, mien.compile(68, "out", target=target).executable, "face.ppm")
    assert points_in(done.stdout.decode()) == pytest.approx(expected_in(crop), abs=0.02)

    Path("net.onnx").write_bytes(RandomGraph(len(target)).proto.SerializeToString())
    model, made = open_model("net.onnx"), mien.compile("net.onnx", "out", target=target)
    (sample,) = noise(model, Reference(model), 1)
    sample[0].tofile("inputs")
    found = np.frombuffer(emulated(target, made.executable, "--raw", "inputs").stdout, "<f4")
    assert difference(found, Reference(model)(sample)) < 1e-4
    assert emulated(target, made.executable, "--raw", "missing").returncode == 1


@pytest.mark.parametrize(
    ("triple", "name"),
    [
        ("x86-64", "x86_64-linux"),
        ("aarch64-unknown-linux-gnu", "aarch64-linux"),
        ("arm-linux-gnueabihf", "armv7-linux"),
        ("riscv64-linux-musl", "riscv64-linux"),
        ("thumbv7m-none-eabi", "cortex-m3"),
        ("thumbv7em-none-eabihf", "cortex-m4"),
    ],
)
def test_other_tools_triples_are_understood(triple, name):
    assert target_named(triple).name == name


def test_in_8_bits_it_fits_and_runs_on_a_microcontroller(crop):
    made = mien.compile(68, "out", target="cortex-m4", int8=EXAMPLES, models="offline")
    assert made.flash < 1_000_000 and made.ram < 256_000
    crop.save("face.ppm")
    found = points_in(emulated("cortex-m4", made.executable, "face.ppm").stdout.decode())
    assert np.abs(found - expected_in(crop)).mean() < 0.3


def test_8_bits_cost_little_accuracy(shared):
    made, faces = mien.compile(68, "out", int8=shared / "data/300w/train"), shared / "data/300w/val"
    nme = mien.evaluate(on_executable(made.executable), faces).model.nme
    assert nme == pytest.approx(mien.evaluate(68, faces).model.nme, abs=0.15)
