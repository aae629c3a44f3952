"""Where the command starts. It sees to Ctrl-C before anything slow is imported."""

import gc
import os
import signal
import sys
from typing import Any

_INTERRUPTED = 130  # the status that a shell gives for Ctrl-C
_READING_VERBS = {"sort", "identify", "enroll", "detect"}


def main() -> None:
    """Runs a command. Ctrl-C, at whatever moment, ends it without a traceback."""
    interrupted = False

    def interrupt(*arguments: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def in_a_finaliser(unraisable: Any) -> None:
        """Python would print the interruption and carry on. All that is saved survives a kill."""
        if interrupted:
            os._exit(_INTERRUPTED)
        sys.__unraisablehook__(unraisable)

    heeded = signal.getsignal(signal.SIGINT) is not signal.SIG_IGN  # as in a background job
    try:
        try:
            if heeded:
                signal.signal(signal.SIGINT, interrupt)
                sys.unraisablehook = in_a_finaliser
            _get_ahead(sys.argv[1:])
            from mien.cli import app

            app.main()
        finally:
            if heeded:  # Python has yet to wait for its threads.
                signal.signal(signal.SIGINT, signal.SIG_DFL)
    except (KeyboardInterrupt, Exception):
        if not interrupted:  # A compiled library turns an interrupted import into any error.
            raise
        sys.exit(_INTERRUPTED)


def _get_ahead(words: list[str]) -> None:
    """A command that reads photos has its worker load while it does so itself."""
    if words and words[0] in _READING_VERBS and not {"-h", "--help", "--cluster"} & set(words):
        from mien.media import worker

        gc.set_threshold(100_000)  # Searching imports and file lists for cycles takes a sixth.
        worker.start("mien.people.reading:load_usual_pack")
