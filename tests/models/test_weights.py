"""The real download code, against a hub on this machine."""

import hashlib
import io
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from mien.models.catalogue import ARCFACE_R50, FACENET_VGGFACE2, STANDARD
from tests.support import EXAMPLES

PHOTO = EXAMPLES / "collins.jpg"
YUNET, FACENET, ARCFACE = STANDARD.weights[0], FACENET_VGGFACE2.weights, ARCFACE_R50.weights
URLS = {
    f"/{w.repository}/resolve/{w.revision or 'main'}/{w.name_on_hub or w.file}": w.file
    for w in (*STANDARD.weights, FACENET, ARCFACE)
}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, dict(self.headers)))
        content = self.server.files.get(URLS.get(self.path))
        self.send_response(403 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        self.send_header("ETag", f'"{hashlib.sha256(content or b"").hexdigest()}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return content or b""

    def do_GET(self):
        self.wfile.write(self.server.on_the_way(self.do_HEAD()))

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub with no files yet, and a machine with no weights."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files, server.requests, server.on_the_way = {}, [], lambda content: content
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_TOKEN", "the-users-own-secret")
    monkeypatch.setenv("MIEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.delenv("MIEN_MODELS")
    yield server
    server.shutdown()
    server.server_close()


def publish(hub, shared):
    hub.files = {w.file: (shared / "models" / w.file).read_bytes() for w in STANDARD.weights}


def downloads(hub):
    return [URLS[path] for verb, path, _ in hub.requests if verb == "GET"]


def kept():
    """The files in the cache, but for locks."""
    return [p.name for p in Path("cache").rglob("*") if p.is_file() and p.suffix != ".lock"]


def start_download():
    command = [sys.executable, "-m", "mien", "models", "download"]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL)


def test_weights_are_downloaded_once_and_anonymously(hub, shared, run):
    publish(hub, shared)
    first = run("sort", PHOTO, "--json")
    assert len(first.records[0]["faces"]) == 1 and "offline" not in first.stderr
    assert downloads(hub) == list(hub.files)
    assert "secret" not in str(hub.requests)
    hub.requests.clear()
    for converted in Path("cache").glob("*.onnx"):
        converted.write_bytes(b"damaged")
    assert run("compare", PHOTO, PHOTO, "--json").records[0]["same"]
    assert not hub.requests


def test_an_altered_download_is_refused_and_not_kept(hub, run):
    hub.files = dict.fromkeys(URLS.values(), b"something else")
    assert "damaged or altered" in run("models", "download", "standard", status=1).stderr
    assert not kept()


def test_a_download_that_is_cut_off_leaves_nothing_and_can_be_tried_again(hub, shared, run):
    publish(hub, shared)
    hub.on_the_way = lambda content: content[: len(content) // 2]
    last_line = run("models", "download", status=1).stderr.splitlines()[-1]
    assert last_line.startswith(f"mien: {YUNET.file} could not be") and "Try again" in last_line
    assert not kept()
    cuts = [1000]  # A single cut is mended without a word.
    hub.on_the_way = lambda content: content[: cuts.pop() if cuts else None]
    assert run("compare", PHOTO, PHOTO, "--models", "standard", "--json").records[0]["same"]


def test_a_killed_download_is_cleared_away_and_two_commands_share_the_next(hub, shared):
    def kill(content):
        first.kill()
        return b""

    publish(hub, shared)
    hub.on_the_way, first = kill, start_download()
    assert first.wait() != 0 and kept() and YUNET.file not in kept()
    hub.on_the_way, hub.requests = lambda content: content, []
    assert [each.wait() for each in [start_download(), start_download()]] == [0, 0]
    assert downloads(hub) == list(hub.files)
    assert len(kept()) == 4  # Each file, and the network made from it.


def test_a_download_that_was_damaged_in_the_cache_is_fetched_again(hub, shared, run):
    publish(hub, shared)
    Path("cache/downloads").mkdir(parents=True)
    Path("cache/downloads", YUNET.file).write_bytes(hub.files[YUNET.file][:1000])
    run("models", "download")
    assert Path("cache/downloads", YUNET.file).read_bytes() == hub.files[YUNET.file]


def test_facenet_is_held_to_the_hash_that_the_hub_reports(hub, run):
    torch, checkpoint = pytest.importorskip("torch"), io.BytesIO()
    torch.save({"logits.bias": torch.zeros(10575)}, checkpoint)
    hub.files, hub.on_the_way = {FACENET.file: checkpoint.getvalue()}, lambda content: content[::-1]
    assert "damaged or altered" in run("models", "download", "facenet", status=1).stderr
    assert FACENET.file not in kept()
    hub.on_the_way = lambda content: content
    assert "not FaceNet on VGGFace2" in run("models", "download", "facenet", status=1).stderr


def test_arcface_is_marked_non_commercial_and_held_to_its_own_hash(hub, shared, run):
    publish(hub, shared)
    hub.files[ARCFACE.file] = b"something else"
    message = run("models", "use", "arcface", status=1).stderr
    assert "pack's weights are for non-commercial" in message and "damaged or altered" in message
    assert f"Downloading {ARCFACE.file}, for non-commercial" in message
    assert "ArcFace R50 (non-commercial)" in run("models", "list").stdout
    assert "(non-commercial)" in run("sort", "--help").stdout


def test_a_pack_that_was_asked_for_never_falls_back(hub, run):
    message = run("detect", PHOTO, "--models", "standard", status=1).stderr
    assert all(way_out in message for way_out in ("Try again", "MIEN_MODELS", "offline extra"))


def test_a_new_library_falls_back_and_every_scan_says_so(hub, run):
    for _ in range(2):
        assert run("sort", PHOTO).stderr.count("mien models use standard") == 1
    assert "offline" not in run("sort", PHOTO, "--library", "b.db", "--models", "offline").stderr


def test_the_upgrade_ends_the_notice_and_then_needs_its_weights(hub, shared, run):
    run("enroll", "Eileen Collins", PHOTO)
    run("models", "use", "standard", status=1)
    publish(hub, shared)
    run("models", "use", "standard")
    after = run("sort", PHOTO, "--json")
    assert (
        after.records[0]["faces"][0]["name"] == "Eileen Collins" and "offline" not in after.stderr
    )
    hub.files = {}
    assert "Try again" in run("identify", EXAMPLES / "biden.jpg", status=1, MIEN_CACHE="new").stderr


def test_a_wrong_file_in_the_users_folder_is_named_and_left_alone(hub, run):
    wrong = Path("pnet.lz4")
    wrong.write_bytes(b"not the weights")
    message = run("detect", PHOTO, "--models", "offline", status=1, MIEN_MODELS=".").stderr
    assert "pnet.lz4: its SHA-256" in message and wrong.exists()
