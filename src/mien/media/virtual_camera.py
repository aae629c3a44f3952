"""Offering frames to video calls, as a webcam."""

from collections.abc import Callable, Iterable
from itertools import chain

from mien.errors import VideoError
from mien.media.frame import Frame


def send(frames: Iterable[Frame], on_start: Callable[[str], None]) -> None:
    """Sends frames until they end. `on_start` is told the device's name."""
    try:
        import pyvirtualcam
    except ImportError:
        raise VideoError(
            "a virtual camera needs the virtualcam extra: "
            "`pip install '.[virtualcam]'` in mien's folder"
        ) from None
    frames = iter(frames)
    first = next(frames)
    try:
        camera = pyvirtualcam.Camera(first.pixels.shape[1], first.pixels.shape[0], fps=30)
    except RuntimeError as error:
        raise VideoError(
            "there is no free virtual camera; on Linux run `sudo modprobe v4l2loopback "
            f"exclusive_caps=1`, and elsewhere install OBS ({' '.join(str(error).split())})"
        ) from None
    with camera:
        on_start(camera.device)
        for frame in chain([first], frames):
            camera.send(frame.pixels)
