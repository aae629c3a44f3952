"""A user's own model, and arcface, which runs the same way. SFace stands in for their weights."""

import hashlib
import pickle
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import mien
from mien.errors import MienError, WeightsError
from mien.media.photo import Photo
from mien.models.catalogue import ARCFACE_R50, SFACE, pack_named
from mien.models.foreign import ForeignNetwork
from mien.models.graph import Graph
from mien.models.weights import convert, own_folder
from mien.vision.descriptors import Describer
from tests.support import EXAMPLES

PHOTO = EXAMPLES / "collins.jpg"
POINTS = np.array([SFACE.template]) + 80


@pytest.fixture(autouse=True)
def _own_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture
def like_arcface(shared):
    """SFace, made to take pixels from -1 to 1, and to give 512 values at the same distances."""
    graph = Graph.from_proto(onnx.load_from_string(convert(SFACE.weights)), ("N", 3, 112, 112))
    inner, pixels, graph.input, graph.nodes = graph.nodes, graph.input, "scaled", []
    graph.add("Add", graph.add("Mul", graph.input, 127.5), 127.5)
    graph.nodes[-1].output = pixels
    graph.nodes += inner
    graph.outputs = [graph.add("Concat", *graph.outputs * 4, axis=1)]
    Path("my.onnx").write_bytes(graph.serialise())
    return Path("my.onnx")


def tiny(shape, kind=TensorProto.FLOAT, length=24, gain=1.0, last="Identity", **saving):
    """A model whose descriptor is the first values of its input."""
    constants = {"start": [0], "end": [length], "axis": [1], "gain": np.full(length, gain, "f4")}
    nodes = [
        helper.make_node("Cast", ["x"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Flatten", ["floats"], ["flat"]),
        helper.make_node("Slice", ["flat", "start", "end", "axis"], ["first"]),
        helper.make_node("Mul", ["first", "gain"], ["vector"]),
        helper.make_node(last, ["x" if last == "Relu" else "vector"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("x", kind, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(np.array(v), name) for name, v in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, "tiny.onnx", **saving)
    return "tiny.onnx"


def some_people(shared, number):
    """LFW's people with two photos, as a folder each."""
    pairs = (sorted(folder.glob("*.jpg")) for folder in sorted((shared / "data/lfw").iterdir()))
    for photos in [photos for photos in pairs if len(photos) == 2][:number]:
        shutil.copytree(photos[0].parent, Path("people", photos[0].parent.name), dirs_exist_ok=True)
    return "people"


@pytest.mark.parametrize(
    ("shape", "kind", "words", "first_values"),
    [
        (["N", 3, 112, 112], TensorProto.FLOAT, "", [1, 1, 1]),
        ([1, 3, "H", "W"], TensorProto.FLOAT, ",bgr", [-1, -1, -1]),
        ([2, 160, 160, 3], TensorProto.FLOAT, ",0..1", [1, 0.2, 0]),
        ([None, 64, 64, 3], TensorProto.FLOAT16, ",BGR,0..255", [0, 51, 255]),
        ([1, 64, 64, 3], TensorProto.FLOAT, ",imagenet,rgb", [2.249, -1.143, -1.804]),
        ([1, 64, 64, 3], TensorProto.UINT8, "", [255, 51, 0]),
    ],
)
def test_pixels_reach_a_model_as_it_takes_them(shape, kind, words, first_values):
    model = pack_named(tiny(shape, kind) + words).descriptor
    pictures = np.zeros((3, model.side, model.side, 3), np.uint8)
    pictures[2] = 255, 51, 0
    (rows,) = ForeignNetwork("tiny.onnx", model.preparation)(pictures)
    assert rows[2, :3] == pytest.approx(first_values, abs=1e-3)
    assert Describer(model)(Photo(PHOTO), POINTS.repeat(5, axis=0)).shape == (5, 24)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shape": [1, 1, 96, 96]}, r"not \(N, 3, H, W\)"),
        ({"shape": [1, 300]}, r"not \(N, 3, H, W\)"),
        ({"shape": [1, 3, 112, 96]}, "96x112 px"),
        ({"shape": [1, 3, 50000, 50000]}, "not a square of 32 to 512"),
        ({"shape": [100000, 3, 112, 112]}, "faces at once"),
        ({"kind": TensorProto.INT64}, "int64"),
        ({"length": 2}, "gives 2 values"),
        ({"last": "Relu"}, "not one vector"),
        ({"last": "Nonesuch"}, "Nonesuch"),
        ({"gain": 0}, "the same for any picture"),
        ({"gain": np.nan}, "not finite"),
    ],
)
def test_an_unsuitable_model_is_refused_with_the_cause(options, cause):
    with pytest.raises(WeightsError, match=rf"tiny\.onnx: it cannot describe faces .*{cause}"):
        pack_named(tiny(**{"shape": [1, 3, 112, 112]} | options))
    assert not own_folder().exists()


def test_wrong_files_and_words_get_one_line(run):
    Path("text.onnx").write_text("no model")
    with Path("huge.onnx").open("wb") as sparse:
        sparse.truncate(2**31)
    for name, cause in {"text": "cannot describe", "huge": "1 GiB", "none": "no such"}.items():
        (line,) = run("sort", PHOTO, "--models", f"{name}.onnx", status=1).stderr.splitlines()
        assert cause in line
    assert "0..255" in run("sort", PHOTO, "--models", "text.onnx,0-255", status=2).stderr
    assert not Path("library.db").exists()


def test_a_model_is_known_by_its_content_and_its_preparation():
    shape = [1, 3, 112, 112]
    first = pack_named(tiny(shape))
    assert pack_named(shutil.copy("tiny.onnx", "a, copy.onnx") + ",rgb,-1..1") == first
    turned = pack_named("tiny.onnx,bgr,0..1")
    changed = pack_named(tiny(shape, gain=2))
    assert len({first.name, turned.name, changed.name}) == 3
    assert all(pack_named(pack.name) == pack for pack in (first, turned, changed))


def test_another_process_needs_only_the_pack_even_if_its_weights_lay_apart():
    tiny([1, 3, 112, 112], save_as_external_data=True, location="tiny.data", size_threshold=64)
    pack = pack_named("tiny.onnx")
    for original in ("tiny.onnx", "tiny.data"):
        Path(original).unlink()
    script = (
        "import pickle, sys; from mien.media.photo import Photo; from mien.vision import pipeline;"
        "pack, path, points = pickle.load(sys.stdin.buffer);"
        "print(pipeline.describer_for(pack)(Photo(path), points).shape)"
    )
    sent = pickle.dumps((pack, PHOTO, POINTS))
    assert subprocess.check_output([sys.executable, "-c", script], input=sent) == b"(1, 24)\n"


def test_arcfaces_preparation_and_crop_are_right_for_such_a_model(like_arcface, monkeypatch):
    digest = hashlib.sha256(like_arcface.read_bytes()).hexdigest()
    points = [face.keypoints for face in mien.detect(PHOTO, models="standard")]
    expected = np.tile(Describer(SFACE)(Photo(PHOTO), points), 4) / 2
    like_arcface.rename(ARCFACE_R50.weights.file)
    monkeypatch.setenv("MIEN_MODELS", ".")
    stand_in = replace(ARCFACE_R50, weights=replace(ARCFACE_R50.weights, sha256=digest))
    assert Describer(stand_in)(Photo(PHOTO), points) == pytest.approx(expected, abs=1e-5)


def test_opencvs_own_file_runs_as_it_is_published(shared):
    model = pack_named(f"{shared / 'models' / SFACE.weights.file},0..255").descriptor
    ours, expected = (Describer(each)(Photo(PHOTO), POINTS) for each in (model, SFACE))
    assert ours == pytest.approx(expected, abs=1e-4)


def test_nothing_is_matched_or_stored_before_a_calibration(shared, run):
    model = tiny([1, 3, 112, 112])
    for words in (["sort", PHOTO], ["compare", PHOTO, PHOTO], ["serve", "--no-browser"]):
        assert "run `mien calibrate" in run(*words, "--models", model, status=1).stderr
    with mien.Library(models=model) as library:
        for call in (library.identify, lambda photo: library.enroll("Eileen", photo)):
            with pytest.raises(MienError, match="until it is calibrated"):
                call(PHOTO)
        assert not library.uses(model) and not library.db.value("SELECT count(*) FROM faces")
    with pytest.raises(MienError, match="give 10 people"):
        mien.calibrate(some_people(shared, 9), models=model)
    with pytest.raises(MienError, match="cannot tell faces apart"):
        mien.calibrate(some_people(shared, 10), models=model)


def test_a_wrong_scaling_shows_in_the_calibration(like_arcface, shared, run):
    model = f"{like_arcface},0..255"
    said = run("calibrate", some_people(shared, 10), "--models", model, "--save").stderr
    assert "matches few faces" in said and "now uses this" in said
    with mien.Library() as library:
        assert library.uses(model) and not library.fell_back


def test_a_library_changes_over_and_outlives_the_file(like_arcface, shared, run):
    def names(**environment):
        photos = (EXAMPLES / f"{name}.jpg" for name in ("biden", "obama-2"))
        records = run("identify", *photos, "--json", **environment).records
        return [record["faces"][0]["name"] for record in records]

    run("enroll", "Obama", EXAMPLES / "obama-1.jpg")
    refusal = run("models", "use", like_arcface, status=1).stderr
    advice = re.search("`mien (.*)`", refusal)[1].replace("FOLDER", some_people(shared, 10))
    calibrated = run(*shlex.split(advice), "--json")
    assert 0.3 < calibrated.records[0]["cutoff"] < SFACE.cutoff
    run(*shlex.split(re.search("`mien (.*)`", calibrated.stderr)[1]))
    like_arcface.rename("moved.onnx")
    assert names(MIEN_CACHE="cleared") == [None, "Obama"]

    shutil.rmtree(own_folder())
    assert "Obama" in run("people", "list").stdout
    listed = run("models", "list", "--json").records[-1]
    assert listed["in_use"] and not listed["ready"]
    assert listed["cutoff"] == calibrated.records[0]["cutoff"]
    assert "mien models download FILE.onnx" in run("identify", PHOTO, status=1).stderr
    run("models", "download", "moved.onnx")
    assert names() == [None, "Obama"]
    changed = tiny([1, 3, 112, 112])
    assert "this library uses" in run("sort", PHOTO, "--models", changed, status=1).stderr
