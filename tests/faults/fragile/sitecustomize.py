"""Gives every Python that starts with this folder on its path a decoder with real faults."""

import ctypes
import os
import resource
import signal
import sys
from pathlib import Path


def on_event(event, arguments):
    """The faults lie in wait where a photo is opened for its decoder."""
    if event != "open" or "fatal" not in str(arguments[0]):
        return
    frame = sys._getframe()
    while frame and frame.f_code.co_qualname != "PhotoFile._open":
        frame = frame.f_back
    if frame:
        if Path(arguments[0]).stem == "fatal-to-parent":
            os.kill(os.getppid(), signal.SIGKILL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)


sys.addaudithook(on_event)
