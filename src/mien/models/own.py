"""Taking in a user's own ONNX descriptor model: trying it, naming it by content, keeping a copy."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import onnx

from mien.errors import WeightsError
from mien.media.folders import stamp_of
from mien.media.writing import atomically
from mien.models.catalogue import Pack, Preparation, own_pack
from mien.models.foreign import ForeignNetwork
from mien.models.weights import has_digest, own_folder

_LARGEST_FILE = 2**30  # bytes; ArcFace's ResNet-100 is a quarter of that
_LENGTHS = range(16, 4097)


def adopt(file: str, preparation: Preparation) -> Pack:
    """The pack around the model in a file. From now on it runs without that file."""
    path = Path(file).expanduser()
    if not path.is_file():
        raise WeightsError(f"{file}: there is no such model file; check its path")
    if path.stat().st_size > _LARGEST_FILE:
        raise WeightsError(f"{file}: it is larger than 1 GiB; choose a smaller model")
    return _adopted(path.absolute(), stamp_of(path.stat()), preparation, own_folder())


@cache
def _adopted(path: Path, _stamp: str, preparation: Preparation, folder: Path) -> Pack:
    try:
        network = _whole(path)
        side, length = _measured(ForeignNetwork(network, preparation))
    except Exception as error:  # Protobuf, ONNX and its runtime each have types of their own.
        cause = str(error).strip().partition("\n")[0][:200]
        raise WeightsError(
            f"{path}: it cannot describe faces ({cause}); "
            "give an ONNX model that turns a face's crop into a vector"
        ) from error
    digest = hashlib.sha256(network).hexdigest()[:16]
    pack = own_pack(digest, side, length, preparation)
    copy = folder / pack.descriptor.weights.file
    if not (copy.exists() and has_digest(copy, digest)):
        with atomically(copy) as draft:
            draft.write_bytes(network)
    return pack


def _whole(path: Path) -> bytes:
    """The model, with any weights that were in a file beside it."""
    model = onnx.load(path, format="protobuf")
    # OpenCV's quantised models still list their former weights as inputs.
    used = {name for node in model.graph.node for name in node.input}
    for each in [each for each in model.graph.input if each.name not in used]:
        model.graph.input.remove(each)
    return bytes(model.SerializeToString())


def _measured(network: ForeignNetwork) -> tuple[int, int]:
    """The side of its crops and the length of its descriptors, from a run on two pictures."""
    pictures = np.random.default_rng(0).integers(0, 256, (2, network.side, network.side, 3), "u1")
    pictures[0] //= 2
    (rows,) = network(pictures)
    if rows.shape[1] not in _LENGTHS:
        raise ValueError(f"it gives {rows.shape[1]} values, not 16 to 4096")
    if not np.isfinite(rows).all() or np.array_equal(*rows):
        raise ValueError("its output is not finite, or is the same for any picture")
    return network.side, rows.shape[1]
