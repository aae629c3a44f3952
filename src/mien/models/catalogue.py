"""Every model that mien runs, and the packs that pair a detector with a descriptor."""

from dataclasses import dataclass

from mien.errors import MienError


@dataclass(frozen=True)
class Weights:
    """A published file. It comes from a Hugging Face repository or an installed package."""

    file: str
    sha256: str
    importer: str = ""  # its function in `importers`, which is loaded only to convert
    repository: str | None = None
    package: str | None = None
    folder_in_package: str = ""
    name_on_hub: str | None = None  # where that is not `file`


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
    cutoff: float  # the cosine distance below which two faces match
    grouping_share: float  # of the cutoff: a false edge can merge many faces, a false match one


@dataclass(frozen=True)
class Pack:
    name: str
    detector: DetectorModel
    descriptor: DescriptorModel

    @property
    def weights(self) -> tuple[Weights, ...]:
        return (*self.detector.weights, self.descriptor.weights)


# Thresholds and cutoffs come from `mien calibrate`; docs/models.md gives the commands.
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

STANDARD = Pack("standard", YUNET, SFACE)
OFFLINE = Pack("offline", MTCNN, DLIB_RESNET)
PACKS = {pack.name: pack for pack in (STANDARD, OFFLINE)}


def pack_named(name: str) -> Pack:
    """The pack of this name."""
    if name not in PACKS:
        raise MienError(f"there is no model pack {name!r}; choose from {', '.join(PACKS)}")
    return PACKS[name]
