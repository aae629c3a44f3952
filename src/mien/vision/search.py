"""Finding every face in a photo, whatever its size and whichever way up, at little cost.

A pass over a reduced copy gives hints. Each hint is then inspected in a small window, upright
and at the size that the detector knows best, which gives its final score, box and points.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from mien.errors import PhotoError
from mien.face import Face
from mien.geometry import Affine, Floats, Pixels, framing, inverse, overlaps, shifting, suppress
from mien.layouts import FIVE_POINTS
from mien.media.photo import Photo
from mien.vision.detector import FACE_IN_WINDOW, WINDOW, Detector

MAX_FACES = 3000  # in a photo; the largest crowd in WIDER FACE has about 2,000
# The first pass shrinks the short side to this range of px: a JPEG decoder's own scale often fits.
_LEAST_SIDE, _MOST_SIDE = 600, 800
_FINEST_SIDE = 2400  # px of the short side at which the search for smaller faces ends
_TURNED_SIDE = 256  # px of the short side of the copy on which other ways up are tried
_TILE, _TILE_OVERLAP = 1280, 256  # px; tiles bound memory, and a face fits whole in one of them
_SAME_FACE_OVERLAP = 0.5
_TURN_MARGIN = 1.15  # how many times less doubtful a face must be for another way up to win
_TWINS = np.array(FIVE_POINTS.mirror)
_MIRROR = np.array([[-1, 0, WINDOW - 1], [0, 1, 0], [0, 0, 1]])


@dataclass(frozen=True)
class Search:
    detector: Detector
    threshold: float
    sure_score: float
    cautious: bool = False  # keeps a hint that a closer look does not bear out

    def __call__(self, photo: Photo) -> list[Face]:
        """The photo's faces, largest first, with boxes that stay inside it."""
        faces = self._at_every_scale(photo, 0)
        ways_up = self._ways_up(faces) or self._ways_up(self._on_turned_copies(photo, faces))
        if ways_up and (turns := ways_up.most_common(1)[0][0]):
            faces = _distinct(faces + self._at_every_scale(photo, turns))
        self._refuse_too_many(photo, faces)
        limits = np.tile(photo.size, 2) - 1
        faces = [replace(f, box=tuple(np.clip(f.box, 0, limits).tolist())) for f in faces]
        return sorted((face for face in faces if face.size > 0), key=lambda face: -face.size)

    def glance(self, photo: Photo, scale: float) -> list[Face]:
        """The hints of one upright pass, which nothing has checked."""
        return _distinct(self._hints(photo, scale, 0))

    def inspect(self, photo: Photo, hint: Face) -> Face | None:
        """A closer look at a hint, which may turn out to lie sideways or upside down."""
        face = self._look(photo, hint, hint.roll)
        if face is None or face.score >= self.detector.upright_score:
            return face
        if face.size < self.detector.smallest_face:  # too blurred to tell up from down
            return face
        # A detector also answers, a little less surely, to a face that is the wrong way up.
        for turns in (2, 1, 3):
            to_beat = max(1 - (1 - face.score) / _TURN_MARGIN, self.sure_score)
            turned = self._look(photo, hint, hint.roll + turns * math.pi / 2, to_beat)
            if turned is not None and turned.score > to_beat:
                face = turned
        return face

    def _look(self, photo: Photo, hint: Face, roll: float, to_beat: float = 0) -> Face | None:
        """The mean of what a window and its mirror image show: their errors partly cancel."""
        to_window = framing(hint.centre, FACE_IN_WINDOW / hint.size, roll, (WINDOW, WINDOW))
        # Foliage and gravel give many faint hints, which are not worth a finer decode.
        detail = photo.decoded_scale if hint.score < self.detector.faint_score else math.inf
        window = photo.warp(to_window, (WINDOW, WINDOW), detail)
        face = self.detector.inspect(window)
        if face is None or face.score < to_beat:
            return None
        if (twin := self.detector.inspect(cv2.flip(window, 1))) is None:
            return None
        twin = twin.moved(_MIRROR)
        mean = Face(
            tuple((np.add(face.box, twin.box) / 2).tolist()),
            (face.score + twin.score) / 2,
            (face.keypoints + twin.keypoints[_TWINS]) / 2,
        )
        return mean.moved(inverse(to_window))

    def _at_every_scale(self, photo: Photo, turns: int) -> list[Face]:
        scale = _first_scale(photo)
        faces = self._verified(photo, self._hints(photo, scale, turns))
        # Where some faces are barely large enough to be seen, smaller ones may stand behind them.
        # Each finer pass costs four times the last, so only the first is made on a mere suspicion.
        finest = min(photo.finest_scale, _FINEST_SIDE / min(photo.size))
        small = 1.5 * self.detector.smallest_face
        while scale < 0.75 * finest and any(face.size * scale < small for face in faces):
            scale, small = min(2 * scale, photo.finest_scale), self.detector.smallest_face
            hints = list(self._one_pass(photo, scale, turns))
            sure = np.array([face.box for face in faces if face.score >= self.sure_score])
            fresh = [hint for hint in hints if not _is_among(hint, sure)]
            faces = _distinct(faces + self._verified(photo, fresh))
        return faces

    def _on_turned_copies(self, photo: Photo, upright: list[Face]) -> list[Face]:
        """The few most likely faces when a small copy is turned each of the other three ways."""
        scale = min(_TURNED_SIDE / min(photo.size), 1)
        hints = [hint for turns in (1, 2, 3) for hint in self._hints(photo, scale, turns)]
        likely = [hint for hint in _distinct(hints) if hint.score >= self.threshold][:3]
        if upright:
            return self._verified(photo, likely)
        # With no rival the right way up, either witness is enough.
        looks = ((hint, self.inspect(photo, hint)) for hint in likely)
        return [replace(face, score=max(face.score, hint.score)) for hint, face in looks if face]

    def _ways_up(self, faces: list[Face]) -> Counter[int]:
        """How many sure faces each number of clockwise quarter turns would bring upright."""
        sure = (face for face in faces if face.score >= self.sure_score)
        return Counter(round(-face.roll / (math.pi / 2)) % 4 for face in sure)

    def _hints(self, photo: Photo, scale: float, turns: int) -> list[Face]:
        """What a pass at this scale finds, and passes at smaller ones for close-ups."""
        hints = list(self._one_pass(photo, scale, turns))
        while min(photo.size) * scale > 1.3 * self.detector.largest_face:
            scale /= 4
            hints += self._one_pass(photo, scale, turns)
        return hints

    def _one_pass(self, photo: Photo, scale: float, turns: int) -> Iterator[Face]:
        pixels = photo.resized(scale)
        turned, to_pixels = _turned(pixels, turns)
        to_photo = photo.from_pixels(pixels) @ to_pixels
        for y in _tile_starts(turned.shape[0]):
            for x in _tile_starts(turned.shape[1]):
                tile = turned[y : y + _TILE, x : x + _TILE]
                for hint in self.detector.detect(tile, self.detector.hint_score):
                    if hint.size > 1:
                        yield hint.moved(to_photo @ shifting(x, y))

    def _verified(self, photo: Photo, hints: list[Face]) -> list[Face]:
        faces, hints = [], _distinct(hints, nested_too=False)
        self._refuse_too_many(photo, [hint for hint in hints if hint.score >= self.threshold])
        for hint in hints:
            face = self.inspect(photo, hint)
            if face and face.score < self.sure_score:
                # In doubt, the first pass is a second witness. It cannot make the face a sure one.
                score = min((face.score + hint.score) / 2, math.nextafter(self.sure_score, 0))
                face = replace(face, score=score)
            if face and face.score >= self.threshold:
                faces.append(face)
            elif self.cautious:
                faces.append(replace(hint, score=self.threshold))
        return _distinct(faces)

    def _refuse_too_many(self, photo: Photo, faces: list[Face]) -> None:
        if len(faces) > MAX_FACES and not self.cautious:  # Blur covers however many there are.
            raise PhotoError(photo.name, f"it has more than {MAX_FACES:,} faces; cut it into parts")


def _first_scale(photo: Photo) -> float:
    side = min(photo.size)
    scale = min(0.5 ** max(math.floor(math.log2(side / _LEAST_SIDE)), 0), photo.finest_scale)
    return float(min(scale, _MOST_SIDE / side))


def _turned(pixels: Pixels, turns: int) -> tuple[Pixels, Affine]:
    """A picture after clockwise quarter turns, and the map back to it."""
    turned = cv2.rotate(pixels, turns - 1) if turns else pixels
    centre = (np.array(turned.shape[1::-1]) - 1) / 2
    return turned, framing(centre, 1, turns * math.pi / 2, (pixels.shape[1], pixels.shape[0]))


def _tile_starts(length: int) -> range:
    return range(0, max(length - _TILE_OVERLAP, 1), _TILE - _TILE_OVERLAP)


def _is_among(face: Face, boxes: Floats) -> bool:
    return bool((overlaps(face.box, boxes, of_smaller=True) >= _SAME_FACE_OVERLAP).any())


def _distinct(faces: list[Face], nested_too: bool = True) -> list[Face]:
    """The best of each set of faces that cover the same place, best first."""
    boxes, scores = np.array([f.box for f in faces]), np.array([f.score for f in faces])
    return [faces[i] for i in suppress(boxes, scores, _SAME_FACE_OVERLAP, of_smaller=nested_too)]
