"""One picture from a webcam."""

import cv2

from mien.errors import MienError
from mien.geometry import Pixels

_WARM_UP_FRAMES = 15  # a webcam's first half second is dark while it finds its exposure


def take_picture(camera: str = "0") -> Pixels:
    """A frame from the camera with this number, or from a device or video file by its path."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    if camera.isdecimal() and len(camera) < 4:
        capture = cv2.VideoCapture(int(camera))
    else:  # OpenCV crashes on text that is not valid Unicode.
        capture = cv2.VideoCapture(camera.encode(errors="replace").decode())
    try:
        frames = [frame for read, frame in (capture.read() for _ in range(_WARM_UP_FRAMES)) if read]
    finally:
        capture.release()
    if not frames:
        raise MienError(
            f"camera {camera}: it gives no picture; check that it is plugged in, that no other "
            "program uses it and that this terminal may use it, or choose another with --camera"
        )
    return cv2.cvtColor(frames[-1], cv2.COLOR_BGR2RGB)
