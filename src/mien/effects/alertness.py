"""Blinks, long eye closures, PERCLOS and yawns, from tracked faces. It is no safety device."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mien.face import Face
from mien.vision.pose import head_size

CLOSURE_SECONDS, YAWN_SECONDS = 1.0, 1.5  # from which shut eyes are no blink, and a gape no word
WINDOW_SECONDS, REPORT_SECONDS = 60, 10  # over which PERCLOS is taken, and how often it is told
DROWSY_PERCLOS, _LEAST_WATCHED_SECONDS = 0.15, 20
# As shares of the person's own open eyes: the lids' gap at which they count as shut, and as open
_SHUT, _OPEN = 0.62, 0.72
_LEAST_OPEN_GAP = 0.05  # eye spans; narrower than anyone's open eyes, for a start with shut ones
_GAPE, _GAPE_ENDED = 0.28, 0.2  # eye spans between the lips
_SAMPLE_SECONDS = 0.1  # between the samples that the baseline is made of
_MOST_YAW = 50  # degrees, past which one eye is hidden
_GONE_SECONDS = 1.0  # unseen, after which a track is over
_UPPER, _LOWER = [37, 38, 43, 44, 61, 62, 63], [41, 40, 47, 46, 67, 66, 65]


@dataclass(frozen=True)
class Event:
    """`eyes_closed` comes while they still are. A `blink`, `closure` or `yawn` comes at its end."""

    event: Literal["blink", "eyes_closed", "closure", "yawn", "perclos"]
    track: int
    time: float  # seconds at which it began
    duration: float
    perclos: float | None = None  # the share of that time in which the eyes were shut


class Watcher:
    """Give it each frame's tracked faces in turn."""

    def __init__(self) -> None:
        self._people: dict[int, _Person] = {}

    def __call__(self, time: float, faces: list[Face]) -> list[Event]:
        """What has just happened."""
        events: list[Event] = []
        for face in faces:
            if face.track is not None and face.pose and abs(face.pose.yaw) < _MOST_YAW:
                if face.track not in self._people:
                    self._people[face.track] = _Person(face.track, time)
                events += self._people[face.track].see(time, face)
        for track in [t for t, each in self._people.items() if time - each.seen > _GONE_SECONDS]:
            events += self._people.pop(track).finish()
        return events

    def finish(self) -> list[Event]:
        """What is still under way when the video ends, and each face's last PERCLOS."""
        people, self._people = self._people, {}
        return [event for person in people.values() for event in person.finish()]

    @property
    def alerts(self) -> list[str]:
        """Which of "eyes_closed", "drowsy" and "yawn" hold now, for anyone."""
        return list(
            dict.fromkeys(alert for each in self._people.values() for alert in each.alerts())
        )


class _Person:
    def __init__(self, track: int, time: float) -> None:
        self._track, self._first, self.seen, self._reported = track, time, time, time
        self._open_gaps: deque[float] = deque(maxlen=round(WINDOW_SECONDS / _SAMPLE_SECONDS))
        self._baseline, self._sampled = _LEAST_OPEN_GAP, -np.inf
        self._shut_since: float | None = None
        self._gaping_since: float | None = None
        self._closures: deque[tuple[float, float]] = deque()

    def see(self, time: float, face: Face) -> Iterator[Event]:
        points = face.keypoints
        gaps = np.linalg.norm(points[_UPPER] - points[_LOWER], axis=1) / head_size(points)
        before, self.seen = self.seen, time
        yield from self._eyes(before, gaps[:2].mean(), gaps[2:4].mean())
        if gaps[4:].mean() > (_GAPE if self._gaping_since is None else _GAPE_ENDED):
            self._gaping_since = time if self._gaping_since is None else self._gaping_since
        else:
            yield from self._end_gape()
        if time - self._reported >= REPORT_SECONDS:
            self._reported = time
            yield self._perclos()

    def finish(self) -> Iterator[Event]:
        yield from self._end_closure()
        yield from self._end_gape()
        if self.seen > self._reported:
            yield self._perclos()

    def alerts(self) -> Iterator[str]:
        if self._shut_since is not None and self.seen - self._shut_since >= CLOSURE_SECONDS:
            yield "eyes_closed"
        latest = self._perclos()
        if latest.duration >= _LEAST_WATCHED_SECONDS and (latest.perclos or 0) >= DROWSY_PERCLOS:
            yield "drowsy"
        if self._gaping_since is not None and self.seen - self._gaping_since >= YAWN_SECONDS:
            yield "yawn"

    def _eyes(self, before: float, right: float, left: float) -> Iterator[Event]:
        both, wider = (right + left) / 2 / self._baseline, max(right, left) / self._baseline
        if self._shut_since is None:
            if both < _SHUT and wider < _OPEN:  # A wink is no blink.
                self._shut_since = self.seen
            elif self.seen - self._sampled >= _SAMPLE_SECONDS:
                self._open_gaps.append((right + left) / 2)
                self._baseline = max(float(np.median(self._open_gaps)), _LEAST_OPEN_GAP)
                self._sampled = self.seen
        elif both > _OPEN:
            yield from self._end_closure()
        elif before - self._shut_since < CLOSURE_SECONDS <= self.seen - self._shut_since:
            yield Event("eyes_closed", self._track, self._shut_since, self.seen - self._shut_since)

    def _end_closure(self) -> Iterator[Event]:
        if (start := self._shut_since) is not None:
            self._shut_since, duration = None, self.seen - start
            self._closures.append((start, self.seen))
            yield Event(
                "blink" if duration < CLOSURE_SECONDS else "closure", self._track, start, duration
            )

    def _end_gape(self) -> Iterator[Event]:
        start, self._gaping_since = self._gaping_since, None
        if start is not None and self.seen - start >= YAWN_SECONDS:
            yield Event("yawn", self._track, start, self.seen - start)

    def _perclos(self) -> Event:
        start = max(self._first, self.seen - WINDOW_SECONDS)
        while self._closures and self._closures[0][1] < start:
            self._closures.popleft()
        current = [] if self._shut_since is None else [(self._shut_since, self.seen)]
        shut = sum(end - max(begin, start) for begin, end in [*self._closures, *current])
        watched = self.seen - start
        return Event("perclos", self._track, start, watched, shut / watched if watched else 0.0)
