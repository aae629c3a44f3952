"""The YuNet detector."""

from functools import lru_cache

import cv2
import numpy as np

from mien.face import Face
from mien.geometry import Floats, Pixels, overlaps, suppress
from mien.models.catalogue import DetectorModel
from mien.models.runtime import Network
from mien.vision.detector import FACE_IN_WINDOW, WINDOW

_STRIDES = (8, 16, 32)
_SAME_FACE_OVERLAP = 0.3  # as in OpenCV


class YuNet:
    largest_face = 200.0  # px; it was trained up to 300, and its boxes worsen before that
    smallest_face = 20.0
    hint_score = 0.3
    faint_score = 0.5
    upright_score = 0.91

    def __init__(self, model: DetectorModel) -> None:
        self._network = Network(model.weights[0])

    def detect(self, pixels: Pixels, threshold: float) -> list[Face]:
        boxes, scores, points = self._anchors_above(pixels, threshold)
        return [
            Face(tuple(boxes[i].tolist()), float(scores[i]), points[i])
            for i in suppress(boxes, scores, _SAME_FACE_OVERLAP)
        ]

    def inspect(self, window: Pixels) -> Face | None:
        boxes, scores, points = self._anchors_above(window, self.hint_score)
        near, far = (WINDOW - FACE_IN_WINDOW) / 2, (WINDOW + FACE_IN_WINDOW) / 2
        central = overlaps([near, near, far, far], boxes)[0] > _SAME_FACE_OVERLAP
        if not central.any():
            return None
        # Several anchors see each face, and their mean is steadier than the best one alone.
        best = np.argmax(scores * central)
        weights = (overlaps(boxes[best], boxes)[0] > 0.6) * scores**4
        weights /= weights.sum()
        box, keypoints = weights @ boxes, (weights @ points.reshape(-1, 10)).reshape(5, 2)
        return Face(tuple(box.tolist()), float(scores[best]), keypoints)

    def _anchors_above(self, pixels: Pixels, threshold: float) -> tuple[Floats, Floats, Floats]:
        """Boxes (N, 4), scores (N,) and points (N, 5, 2) of the anchors that reach a score."""
        below, right = (-side % _STRIDES[-1] for side in pixels.shape[:2])
        padded = cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_CONSTANT)
        output = self._network(padded[None])[0][0]
        # The score is the geometric mean of two sigmoids.
        odds_against = np.exp(-np.maximum(output[:, :2].T, -30))
        squared_scores = 1 / ((1 + odds_against[0]) * (1 + odds_against[1]))
        kept = np.flatnonzero(squared_scores >= threshold**2)
        output, anchors = output[kept], _anchors(*padded.shape[:2])[kept]
        origins, strides = anchors[:, :2], anchors[:, 2:]
        centres, halves = origins + output[:, 2:4] * strides, np.exp(output[:, 4:6]) * strides / 2
        points = origins[:, None] + output[:, 6:].reshape(-1, 5, 2) * strides[:, None]
        return np.hstack([centres - halves, centres + halves]), squared_scores[kept] ** 0.5, points


@lru_cache(maxsize=32)
def _anchors(height: int, width: int) -> Floats:
    """x, y and stride (N, 3) of each row of the network's output."""
    levels = []
    for stride in _STRIDES:
        y, x = np.mgrid[:height:stride, :width:stride].reshape(2, -1)
        levels.append(np.column_stack([x, y, np.full_like(x, stride)]))
    return np.vstack(levels).astype(np.float32)
