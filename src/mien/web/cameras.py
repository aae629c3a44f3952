"""Tracking and filtering for each open camera page."""

import io
import itertools
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from mien.effects.alertness import Watcher
from mien.effects.filters import Filters, filter_names
from mien.errors import FilterError, NotFound, PhotoError
from mien.media.decoding import explained, upright_pixels
from mien.models.catalogue import pack_named
from mien.people.track_names import Namer, Roster
from mien.vision.pipeline import search_for
from mien.vision.tracking import Tracker

MAX_SIDE = 4096  # px of a frame
_MOST_RUNS = 4


class Run:
    """One page's frames, which may come from any thread."""

    def __init__(
        self, models: str, offered: list[str], roster: Callable[[], Roster | None]
    ) -> None:
        self._search, self._offered = search_for(pack_named(models)), offered
        self._tracker, self._namer, self._watcher = Tracker(self._search), Namer(roster), Watcher()
        self._filters, self._turn = Filters([], self._search), threading.Lock()

    def __call__(
        self, jpeg: bytes, time: float, names: Sequence[str]
    ) -> tuple[bytes, dict[str, Any]]:
        if unknown := set(names) - set(self._offered):  # A request never chooses a path.
            raise FilterError(f"there is no filter {unknown.pop()!r}")
        with explained(Path("the frame")), Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
            if max(image.size) > MAX_SIDE:
                raise PhotoError("the frame", f"it is more than {MAX_SIDE} px on a side")
            pixels = upright_pixels(image, 1)
        with self._turn:
            if list(names) != self._filters.names:
                self._filters = Filters(names, self._search)
            faces = self._tracker(pixels, time)
            if "names" in names:
                faces = self._namer(pixels, time, faces)
            self._watcher(time, faces)
            pixels, alerts = self._filters(pixels, faces, time), self._watcher.alerts
        result = io.BytesIO()
        Image.fromarray(pixels).save(result, "JPEG", quality=88)
        seen = [
            {"track": f.track, "box": [round(at) for at in f.box], "name": f.name} for f in faces
        ]
        return result.getvalue(), {"faces": seen, "alerts": alerts}


class Cameras:
    def __init__(self, chosen: Sequence[str], roster: Callable[[], Roster | None]) -> None:
        self.chosen, self.offered = list(chosen), list(dict.fromkeys([*chosen, *filter_names()]))
        self._roster, self._ids = roster, itertools.count(1)
        self._runs: dict[int, Run] = {}

    def start(self, models: str) -> int:
        run, id_ = Run(models, self.offered, self._roster), next(self._ids)
        self._runs[id_] = run
        self._runs.pop(id_ - _MOST_RUNS, None)
        return id_

    def __getitem__(self, id_: int) -> Run:
        if id_ not in self._runs:
            raise NotFound("this camera run is over; start the camera again")
        return self._runs[id_]
