"""Short videos made from the example photos."""

import json
import subprocess

import numpy as np
from PIL import Image

from mien.media.encoding import save_video
from mien.media.frame import Frame
from tests.support import head


def scene(*placed, size=(480, 320)):
    """A frame with heads, each given by its name and the x of its left edge."""
    frame = Image.new("RGB", size, "grey")
    for name, x in placed:
        frame.paste(head(name, side=200), (x, 60))
    return np.array(frame)


def write_clip(path, frames, fps=30):
    save_video((Frame(each, number / fps) for number, each in enumerate(frames)), path)
    return path


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


def probe(path, entries, streams):
    words = ["ffprobe", "-v", "error", "-of", "json", "-select_streams", streams, "-show_entries"]
    return next(
        each
        for each in json.loads(subprocess.check_output([*words, entries, path])).values()
        if each
    )
