"""Each limit in docs/limits.md, tried by the real command with little memory."""

import json
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image

from mien.media.xmp import Xmp
from mien.models.graph import Graph
from tests.support import head, save

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

CAPPED = [
    sys.executable,
    "-c",
    "import resource; resource.setrlimit(resource.RLIMIT_DATA, [600 * 2**20] * 2);"
    "from mien.cli.app import main; main()",
]
OFFLINE = "--models", "offline"
PINNED = "[[layer]]\npicture = 'a.png'\npins = {chin = [0, 9], nose_tip = [0, 0]}\n"


@pytest.fixture(autouse=True)
def _few_threads(monkeypatch):
    """Each core's buffers would count against the cap."""
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")


def capped(*arguments):
    """The exit status, and all that the command says."""
    command = [*CAPPED, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def text(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content)
    return name


def sparse(name, size):
    os.truncate(text(name, ""), size)
    return name


def png(name, width, height, rows=1):
    """A black RGBA picture, of which only so many rows are there."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    deflater = zlib.compressobj(1)
    data = b"".join(deflater.compress(bytes(1 + 4 * width)) for _ in range(rows))
    parts = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0),
        b"IDAT": data + deflater.flush(),
        b"IEND": b"",
    }
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in parts.items()))
    return name


def own_filter(toml, side=8):
    png("own/a.png", side, side, 8)
    text("own/filter.toml", toml)
    return "filter", "a.jpg", "--with", "./own"


def sidecar(content):
    text("a.jpg.xmp", content)
    return "sort", save(head("hopper"), Path("a.jpg")), *OFFLINE


def regions(count):
    xmp = Xmp()
    xmp.add((0.5, 0.5, 0.1, 0.1))
    return bytes(xmp).decode().replace("</rdf:Bag>", "<rdf:li/>" * (count - 1) + "</rdf:Bag>")


def coco(points, faces=1):
    return json.dumps({"images": [], "annotations": [{"keypoints": [1] * 3 * points}] * faces})


def network(op, *inputs, shape=(1, 3, 8, 8)):
    graph = Graph("x", shape)
    graph.outputs = [graph.add("Add", "x", graph.add("ReduceSum", graph.add(op, *inputs)))]
    Path("net.onnx").write_bytes(graph.serialise())
    return "compile", "net.onnx", "-o", "out"


REFUSALS = {  # by the words that name the limit
    "260 megapixels": lambda: ("detect", png("a.png", 17_000, 17_000), *OFFLINE),
    "200,000 px": lambda: ("detect", png("a.png", 200_001, 1), *OFFLINE),
    "larger than 8K": lambda: ("track", text("a.y4m", "YUV4MPEG2 W9000 H9000 F25:1\n"), *OFFLINE),
    "4096 px on a side": lambda: own_filter(PINNED, side=15_000),
    "to 32 [[layer]]": lambda: own_filter(PINNED * 33),
    "256 KB": lambda: own_filter("#" * 2**18 + "\n"),
    "200 dots": lambda: own_filter("a." * 100_000 + "a = 1"),
    "close its brackets": lambda: own_filter("a = " + "[" * 100_000),
    "larger than 16 MB": lambda: sidecar(" " * (2**24 + 1)),
    "5,000 regions": lambda: sidecar(regions(1_000_000)),
    "Excessive depth": lambda: sidecar("<a>" * 1_000_000),
    "1,000,000 rows": lambda: ("dataset", text("a.csv", "a_x,a_y\n" + "1,2\n" * 1_000_000)),
    "1,048,576 characters": lambda: ("dataset", text("a.csv", "," * 2**21)),
    "larger than 512 MB": lambda: ("dataset", sparse("a.json", 2**32)),
    "1,000 points": lambda: ("dataset", text("a.json", coco(1001))),
    "nests too deeply": lambda: ("dataset", text("a.json", "[" * 1_000_000)),
    "256 tags deep": lambda: ("dataset", text("a.xml", "<a>" * 10_000_000)),
    "1,000,000 boxes": lambda: ("dataset", text("a.xml", "<image>" + "<box/>" * 1_000_001)),
    "1,000,000 faces": lambda: ("dataset", text("a.json", coco(1, faces=1_000_001))),
    "larger than 512 MiB": lambda: ("compile", sparse("a.onnx", 2**32), "-o", "out"),
    "16,777,216 values": lambda: network("Relu", "x", shape=(1, 3, 9000, 9000)),
    "1 GiB of RAM": lambda: network("ConstantOfShape", np.array([50_000, 50_000])),
}


@pytest.mark.parametrize("words", REFUSALS)
def test_what_is_past_a_limit_is_refused_by_name(words):
    status, said = capped(*(arguments := REFUSALS[words]()))
    assert words in said and status == (arguments[0] != "sort"), said  # It goes on without the XMP.


def test_too_many_faces(shared):
    crowd = np.tile(head("obama-1", side=48), (13, 240, 1))
    status, said = capped("detect", save(Image.fromarray(crowd), Path("a.jpg")))
    assert "more than 3,000 faces" in said and status == 1, said


def test_a_png_that_is_larger_than_the_memory_is_searched():
    assert capped("detect", png("a.png", 13_000, 13_000, rows=13_000), *OFFLINE)[0] == 0


def test_the_servers_limits():
    as_json = {"content-type": "application/json"}
    bodies = {
        "64 MB": ("detect", bytes(2**26 + 1), {}),
        "4 MB": ("undo", b"[%b0]" % (b"[]," * 2**24), as_json),
        "parsing": ("undo", b"[" * 2**20, as_json),
    }
    command = [*CAPPED, "serve", "--no-browser", "--port", "0", *OFFLINE]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = httpx.URL(server.stdout.readline().strip())
            with httpx.Client(params=url.params, trust_env=False, timeout=60) as client:
                for words, (route, body, headers) in bodies.items():
                    answer = client.post(url.join(f"/api/{route}"), content=body, headers=headers)
                    assert answer.is_client_error and words in answer.json()["detail"]
        finally:
            server.terminate()
