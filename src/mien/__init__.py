"""Find faces, name them and sort photos by person, on your own machine."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# Both libraries report usage to their makers unless told otherwise before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
for _name in ("MIEN_CACHE", "MIEN_MODELS"):  # A worker may start after a change of folder.
    if os.environ.get(_name):
        os.environ[_name] = os.path.abspath(os.environ[_name])  # noqa: PTH100

if TYPE_CHECKING:
    from mien.datasets.evaluation import evaluate
    from mien.datasets.predictions import predict
    from mien.datasets.reading import read_dataset
    from mien.edge.compiling import compile as compile
    from mien.effects.alertness import Watcher
    from mien.effects.morphing import morph
    from mien.errors import MienError
    from mien.face import Face
    from mien.people.calibration import calibrate
    from mien.people.cluster import Cluster
    from mien.people.filtering import filter_photo, filter_video
    from mien.people.library import Library
    from mien.people.live import track
    from mien.people.matching import Profile
    from mien.people.whispers import whispers
    from mien.training.run import train as train
    from mien.vision.descriptors import cosine_distances
    from mien.vision.keypoints import KeypointModel
    from mien.vision.pipeline import describe, detect

# Left out, so that `import *` works without torch and hides no builtin: `train` and `compile`.
__all__ = [
    "Cluster",
    "Face",
    "KeypointModel",
    "Library",
    "MienError",
    "Profile",
    "Watcher",
    "calibrate",
    "cosine_distances",
    "describe",
    "detect",
    "evaluate",
    "filter_photo",
    "filter_video",
    "morph",
    "predict",
    "read_dataset",
    "track",
    "whispers",
]

# Imported on first use, so that `mien --help` does not wait for numpy and ONNX Runtime.
_HOMES = {
    "Cluster": "people.cluster",
    "Face": "face",
    "KeypointModel": "vision.keypoints",
    "Library": "people.library",
    "MienError": "errors",
    "Profile": "people.matching",
    "Watcher": "effects.alertness",
    "calibrate": "people.calibration",
    "compile": "edge.compiling",
    "cosine_distances": "vision.descriptors",
    "describe": "vision.pipeline",
    "detect": "vision.pipeline",
    "evaluate": "datasets.evaluation",
    "filter_photo": "people.filtering",
    "filter_video": "people.filtering",
    "morph": "effects.morphing",
    "predict": "datasets.predictions",
    "read_dataset": "datasets.reading",
    "track": "people.live",
    "train": "training.run",
    "whispers": "people.whispers",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'mien' has no attribute {name!r}")
    return getattr(import_module(f"mien.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
