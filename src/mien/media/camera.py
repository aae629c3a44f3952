"""Frames from a webcam."""

import time
from collections.abc import Generator
from contextlib import closing
from itertools import islice

import cv2

from mien.errors import VideoError
from mien.geometry import Pixels
from mien.media.frame import Frame

_WARM_UP_FRAMES = 15  # a webcam's first half second is dark while it finds its exposure


def camera_frames(camera: str = "0") -> Generator[Frame, None, None]:
    """From the camera with this number or device, or from a video file played in its place."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    if camera.isdecimal() and len(camera) < 4:
        capture = cv2.VideoCapture(int(camera))
    else:  # OpenCV crashes on text that is not valid Unicode.
        capture = cv2.VideoCapture(camera.encode(errors="replace").decode())
    is_file, started = capture.get(cv2.CAP_PROP_FRAME_COUNT) > 0, None
    try:
        while (read := capture.read())[0]:
            started = started or time.monotonic()
            if is_file:
                due = started + capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                time.sleep(max(due - time.monotonic(), 0))
            yield Frame(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), time.monotonic() - started)
    finally:
        capture.release()
    if not (started and is_file):
        raise VideoError(
            f"camera {camera}: it gives no picture; check that it is plugged in, that no other "
            "program uses it and that this terminal may use it, or choose another with --camera"
        )


def take_picture(camera: str = "0") -> Pixels:
    """One frame, once the camera has settled."""
    with closing(camera_frames(camera)) as frames:
        return list(islice(frames, _WARM_UP_FRAMES))[-1].pixels
