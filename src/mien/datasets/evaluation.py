"""Scoring a keypoint model on labelled faces, beside always answering with the mean shape."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mien.datasets.labelled import Dataset
from mien.datasets.placing import detections, for_each_face, view_from_labels
from mien.datasets.reading import DataLike, as_dataset
from mien.errors import DataError
from mien.geometry import Affine, Floats, inverse, transform
from mien.media.parallel import Progress
from mien.media.photo import Photo
from mien.models.weights import choose_pack
from mien.vision.keypoints import KeypointModel, ModelLike, keypoint_model
from mien.vision.pipeline import search_for

FAILURE_NME = 8.0  # %, as in most papers on 300-W


@dataclass(frozen=True, eq=False)
class Scores:
    """How far points (N, K, 2) lie from their labels. A missing label counts for nothing."""

    points: Floats = field(repr=False)
    truth: Floats = field(repr=False)
    units: Floats = field(repr=False)  # (N,) px that NME divides by

    @cached_property
    def errors(self) -> Floats:
        """Each point's distance (N, K), in % of its face's unit."""
        distances: Floats = np.linalg.norm(self.points - self.truth, axis=2)
        return 100 * distances / self.units[:, None]

    @cached_property
    def by_face(self) -> Floats:
        means: Floats = np.nanmean(self.errors, axis=1)
        return means

    @property
    def by_point(self) -> Floats:
        counts = np.isfinite(self.errors).sum(axis=0)
        return np.where(counts, np.nansum(self.errors, axis=0) / np.maximum(counts, 1), np.nan)

    @property
    def nme(self) -> float:
        """The normalised mean error, in %."""
        return float(self.by_face.mean())

    @property
    def rmse(self) -> float:
        """The root mean square error of a coordinate, in px, as Kaggle scores it."""
        return float(np.sqrt(np.nanmean((self.points - self.truth) ** 2)))

    @property
    def failure_rate(self) -> float:
        """The share of faces, in %, whose NME is above 8."""
        return float(100 * np.mean(self.by_face > FAILURE_NME))


@dataclass(frozen=True)
class Evaluation:
    faces: Dataset
    model: Scores
    mean_shape: Scores
    unit: str  # what NME is a share of
    missed: int  # faces that the detector did not find, which were framed by their labels
    views: list[Affine] = field(repr=False)  # from each photo to the model's input


def evaluate(
    model: ModelLike, data: DataLike, *, models: str | None = None, progress: Progress | None = None
) -> Evaluation:
    """Scores a model as it would be used: on the detector's faces, or on whole pictures.

    Where the data sets faces aside for testing, only those are scored.
    """
    marker, dataset = keypoint_model(model), as_dataset(data)
    faces = dataset.test_part() or dataset.training_part()
    to_shared, columns = _shared_points(marker, faces)
    faces = faces.only(each for each in faces.examples if each.known[columns].any())
    if not faces:
        raise DataError(f"{dataset.name}: none of the model's points is labelled there")
    framing, same_layout = marker.card.framing, faces.layout.names == marker.card.layout.names
    search = None if framing.whole_picture else search_for(choose_pack(models))

    def work(photo: Photo, indices: list[int]) -> list[tuple[Affine, Floats, bool]]:
        examples, results = [faces.examples[index] for index in indices], []
        found = detections(photo, examples, search) if search else [None] * len(examples)
        for example, face in zip(examples, found, strict=True):
            if face:
                view = framing.around(face)
            elif framing.whole_picture or faces.cropped:
                view = framing.of_picture(photo.size)
            else:
                view = view_from_labels(
                    example, framing, marker.card.shape if same_layout else None
                )
            results.append((view, marker.settle(photo, view).points, bool(search and not face)))
        return results

    results = dict(for_each_face(faces, work, progress))
    views, points, missed = zip(*(results[index] for index in range(len(faces))), strict=True)
    shapes = [transform(inverse(view), marker.card.shape) for view in views]
    truth, (unit, units) = faces.points[:, columns], _units(faces)
    ours, usual = (
        Scores(to_shared @ marker.in_layout(np.array(each)), truth, units)
        for each in (points, shapes)
    )
    return Evaluation(faces.keeping(columns), ours, usual, unit, sum(missed), list(views))


def _shared_points(marker: KeypointModel, faces: Dataset) -> tuple[Floats, list[int]]:
    """The matrix that takes a model's points to the data's, and which of the data's those are."""
    own, names = marker.layout, faces.layout.names
    if own.weights_for(names) is None and faces.layout.weights_for(own.names) is not None:
        names = tuple(name for name in own.names if name in names)
    if (weights := own.weights_for(names)) is None:
        raise DataError(
            f"{faces.name}: its {len(faces.layout)} points are not the model's {len(own)}; "
            "score a model on faces that are labelled as its training faces were"
        )
    return weights, [faces.layout.names.index(name) for name in names]


def _units(faces: Dataset) -> tuple[str, Floats]:
    """What NME divides by. A face that lacks it takes the mean of the others'."""
    points = faces.points
    candidates = []
    if corners := faces.layout.eye_corners:
        spans = np.linalg.norm(points[:, corners[0]] - points[:, corners[1]], axis=1)
        candidates.append(("the span of the outer eye corners", spans))
    diagonals = np.linalg.norm(np.nanmax(points, axis=1) - np.nanmin(points, axis=1), axis=1)
    candidates.append(("the diagonal of the labels' bounds", diagonals))
    for name, units in candidates:
        if (known := units > 0).any():
            return name, np.where(known, units, units[known].mean())
    return "the picture's diagonal", np.array([np.hypot(*e.photo().size) for e in faces.examples])
