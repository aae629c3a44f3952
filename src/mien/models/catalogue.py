"""Every model that mien runs, and the packs that pair a detector with a descriptor."""

import os
import re
import shlex
from dataclasses import dataclass

from mien.errors import MienError


class UnknownPack(MienError):
    """Words that name no pack."""


@dataclass(frozen=True)
class Weights:
    """A published file. It comes from a Hugging Face repository or an installed package.

    With neither, it is mien's copy of a user's own model.
    """

    file: str
    sha256: str  # or its start; if empty, a download is held to the one that the hub reports
    importer: str = ""  # its function in `importers`, which is loaded only to convert
    repository: str | None = None
    package: str | None = None
    folder_in_package: str = ""
    name_on_hub: str | None = None  # where that is not `file`
    revision: str | None = None
    restriction: str = ""  # on its use, which is said when it is chosen or downloaded


@dataclass(frozen=True)
class Preparation:
    """What a network that runs as it was published takes, in place of RGB 0-255."""

    scaling: str = "-1..1"  # one of `SCALINGS`
    bgr: bool = False


# What is taken from red, green and blue, and what they are then divided by
SCALINGS: dict[str, tuple[float | tuple[float, ...], ...]] = {
    "-1..1": (127.5, 127.5),
    "0..1": (0, 255),
    "0..255": (0, 1),
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
}


@dataclass(frozen=True)
class DetectorModel:
    name: str
    licence: str
    weights: tuple[Weights, ...]
    threshold: float  # the least score of a face
    sure_score: float  # a face below it is doubtful: it may join a group but not start one


@dataclass(frozen=True)
class DescriptorModel:
    name: str
    licence: str
    weights: Weights
    length: int
    side: int  # px of the square crop
    template: tuple[tuple[float, float], ...]  # where the five points belong in the crop
    cutoff: float  # the cosine distance below which two faces match; 0 until one is calibrated
    grouping_share: float  # of the cutoff: a false edge can merge many faces, a false match one
    stretch: float = 1  # how many times wider than in life a face is in the crop
    preparation: Preparation | None = None  # None where an importer builds it into the network


@dataclass(frozen=True)
class Pack:
    name: str
    detector: DetectorModel
    descriptor: DescriptorModel

    @property
    def weights(self) -> tuple[Weights, ...]:
        return (*self.detector.weights, self.descriptor.weights)

    @property
    def is_own(self) -> bool:
        """Whether its descriptor is a user's own model."""
        return self.name not in PACKS

    def cutoff(self, calibrated: float | None, library: object | None) -> float:
        """A library's cutoff for this pack, or else the default. A user's own model has none."""
        if cutoff := calibrated or self.descriptor.cutoff:
            return float(cutoff)
        there = f" --library {shlex.quote(str(library))}" if library else ""
        raise MienError(
            "a model of your own has no cutoff until it is calibrated; with a subfolder of photos "
            f"for each person, run `mien calibrate FOLDER --models {self.name} --save{there}`"
        )


# docs/models.md says where each threshold and cutoff comes from.
YUNET = DetectorModel(
    name="YuNet",
    licence="MIT",
    weights=(
        Weights(
            "face_detection_yunet_2023mar_int8bq.onnx",
            "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
            importer="import_yunet",
            repository="opencv/face_detection_yunet",
        ),
    ),
    threshold=0.58,
    sure_score=0.85,
)

IMAGENET_RESNETS = {  # by depth; training starts from them
    depth: Weights(
        f"resnet{depth}.a1_in1k.safetensors",
        sha256,
        repository=f"timm/resnet{depth}.a1_in1k",
        name_on_hub="model.safetensors",
    )
    for depth, sha256 in (
        (18, "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"),
        (50, "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"),
    )
}

SFACE = DescriptorModel(
    name="SFace",
    licence="Apache-2.0",
    weights=Weights(
        "face_recognition_sface_2021dec_int8bq.onnx",
        "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
        importer="import_sface",
        repository="opencv/face_recognition_sface",
    ),
    length=128,
    side=112,
    template=(  # ArcFace's, which SFace was trained on
        (38.2946, 51.6963),
        (73.5318, 51.5014),
        (56.0252, 71.7366),
        (41.5493, 92.3655),
        (70.7299, 92.2041),
    ),
    cutoff=0.51,
    grouping_share=0.96,
)

MTCNN = DetectorModel(
    name="MTCNN",
    licence="MIT",
    weights=tuple(
        Weights(file, sha256, "import_mtcnn", None, "mtcnn", "mtcnn/assets/weights")
        for file, sha256 in (
            ("pnet.lz4", "ea6b0c3e685ebee3165326ad6484acc95f2ef78f1c94fbf40a55704fa989f7b5"),
            ("rnet.lz4", "cb00e6460f3c98b0bfafaba3c0a0ded4bdf6e62cee7174d969e8670d7e757fee"),
            ("onet.lz4", "94f6ea2f4cf985275ee958cdd762d17b6009348a4fb9d8c6be39ba73ffd22ca3"),
        )
    ),
    threshold=0.92,
    sure_score=0.98,
)

DLIB_RESNET = DescriptorModel(
    name="dlib ResNet",
    licence="public domain",
    weights=Weights(
        "dlib_face_recognition_resnet_model_v1.dat",
        "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
        importer="import_dlib",
        package="face_recognition_models",
        folder_in_package="face_recognition_models/models",
    ),
    length=128,
    side=150,
    # The median place of MTCNN's points in dlib's own crops of 372 faces from 300-W's training set
    template=((46.6, 44.4), (100.6, 44.4), (73.6, 77.9), (49.8, 102.8), (97.2, 102.8)),
    cutoff=0.05,
    grouping_share=0.8,
)

FACENET_VGGFACE2 = DescriptorModel(
    name="FaceNet",
    licence="MIT",
    weights=Weights(
        "facenet_20180402_114759_vggface2.pth",
        sha256="",
        importer="import_facenet",
        repository="py-feat/facenet",
    ),
    length=512,
    side=160,
    # Its makers squeezed MTCNN's box, with a margin of 32 px, into a square. These are the median
    # places of the points in such crops of LFW's tuning half, and how much wider the faces get.
    template=((52.2, 65.6), (106.8, 65.6), (79.5, 91.0), (55.4, 112.3), (103.6, 112.3)),
    stretch=1.22,
    cutoff=0.25,
    grouping_share=0.8,
)

ARCFACE_R50 = DescriptorModel(
    name="ArcFace R50",
    licence="non-commercial",
    weights=Weights(
        "w600k_r50.onnx",
        "4c06341c33c2ca1f86781dab0e829f88ad5b64be9fba56e56bc9ebdefc619e43",
        repository="immich-app/buffalo_l",
        name_on_hub="recognition/model.onnx",
        revision="d09715916a0778919a770c343533641e250b8699",
        restriction="for non-commercial research only",
    ),
    length=512,
    side=SFACE.side,
    template=SFACE.template,
    cutoff=0.5,
    grouping_share=1.0,
    preparation=Preparation(),
)

STANDARD = Pack("standard", YUNET, SFACE)
OFFLINE = Pack("offline", MTCNN, DLIB_RESNET)
FACENET = Pack("facenet", MTCNN, FACENET_VGGFACE2)
ARCFACE = Pack("arcface", YUNET, ARCFACE_R50)
PACKS = {pack.name: pack for pack in (STANDARD, OFFLINE, FACENET, ARCFACE)}

_OWN_NAME = re.compile(r"own-([0-9a-f]{16})-(\d{2,3})px-(\d{2,4})((?:,[^,]+)*)")
_OWN_FILE = re.compile(r"(.+\.onnx)((?:,[^,]+)*)", re.IGNORECASE | re.DOTALL)


def own_pack(digest: str, side: int, length: int, preparation: Preparation) -> Pack:
    """The pack around a user's model. Its name says it all, so any process can make it again."""
    words = [f"own-{digest}-{side}px-{length}"]
    words += [preparation.scaling] * (preparation.scaling != Preparation.scaling)
    words += ["bgr"] * preparation.bgr
    zoom = side / SFACE.side
    descriptor = DescriptorModel(
        name="your own",
        licence="its own terms",
        weights=Weights(f"{words[0]}.onnx", digest),
        length=length,
        side=side,
        template=tuple((x * zoom, y * zoom) for x, y in SFACE.template),
        cutoff=0,
        grouping_share=DLIB_RESNET.grouping_share,  # the most careful of those measured
        preparation=preparation,
    )
    return Pack(",".join(words), YUNET, descriptor)


def pack_named(name: str) -> Pack:
    """The pack of this name, or the one around a user's model, as in `my.onnx,0..1,bgr`."""
    name = os.fspath(name)
    if name in PACKS:
        return PACKS[name]
    if found := _OWN_NAME.fullmatch(name):
        return own_pack(found[1], int(found[2]), int(found[3]), _preparation(found[4]))
    if found := _OWN_FILE.fullmatch(name):
        from mien.models.own import adopt

        return adopt(found[1], _preparation(found[2]))
    raise UnknownPack(
        f"there is no model pack {name!r}; choose from {', '.join(PACKS)}, or give an .onnx file"
    )


def _preparation(suffix: str) -> Preparation:
    words = set(suffix.lower().split(",")[1:])
    scalings, orders = words & set(SCALINGS), words & {"rgb", "bgr"}
    if words - scalings - orders or len(scalings) > 1 or len(orders) > 1:
        raise UnknownPack(
            f"{suffix!r} is no way to prepare pixels; after the model, give one of "
            f"{', '.join(SCALINGS)} and one of rgb, bgr, as in my.onnx,0..1,bgr"
        )
    return Preparation(min(scalings, default=Preparation.scaling), "bgr" in orders)
