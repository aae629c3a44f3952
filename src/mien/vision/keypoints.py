"""Marking a face's points with a model that `mien train` made, such as the shipped one."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from onnxruntime import InferenceSession

from mien.errors import MienError, ModelError
from mien.face import Face
from mien.geometry import Affine, Floats, inverse, transform
from mien.layouts import IBUG_68, KAGGLE_15, Layout
from mien.media.folders import PathLike, stamp_of
from mien.media.photo import ImageLike, Photo, as_photo
from mien.media.writing import atomically
from mien.models.runtime import open_session
from mien.models.weights import cache_folder
from mien.vision.card import METADATA_KEY, Card
from mien.vision.framing import Shape
from mien.vision.pose import head_pose

ModelLike: TypeAlias = "int | PathLike | KeypointModel"

SHIPPED = Path(__file__).with_name("keypoints68.onnx")
RANGES = SHIPPED.with_suffix(".json")  # of its inner values; tools/measure_ranges.py writes it
_MOST_LOOKS = 4
# Input sides by which a better view must move the face's rim to be worth a look. At this, one
# detection in twenty gets a second look, and loose or tight boxes cost no accuracy.
_WELL_FRAMED = 0.08


class Marks(NamedTuple):
    points: Floats  # (K, 2), in pixels of the photo
    presence: float  # the probability that a face is there; 1 if the model cannot tell


class KeypointModel:
    """A keypoint model, which any number of threads may use at once. By default, the shipped one.

    A `layout` makes it give those points, which must follow from the model's own.
    """

    def __init__(self, path: PathLike | None = None, layout: Layout | None = None) -> None:
        self._session = _shipped_on_integers() if path is None else _opened(path)
        metadata = self._session.get_modelmeta().custom_metadata_map
        if METADATA_KEY not in metadata:
            raise ModelError(f"{path}: it does not name its points; use one from `mien train`")
        try:
            self.card = Card.from_json(metadata[METADATA_KEY])
        except ValueError as error:
            raise ModelError(f"{path}: {error}") from None
        if path is not None and not self._fits_its_card():
            raise ModelError(f"{path}: it is not the network that it says it is; export it again")
        self.layout = layout or self.card.layout
        if (weights := self.card.layout.weights_for(self.layout.names)) is None:
            raise ModelError(f"{path}: its points do not give those that were asked for")
        self._to_layout, self._shape = weights, Shape(self.card.shape)

    def __call__(self, image: ImageLike, face: Face) -> Face:
        """A detected face with this model's points and, if it marks the 68, with its pose."""
        points = self.find(image, face).points
        pose = head_pose(points) if self.card.layout == IBUG_68 else None
        return replace(face, keypoints=self.in_layout(points), anchors=face.five_points, pose=pose)

    def subjects(self, photo: Photo, search: Callable[[Photo], list[Face]]) -> list[Face]:
        """What to mark: the faces or, if it learnt on pictures without any, the whole photo."""
        if self.card.framing.face is None:
            return [Face.upright((0, 0, photo.size[0] - 1, photo.size[1] - 1))]
        return search(photo)

    def in_layout(self, points: Floats) -> Floats:
        """The points that were asked for, from the model's own."""
        return points if self.layout == self.card.layout else self._to_layout @ points

    def find(self, image: ImageLike, face: Face) -> Marks:
        """The model's own points for a face whose box may be loose, tight or tilted."""
        photo, framing = as_photo(image), self.card.framing
        if framing.face is None:  # Its training pictures showed nothing that a detector knows.
            return self.look(photo, framing.of_picture(photo.size))
        return self.settle(photo, framing.around(face))

    def follow(self, image: ImageLike, points: Floats) -> Marks:
        """The model's own points for the face that had these a moment ago."""
        # Once the face is gone, looking around would sooner or later find one in the wallpaper.
        return self.settle(as_photo(image), self._shape.view_of(points), give_up_below=0.5)

    def settle(self, photo: Photo, view: Affine, give_up_below: float = 0) -> Marks:
        """Looks, and looks again for as long as the points show that the view was a poor one."""
        for looks in range(1, _MOST_LOOKS + 1):
            points, presence = self._look(photo, view)
            if looks == _MOST_LOOKS or not self.reframes or presence < give_up_below:
                break
            if self._shape.misfit(points) < _WELL_FRAMED * min(self.card.framing.size):
                break
            view = self._shape.view_of(points) @ view
        return Marks(transform(inverse(view), points), presence)

    def look(self, photo: Photo, view: Affine) -> Marks:
        """One run of the network on what a map brings into its input."""
        points, presence = self._look(photo, view)
        return Marks(transform(inverse(view), points), presence)

    def _fits_its_card(self) -> bool:
        framing = self.card.framing
        try:
            points, _ = self._look(Photo(np.zeros((1, 1), np.uint8)), framing.of_picture((1, 1)))
        except Exception:  # ONNX Runtime's types vary by cause, and share no base.
            return False
        return points.shape == self.card.shape.shape

    def _look(self, photo: Photo, view: Affine) -> tuple[Floats, float]:
        planes = self.card.framing.prepared(photo.warp(view, self.card.framing.size))
        picture = np.ascontiguousarray(planes[None], dtype=np.float32)
        points, *presence = self._session.run(None, {"picture": picture})
        return points[0].astype(float), presence[0].item() if presence else 1.0

    @cached_property
    def reframes(self) -> bool:
        """Whether its points span enough of a face to tell how that face lies."""
        framing, shape = self.card.framing, self.card.shape
        spread = np.ptp(shape, axis=0).min() / min(framing.size)
        return not framing.whole_picture and len(shape) >= 5 and spread > 0.3


def keypoint_model(choice: ModelLike) -> KeypointModel:
    """The model for 68, for 15 or in a file. It is loaded once, until its file changes."""
    if isinstance(choice, KeypointModel):
        return choice
    if layout := {"68": IBUG_68, "15": KAGGLE_15}.get(str(choice)):
        return _loaded(None, layout, "")
    if not isinstance(choice, str | os.PathLike):
        raise MienError(f"there is no model for {choice!r} keypoints; choose 15, 68 or a file")
    path = Path(choice, "model.onnx") if Path(choice).is_dir() else Path(choice)
    if not path.is_file():
        raise ModelError(f"{path}: there is no such model; `mien train` makes one")
    return _loaded(path, None, f"{path.resolve()} {stamp_of(path.stat())}")


@lru_cache(maxsize=4)
def _loaded(path: Path | None, layout: Layout | None, version: str) -> KeypointModel:
    return KeypointModel(path, layout)


def _opened(path: PathLike) -> InferenceSession:
    network = Path(path).read_bytes()
    try:
        return open_session(network)
    except Exception:  # ONNX Runtime's types vary by cause, and share no base.
        raise ModelError(f"{path}: it is no ONNX model, or a damaged one") from None


def _shipped_on_integers() -> InferenceSession:
    """Made once and cached. The file keeps its floats, for fine-tuning and for compiling."""
    network, ranges = SHIPPED.read_bytes(), RANGES.read_bytes()
    path = (
        cache_folder() / f"{SHIPPED.stem}-{hashlib.sha256(network + ranges).hexdigest()[:12]}.onnx"
    )
    with suppress(OSError, ModelError):  # It is missing or damaged.
        return _opened(path)

    from mien.models.integers import with_integers

    network = with_integers(network, json.loads(ranges))
    with suppress(OSError), atomically(path) as draft:
        draft.write_bytes(network)
    return open_session(network)
