"""Labels from a model, for faces that nobody has labelled by hand."""

import numpy as np

from mien.face import Face
from mien.geometry import Floats, framing
from mien.media.photo import Photo
from mien.vision.framing import Shape
from mien.vision.keypoints import KeypointModel

_LEAST_FACE = 36  # px; in a smaller face, lids and lips cannot be seen
_ZOOMS = (0.94, 1.04)
_MOST_DISAGREEMENT = 0.015  # face sizes by which the views' points may stray from their mean


def careful_points(model: KeypointModel, photo: Photo, face: Face) -> Floats | None:
    """The mean of the points in several views and their mirror images, if the views agree."""
    first, card = model.find(photo, face), model.card
    if face.size < _LEAST_FACE or first.presence < 0.5:
        return None
    if card.framing.face is None:
        return model.in_layout(first.points)
    view = Shape(card.shape).view_of(first.points) if model.reframes else card.framing.around(face)
    mirror = np.array([[-1, 0, card.framing.size[0] - 1], [0, 1, 0], [0, 0, 1]])
    answers = []
    for zoom in _ZOOMS:
        zoomed = framing(card.framing.centre, zoom, 0, card.framing.size) @ view
        answers.append(model.look(photo, zoomed).points)
        if card.layout.mirror:
            answers.append(model.look(photo, mirror @ zoomed).points[list(card.layout.mirror)])
    mean = np.mean(answers, axis=0)
    disagreement = np.linalg.norm(answers - mean, axis=2).mean() / face.size
    return model.in_layout(mean) if disagreement <= _MOST_DISAGREEMENT else None
