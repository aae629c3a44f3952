"""Naming each tracked face, over several frames."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from mien.face import Face
from mien.geometry import Floats, Pixels
from mien.media.photo import Photo
from mien.models.catalogue import Pack
from mien.people.database import Database
from mien.people.guessing import matcher_of
from mien.people.labels import NOBODY
from mien.people.matching import Matcher
from mien.vision import glimpses
from mien.vision.pipeline import describer_for, search_for
from mien.vision.quality import is_sure

_LOOKS, _VOTES = 5, 3  # A name needs so many of the latest looks, and no look for another name.
_EAGER_SECONDS, _SETTLED_SECONDS = 0.1, 1.0  # between looks at a track in doubt, and at any other
_ROSTER_SECONDS = 1.0  # after which the library is asked again who is known
# Grey levels by which a named face may change before it is checked, and before its name is withheld
_CHANGED, _TOO_CHANGED = 8, 15
_STRANGER = 1.3  # cutoffs from each earlier look, past which a track has gone over to someone else


@dataclass(frozen=True)
class Roster:
    """Whom a library can name, at one moment. Any thread may use it."""

    pack: Pack
    matcher: Matcher
    names: dict[int, str]


def roster_of(db: Database) -> Roster | None:
    with db.transaction(writing=False):
        names = dict(db.run("SELECT id, name FROM people WHERE name IS NOT NULL"))
        return Roster(db.pack, matcher_of(db), names) if names else None


@dataclass
class _Evidence:
    looks: deque[Floats] = field(default_factory=lambda: deque(maxlen=_LOOKS))
    tries: int = 0  # since it was last in doubt
    looked: float = -math.inf  # when
    person: int = NOBODY
    vouched: Pixels | None = None  # a glimpse from the latest look that bore the name out

    def change(self, glimpse: Pixels) -> float:
        if self.vouched is None:
            return 0
        return glimpses.difference(glimpse, self.vouched) / glimpses.light(self.vouched)

    def due(self, glimpse: Pixels) -> float:
        """When to look next."""
        is_new = self.tries < _LOOKS and (self.person == NOBODY or not self.tries)
        in_doubt = is_new or (self.person != NOBODY and self.change(glimpse) > _CHANGED)
        return self.looked + (_EAGER_SECONDS if in_doubt else _SETTLED_SECONDS)


class Namer:
    """Give it each frame's tracked faces in turn. It describes one face a frame at most."""

    def __init__(self, roster: Callable[[], Roster | None]) -> None:
        self._ask, self._asked = roster, -math.inf
        self._roster: Roster | None = None
        self._tracks: dict[int | None, _Evidence] = {}

    def __call__(self, pixels: Pixels, seconds: float, faces: list[Face]) -> list[Face]:
        if time.monotonic() > self._asked + _ROSTER_SECONDS:
            pack = self._roster and self._roster.pack
            self._roster, self._asked = self._ask(), time.monotonic()
            if self._roster and self._roster.pack != pack:
                self._tracks = {}
        # A track that was out of sight starts over, since someone else may have stepped in.
        self._tracks = {face.track: self._tracks.get(face.track) or _Evidence() for face in faces}
        if self._roster is None or not faces:
            return faces
        seen = {face.track: glimpses.of_face(pixels, face.keypoints) for face in faces}
        face = min(faces, key=lambda face: self._tracks[face.track].due(seen[face.track]))
        if (evidence := self._tracks[face.track]).due(seen[face.track]) <= seconds:
            evidence.looked = seconds
            if self._look(self._roster, Photo(pixels), face, evidence):
                evidence.vouched = seen[face.track]
        people = [
            each.person if each.change(seen[track]) < _TOO_CHANGED else NOBODY
            for track, each in self._tracks.items()
        ]
        return [  # Of two faces that pass for one person, neither gets the name.
            replace(face, person=person, name=self._roster.names[person])
            if person in self._roster.names and people.count(person) == 1
            else face
            for face, person in zip(faces, people, strict=True)
        ]

    def _look(self, roster: Roster, photo: Photo, face: Face, evidence: _Evidence) -> bool:
        """Whether it bears the track's name out. The detector aligns it, as for the library."""
        evidence.tries += 1
        found = search_for(roster.pack).inspect(photo, face)
        if found is None or not is_sure(found, roster.pack.detector):
            return False
        (look,) = describer_for(roster.pack)(photo, [found.keypoints])
        if all(1 - look @ each > _STRANGER * roster.matcher.cutoff for each in evidence.looks):
            evidence.looks.clear()
        evidence.looks.append(look)
        votes = [int(roster.matcher.match(np.array([each]), [])[0]) for each in evidence.looks]
        named = Counter(vote for vote in votes if vote != NOBODY)
        person, count = next(iter(named.items())) if len(named) == 1 else (NOBODY, 0)
        if count < _VOTES and person != evidence.person:
            person = NOBODY
        if votes[-1] != person and (votes[-1] != NOBODY or evidence.person != NOBODY):
            evidence.tries = 0
        evidence.person = person
        return votes[-1] == person != NOBODY
