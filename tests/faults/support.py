"""Running mien under hardship, and saying what a library holds."""

import os
import secrets
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

import mien
from tests.support import faces_of

FRAGILE = str(Path(__file__).with_name("fragile"))
OFFLINE = ("--models", "offline")


def with_path(*folders):
    """An environment in which Python looks in these folders first."""
    paths = [*map(str, folders), os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)
    return result


class Started(subprocess.Popen):
    """A Python program that must show no traceback and leave no process behind."""

    def __init__(self, *words, environment=(), **options):
        self.mark = secrets.token_hex()
        super().__init__(
            [sys.executable, *map(str, words)],
            env=os.environ | dict(environment) | {"FAMILY": self.mark},
            start_new_session=True,
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )

    def family(self):
        """It and all that it started, orphans too."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("FAMILY") == self.mark:
                    found.append(process)
        return found

    def ended(self, *statuses):
        self.printed, self.said = self.communicate(timeout=240)
        assert "Traceback" not in self.said and self.returncode in statuses, self.said
        until(lambda: not self.family())
        return self


def contents(path):
    """Who is where, by whom they are with rather than by their numbers."""
    with mien.Library(path) as library:
        assert library.db.value("PRAGMA integrity_check") == "ok"
        people, faces = {}, faces_of(library)
        sql = "SELECT path, face FROM files JOIN sightings USING (photo)"
        for file, face in library.db.run(sql):
            place = Path(os.fsdecode(file)).name, round(faces[face].box[0]), faces[face].confirmed
            people.setdefault((faces[face].person, faces[face].name or ""), []).append(place)
        return sorted((name, sorted(places)) for (_, name), places in people.items())
