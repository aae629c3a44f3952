"""Tracking beside MediaPipe Face Mesh on the same decoded frames, filters, and the camera page."""

import os
import statistics
import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import mien
from benchmarks import blinks
from benchmarks.keypoints import face_mesh
from benchmarks.processes import launch_chromium, served
from mien.effects.filters import Filters
from mien.media.video import Video
from mien.models.catalogue import STANDARD
from mien.vision.pipeline import search_for

PORTRAITS = ("d10", "d14", "d18", "d19", "d20")
MESH_EYE_CORNERS, EYE_CORNERS = (33, 263), (36, 45)
MEMORY_FRAMES = 100_000


def clip(data, name, count=175):
    return [frame.pixels for frame in islice(Video(data / f"video/portrait_{name}.mp4"), count)]


def on_canvas(pixels, size):
    """As high as a canvas of this size, and in its middle."""
    side = (size[0] - size[1]) // 2
    square = cv2.resize(pixels, (size[1], size[1]))
    return cv2.copyMakeBorder(square, 0, 0, side, side, cv2.BORDER_REPLICATE)


def noisy(pixels, count=90):
    noise = np.random.default_rng(0).normal(0, 4, (count, *pixels.shape))
    return list((pixels + noise).round().clip(0, 255).astype(np.uint8))


def panned(pixels, count=40, step=8):
    """Ten frames at rest, and then moving. It gives the frames and each one's shift."""
    shifts = step * np.arange(-9, count - 9).clip(0)
    room = int(shifts[-1])
    border = partial(cv2.copyMakeBorder, pixels, 0, 0, borderType=cv2.BORDER_REPLICATE)
    return [border(int(shift), room - int(shift)) for shift in shifts], shifts


def jitter(points, corners):
    """The mean step of a point between frames, in % of the eye span, once it has settled."""
    points = np.array(points)[10:, :, :2]
    span = np.linalg.norm(points[0, corners[0]] - points[0, corners[1]])
    return 100 * np.linalg.norm(np.diff(points, axis=0), axis=2).mean() / span


def lag(points, corners, shifts):
    """The mean distance of a moving point from where it should be, in % of the eye span."""
    points = np.array(points)[:, :, :2] - shifts[:, None, None] * (1, 0)
    span = np.linalg.norm(points[9, corners[0]] - points[9, corners[1]])
    return 100 * np.linalg.norm(points[10:] - points[9], axis=2).mean() / span


def by_mien(frames):
    started = time.process_time()
    found = [frame.faces for frame in mien.track(frames, models="standard")]
    seconds = time.process_time() - started
    points = [[face.keypoints for face in faces[:1]] for faces in found]
    return {"seconds": seconds, "faces": sum(map(len, found)), "points": points}


def _beside_mediapipe(data, rounds, scratch):
    with face_mesh() as ask:

        def by_mesh(frames, faces=1):
            np.save(path := scratch / "frames.npy", frames)
            return ask(track=str(path), faces=faces)

        clips = [clip(data, name) for name in PORTRAITS]
        tiles = [[cv2.resize(each, (360, 360)) for each in frames] for frames in clips[1:]]
        four = [np.vstack([np.hstack(t[:2]), np.hstack(t[2:])]) for t in zip(*tiles, strict=True)]
        by_mien(clips[0][:5])
        print("| CPU ms a frame | MediaPipe | mien | share | faces a frame |\n|" + " --- |" * 5)
        for label, videos, faces in (
            ("one face", clips, 1),
            ("one face, while watching for four", clips, 4),
            ("four faces", [four], 4),
        ):
            runs = [(by_mesh(each, faces), by_mien(each)) for _ in range(rounds) for each in videos]
            count = rounds * sum(map(len, videos))
            (theirs, ours), found = (
                [sum(run[side][key] for run in runs) / count for side in (0, 1)]
                for key in ("seconds", "faces")
            )
            times = f"{1000 * theirs:.2f} | {1000 * ours:.2f} | {ours / theirs:.2f}"
            print(f"| {label} | {times} | {found[0]:.2f}, {found[1]:.2f} |")

        print("\n| % of the eye span | MediaPipe | mien |\n| --- | --- | --- |")
        jitters, lags = [], []
        for still in (frames[0] for frames in clips):
            for track, corners in ((by_mesh, MESH_EYE_CORNERS), (by_mien, EYE_CORNERS)):
                moving, shifts = panned(still)
                jitters.append(jitter([p[0] for p in track(noisy(still))["points"]], corners))
                lags.append(lag([p[0] for p in track(moving)["points"]], corners, shifts))
        for label, values in (("jitter", jitters), ("lag", lags)):
            cells = (
                f"{np.mean(each):.2f} (worst {max(each):.2f})"
                for each in (values[::2], values[1::2])
            )
            print(f"| {label} | {' | '.join(cells)} |")


def _santa(data, rounds):
    """Milliseconds a frame with the face at half, and at a quarter, of the frame's height."""
    square = clip(data, "d18")
    small = [cv2.copyMakeBorder(each, *[240] * 4, cv2.BORDER_REPLICATE) for each in square]
    for label, frames in (("390 px", square), ("195 px", small)):
        frames, times = [on_canvas(each, (1280, 720)) for each in frames], []
        for _ in range(rounds):
            santa, started = Filters(["santa"], search_for(STANDARD)), time.process_time()
            count = sum(1 for _ in santa.over(mien.track(frames), look_ahead=False))
            times.append(1000 * (time.process_time() - started) / count)
        print(f"| `santa` at 1280x720, on a face of {label} | {statistics.median(times):.1f} ms |")


def _memory(data):
    """The face leaves every 200 frames, so that tracks keep starting and ending."""
    frames = [cv2.resize(each, (160, 160)) for each in clip(data, "d10", 180)]
    frames += [np.zeros_like(frames[0])] * 20
    santa, watcher, sizes = Filters(["santa"], search_for(STANDARD)), mien.Watcher(), {}
    for frame in mien.track(islice(cycle(frames), MEMORY_FRAMES + 1)):
        watcher(frame.time, frame.faces), santa(frame.pixels, frame.faces)
        if frame.frame in (5000, MEMORY_FRAMES):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            sizes[frame.frame] = f"{pages * os.sysconf('SC_PAGESIZE') / 2**20:.1f}"
    print(
        f"| MB in use after 5,000 and {MEMORY_FRAMES:,} frames | {' and '.join(sizes.values())} |"
    )


def write_camera_clip(frames, path):
    with path.open("wb") as file:
        for frame in frames:
            Image.fromarray(frame).save(file, "JPEG", quality=90)
    return path


def _camera_page(data, scratch):
    frames = [on_canvas(each, (640, 480)) for each in clip(data, "d18")]
    with mien.Library(scratch / "library.db") as library:
        library.enroll("Someone", frames[0])
    verb = ("filter", "camera", "--with", "santa", "names")
    with sync_playwright() as playwright, served(library.path, verb=verb) as address:
        page = launch_chromium(
            playwright, write_camera_clip(frames, scratch / "camera.mjpeg")
        ).new_page()
        page.goto(address)
        page.wait_for_timeout(3000)
        rate = page.evaluate("""async () => {
          performance.setResourceTimingBufferSize(1000);
          performance.clearResourceTimings();
          await new Promise((wake) => setTimeout(wake, 10_000));
          return performance.getEntriesByType("resource").length / 10;
        }""")
    print(f"| camera page at 640x480, with `santa` and names | {rate:.1f} of 30 frames/s |")


def report(data, rounds):
    cores = os.sched_getaffinity(0)
    with tempfile.TemporaryDirectory() as scratch:
        os.sched_setaffinity(0, {max(cores)})  # The peer inherits it.
        cv2.setNumThreads(1)
        _beside_mediapipe(data, rounds, Path(scratch))
        print("\n| | measured |\n| --- | --- |")
        _santa(data, rounds)
        os.sched_setaffinity(0, cores)
        _camera_page(data, Path(scratch))
    _memory(data)
    blinks.report(data)
