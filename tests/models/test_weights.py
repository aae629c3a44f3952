"""The real download code, against a hub on this machine."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from mien.models.catalogue import STANDARD
from tests.support import EXAMPLES

PHOTO = EXAMPLES / "collins.jpg"
URLS = {f"/{w.repository}/resolve/main/{w.file}": w.file for w in STANDARD.weights}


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
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub with no files yet, and a machine with no weights."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files, server.requests = {}, []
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
    hub.files = {file: (shared / "models" / file).read_bytes() for file in URLS.values()}


def test_weights_are_downloaded_once_and_anonymously(hub, shared, run):
    publish(hub, shared)
    first = run("sort", PHOTO, "--json")
    assert len(first.records[0]["faces"]) == 1 and "offline" not in first.stderr
    assert {path for _, path, _ in hub.requests} == set(URLS)
    assert "secret" not in str(hub.requests)
    hub.requests.clear()
    for converted in Path("cache").glob("*.onnx"):
        converted.write_bytes(b"damaged")
    assert run("compare", PHOTO, PHOTO, "--json").records[0]["same"]
    assert not hub.requests


def test_an_altered_download_is_refused_and_not_kept(hub, run):
    hub.files = dict.fromkeys(URLS.values(), b"something else")
    assert "damaged or altered" in run("models", "download", "standard", status=1).stderr
    assert not list(Path("cache").rglob("*.onnx"))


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
