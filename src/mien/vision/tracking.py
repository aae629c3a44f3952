"""Following faces through video by their keypoints, with the detector only now and then."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from mien.face import Face
from mien.geometry import Box, Floats, Pixels, Size, overlaps, pair_off
from mien.layouts import IBUG_68
from mien.media.photo import Photo
from mien.vision import glimpses
from mien.vision.keypoints import Marks, keypoint_model
from mien.vision.pose import head_pose
from mien.vision.search import Search
from mien.vision.smoothing import smoothed

# At most between searches, with faces and without
_SEARCH_SECONDS, _IDLE_SEARCH_SECONDS = 0.335, 0.11
_SEARCH_SIDE = 250  # px of the short side of the copy that is searched; after a cut, twice that
_KEEP_PRESENCE, _START_PRESENCE = 0.5, 0.75
_RETURN_SECONDS = 0.6  # in which a face that was lost gets its id back
_DOUBT_SECONDS = 1.5  # that a track may last without the detector's support
_SAME_PLACE, _DOUBLE = 0.3, 0.6  # overlaps of boxes
# Mean differences of 8 x 8 glimpses, in grey levels. A cut, and another face across one, each
# differ by this much and by several times what is usual. Without a cut, a face must differ more.
_CUT, _OTHER_FACE_AT_A_CUT, _TIMES_USUAL, _OTHER_FACE = 5, 8, 3, 22


_FIVE_POINTS = IBUG_68.weights_for(
    ["right_eye_center", "left_eye_center", "nose_tip", "mouth_right_corner", "mouth_left_corner"]
)


@dataclass(frozen=True)
class TrackedFrame:
    """One frame, and its faces in order of their `track`."""

    frame: int  # from 0
    time: float  # seconds
    faces: list[Face]
    pixels: Pixels = field(repr=False)


@dataclass(eq=False)
class _Track:
    id: int
    points: Floats
    presence: float
    glimpse: Pixels
    seen: float  # when it was last followed
    detected: float
    unrest: float = 0  # its usual difference from one frame to the next
    drift: Floats = field(default_factory=lambda: np.zeros(2))  # px since the frame before


class Tracker:
    """Give it each frame in turn. A frame's pixels are only read."""

    def __init__(self, search: Search) -> None:
        self._search, self._marker = search, keypoint_model(68)
        self._ids = itertools.count(1)
        self._tracks: list[_Track] = []
        self._lost: list[_Track] = []
        self._scene: Pixels | None = None
        self._time, self._searched, self._unrest = 0.0, -math.inf, 0.0

    def __call__(self, pixels: Pixels, time: float) -> list[Face]:
        """The faces in the frame at this many seconds."""
        photo, scene = Photo(pixels), glimpses.of_frame(pixels)
        change = 0 if self._scene is None else glimpses.difference(scene, self._scene)
        least = max(_CUT * glimpses.light(scene), _TIMES_USUAL * self._unrest)
        is_cut = self._scene is None or change > least
        self._unrest += (change - self._unrest) / 4
        step, self._time, self._scene = max(time - self._time, 0), time, scene

        before = self._tracks
        self._tracks = [each for each in before if self._follow(each, photo, pixels, step, is_cut)]
        self._drop_doubles()
        lost = [*self._lost, *(each for each in before if each not in self._tracks)]
        self._lost = [each for each in lost if time - each.seen <= _RETURN_SECONDS and not is_cut]

        patience = _SEARCH_SECONDS if self._tracks and not self._lost else _IDLE_SEARCH_SECONDS
        if is_cut or len(self._tracks) < len(before) or time + step - self._searched > patience:
            is_fresh = is_cut and not self._tracks
            self._look_around(photo, pixels, _SEARCH_SIDE * (2 if is_fresh else 1))
        return [_face_of(each, photo.size) for each in sorted(self._tracks, key=lambda t: t.id)]

    def _follow(
        self, track: _Track, photo: Photo, pixels: Pixels, step: float, is_cut: bool
    ) -> bool:
        """Moves a track on, and says whether its face is still there."""
        marks = self._marker.follow(photo, track.points + track.drift)
        if marks.presence < _KEEP_PRESENCE or not _is_in_view(marks.points, photo.size):
            return False
        points = smoothed(track.points, marks.points, step)
        glimpse = glimpses.of_face(pixels, points)
        change = glimpses.difference(glimpse, track.glimpse)
        least = max(_OTHER_FACE_AT_A_CUT * glimpses.light(glimpse), _TIMES_USUAL * track.unrest)
        if change > _OTHER_FACE or (is_cut and change > least):
            return False
        track.unrest += (change - track.unrest) / 4
        track.drift = points[30] - track.points[30]
        track.points, track.presence, track.glimpse = points, marks.presence, glimpse
        track.seen = self._time
        return True

    def _look_around(self, photo: Photo, pixels: Pixels, side: int) -> None:
        """Starts a track on each new face, and ends those that the detector keeps denying."""
        self._searched = self._time
        scale = min(side / min(photo.size), 1)
        hints = self._search.glance(photo, scale)
        shared = overlaps([hint.box for hint in hints], _boxes(self._tracks), of_smaller=True)
        for track, support in zip(list(self._tracks), shared.max(axis=0, initial=0), strict=True):
            if support > _DOUBLE:
                track.detected = self._time
            elif self._time - track.detected > _DOUBT_SECONDS:
                track.detected = self._time
                if not self._search.inspect(photo, _face_of(track, photo.size)):
                    self._tracks.remove(track)
        for hint, known in zip(hints, shared.max(axis=1, initial=0), strict=True):
            if known < _DOUBLE and hint.score >= self._search.threshold:
                marks = self._marker.find(photo, hint)
                if marks.presence >= _START_PRESENCE and _is_in_view(marks.points, photo.size):
                    self._start(marks, glimpses.of_face(pixels, marks.points))
        self._drop_doubles()

    def _start(self, marks: Marks, glimpse: Pixels) -> None:
        """A face that looks like one lost there a moment ago is that one."""
        near = overlaps(box_of(marks.points), _boxes(self._lost)) > _SAME_PLACE
        unlike = np.array([[glimpses.difference(glimpse, each.glimpse) for each in self._lost]])
        earlier = pair_off(np.where(near & (unlike <= _OTHER_FACE), unlike, np.inf))
        id_ = self._lost.pop(earlier[0]).id if earlier else next(self._ids)
        self._tracks.append(_Track(id_, *marks, glimpse, self._time, self._time))

    def _drop_doubles(self) -> None:
        """When one face passes behind another, both tracks end up on the front one."""
        if len(self._tracks) > 1:
            self._tracks.sort(key=lambda track: (track.presence < _START_PRESENCE, track.id))
            boxes = _boxes(self._tracks)
            doubled = np.tril(overlaps(boxes, boxes) > _DOUBLE, -1).any(axis=1)
            self._tracks = [self._tracks[index] for index in np.flatnonzero(~doubled)]


def box_of(points: Floats) -> Box:
    """Around 68 points and the forehead, as a detector's box would be."""
    x, y = ([*each[:27], 1.55 * each[27] - 0.55 * each[8], each[30]] for each in points.T.tolist())
    return min(x), min(y), max(x), max(y)


def _boxes(tracks: list[_Track]) -> list[Box]:
    return [box_of(track.points) for track in tracks]


def _face_of(track: _Track, size: Size) -> Face:
    points, (x1, y1, x2, y2) = track.points, box_of(track.points)
    box = max(x1, 0), max(y1, 0), min(x2, size[0] - 1), min(y2, size[1] - 1)
    anchors = np.asarray(_FIVE_POINTS) @ points
    return Face(
        box, track.presence, points, pose=head_pose(points), anchors=anchors, track=track.id
    )


def _is_in_view(points: Floats, size: Size) -> bool:
    """Whether a third of the points are in the frame."""
    return 3 * sum(0 <= x < size[0] and 0 <= y < size[1] for x, y in points.tolist()) > len(points)
