"""The MTCNN detector: one network proposes boxes at every scale, and two more sift them."""

import math

import cv2
import numpy as np

from mien.face import Face
from mien.geometry import Floats, Pixels, suppress
from mien.models.catalogue import DetectorModel
from mien.models.runtime import Network
from mien.vision.detector import FACE_IN_WINDOW, WINDOW

_SMALLEST_FACE = 20  # px; these four are the values in common use
_SCALE_STEP = 0.709
_PROPOSAL_SCORE, _SIFTING_SCORE = 0.6, 0.7
_CELL = 12  # px that one output of the first network sees
_BATCH = 64  # crops a run, which bounds memory in a crowd


class Mtcnn:
    largest_face = math.inf
    smallest_face = 24.0
    hint_score = 0.7
    faint_score = 0.8
    upright_score = 0.9995

    def __init__(self, model: DetectorModel) -> None:
        self._propose, self._sift, self._mark = (Network(weights) for weights in model.weights)

    def detect(self, pixels: Pixels, threshold: float) -> list[Face]:
        squares = self._proposals(pixels)
        if len(squares):
            offsets, classes = _run_on_crops(self._sift, pixels, squares, 24)
            kept = np.flatnonzero(classes[:, 1] > _SIFTING_SCORE)
            kept = kept[suppress(squares[kept], classes[kept, 1], 0.7)]
            squares = _squared(_adjusted(squares[kept], offsets[kept]))
        faces = [face for face in self._marked(pixels, squares) if face.score >= threshold]
        boxes, scores = np.array([f.box for f in faces]), np.array([f.score for f in faces])
        return [faces[i] for i in suppress(boxes, scores, 0.7, of_smaller=True)]

    def inspect(self, window: Pixels) -> Face | None:
        half = 0.58 * FACE_IN_WINDOW  # A face's height, which is what the network expects.
        square = WINDOW / 2 + half * np.array([[-1, -1, 1, 1]])
        face = self._marked(window, square)[0]
        return face if face.score >= self.hint_score else None

    def _proposals(self, pixels: Pixels) -> Floats:
        """Squares (N, 4) that may hold a face."""
        height, width = pixels.shape[:2]
        found: list[Floats] = [np.empty((0, 9))]
        scale, level = _CELL / _SMALLEST_FACE, pixels
        while min(height, width) * scale >= _CELL:
            size = (math.ceil(width * scale), math.ceil(height * scale))
            level = cv2.resize(level, size, interpolation=cv2.INTER_LINEAR)
            offsets, classes = (output[0] for output in self._propose(level[None]))
            y, x = np.nonzero(classes[1] >= _PROPOSAL_SCORE)
            cells = np.column_stack([2 * x, 2 * y, 2 * x + _CELL, 2 * y + _CELL]) / scale
            rows = np.column_stack([cells, classes[1, y, x], offsets[:, y, x].T])
            found.append(_thinned(rows, 0.5))
            scale *= _SCALE_STEP
        rows = _thinned(np.vstack(found), 0.7)
        return _squared(_adjusted(rows[:, :4], rows[:, 5:]))

    def _marked(self, pixels: Pixels, squares: Floats) -> list[Face]:
        """The last network's box, score and points for each square."""
        if not len(squares):
            return []
        offsets, marks, classes = _run_on_crops(self._mark, pixels, squares, 48)
        corners, sides = squares[:, None, :2], squares[:, None, 2:] - squares[:, None, :2]
        # Squares count from the first pixel's corner, and faces from its centre.
        points = corners + marks.reshape(-1, 2, 5).transpose(0, 2, 1) * sides - 0.5
        boxes = _adjusted(squares, offsets) - 0.5
        return [
            Face(tuple(box.tolist()), float(score), keypoints)
            for box, score, keypoints in zip(boxes, classes[:, 1], points, strict=True)
        ]


def _thinned(rows: Floats, overlap: float) -> Floats:
    """Rows of box and score without overlaps. There are thousands, so OpenCV does the loop."""
    xywh = np.column_stack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
    kept = cv2.dnn.NMSBoxes(xywh.tolist(), rows[:, 4].tolist(), 0, overlap)
    return rows[np.array(kept, dtype=np.intp)]


def _adjusted(boxes: Floats, offsets: Floats) -> Floats:
    return boxes + offsets * np.tile(boxes[:, 2:] - boxes[:, :2], 2)


def _squared(boxes: Floats) -> Floats:
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    halves = np.maximum((boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True) / 2, 1)
    return np.round(np.hstack([centres - halves, centres + halves]))


def _run_on_crops(network: Network, pixels: Pixels, squares: Floats, side: int) -> list[Floats]:
    batches = [
        network(np.stack([_crop(pixels, square, side) for square in squares[at : at + _BATCH]]))
        for at in range(0, len(squares), _BATCH)
    ]
    return [np.concatenate(outputs) for outputs in zip(*batches, strict=True)]


def _crop(pixels: Pixels, square: Floats, side: int) -> Pixels:
    """A square, black beyond the picture's edge, sampled at twice `side` and then averaged."""
    x1, y1, x2, y2 = square
    x_step, y_step = (x2 - x1) / (2 * side), (y2 - y1) / (2 * side)
    to_source = np.array([[x_step, 0, x1 + x_step / 2 - 0.5], [0, y_step, y1 + y_step / 2 - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    double = cv2.warpAffine(pixels, to_source, (2 * side, 2 * side), flags=flags)
    return cv2.resize(double, (side, side), interpolation=cv2.INTER_AREA)
