"""Opening the user's browser."""

import html
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def open_file(path: Path) -> "subprocess.Popen[bytes]":
    """In a process of its own, so that the browser neither reads the answers nor joins the JSON."""
    script = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
    return subprocess.Popen(
        [sys.executable, "-I", "-c", script, path.as_uri()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


@contextmanager
def opened_secretly(address: str) -> Iterator[None]:
    """Opens an address through a private file, as every user can read a command's arguments."""
    with tempfile.TemporaryDirectory(prefix="mien-") as folder:
        page = Path(folder, "mien.html")
        forward = f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">'
        page.write_text(f"<!doctype html>{forward}", encoding="utf-8")
        open_file(page)
        yield
