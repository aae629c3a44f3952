"""Sample inputs for 8-bit models, and the ranges that a network's values take on them."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from mien.edge.checking import Reference, Sample
from mien.edge.model import Model
from mien.edge.tensors import Quantisation
from mien.errors import CompileError, PhotoError
from mien.geometry import Floats, resizing
from mien.media.folders import walk
from mien.media.kinds import Kind, kind_of
from mien.media.photo import Photo
from mien.models.graph import Node
from mien.models.weights import choose_pack
from mien.vision.pipeline import search_for

_MOST_SAMPLES = 128
# A first layer gives about 1 on the inputs that it was trained on, and 255 times that on bytes if
# those ran from 0 to 1.
_LARGEST_RESPONSE = 10
_KEPT_SHARE = 0.99  # of samples, whose every value a range holds. Clipping more loses accuracy.


def samples_from(
    place: Path, model: Model, pack: str | None, pixels: tuple[float, float] | None = None
) -> list[Sample]:
    """From a folder of photos, or from a .npy file of inputs as the network takes them.

    `pixels` are the inputs for black and for white.
    """
    if len(model.inputs) > 1:
        raise CompileError("--int8 takes a network with one input; leave it out")
    if not place.exists():
        raise CompileError(f"{place}: there is no such folder; give --int8 a folder of faces")
    (shape,) = model.inputs.values()
    if pixels and (place.suffix == ".npy" or model.brightest > 1):
        raise CompileError("the range of its inputs is known already; leave out --pixels")
    if place.suffix == ".npy":
        arrays = _arrays(place, shape)
        if np.ptp(arrays) <= (model.brightest > 1):
            wanted = "pixels from 0 to 255" if model.brightest > 1 else "real inputs"
            raise CompileError(f"{place}: its values hardly vary; the network takes {wanted}")
        return [[each] for each in arrays]
    files = [Path(found.path) for found in walk([place]) if not found.error]
    photos = [path for path in files if kind_of(path) is Kind.PHOTO]
    samples = []
    for path in photos[:: -(-len(photos) // _MOST_SAMPLES) or 1]:
        try:
            samples.append([_shown(Photo(path), model, pack).astype(np.float32)])
        except PhotoError:
            continue  # The others serve as well.
    if not samples:
        raise CompileError(f"{place}: it has no photo that can be used; give a folder of faces")
    if pixels:
        black, white = pixels
        return [[each * ((white - black) / 255) + black] for (each,) in samples]
    if model.brightest == 1 and _first_response(model, samples) > _LARGEST_RESPONSE:
        raise CompileError(
            f"{place}: the network does not seem to take pixels from 0 to 255; state its range, "
            "as in --pixels 0 1, or give --int8 a .npy file of inputs"
        )
    return samples


def _first_response(model: Model, samples: Sequence[Sample]) -> float:
    """The root mean square of what its first layer gives, on the brightest sample."""
    if not (layers := _layers(model)):
        return 0
    (response,) = Reference(model, [layers[0].output])(max(samples, key=np.sum))
    return float(np.sqrt(np.mean(response**2)))


def _layers(model: Model) -> list[Node]:
    kinds = ("Conv", "ConvTranspose", "Gemm", "MatMul")
    return [node for node in model.graph.nodes if node.op in kinds]


def calibrate(model: Model, samples: Sequence[Sample]) -> dict[str, Quantisation]:
    """How to store each value that a convolution or a matrix product takes."""
    names = sorted({node.inputs[0] for node in _layers(model)} - model.graph.weights.keys())
    if not names:
        raise CompileError("it has no layer that could work in 8 bits; leave out --int8")
    reference = Reference(model, names)
    extremes = np.array([[(-x.min(), x.max()) for x in reference(each)] for each in samples])
    if not np.isfinite(extremes).all():
        raise CompileError("it gives values that are not finite on the samples for --int8")
    ranges = np.quantile(extremes, _KEPT_SHARE, axis=0).clip(min=0).tolist()
    return {name: _spanning(*reaches) for name, reaches in zip(names, ranges, strict=True)}


def _spanning(below: float, above: float) -> Quantisation:
    """Zero is always exact, since padding and ReLU give it."""
    scale = (below + above) / 255 or 1.0
    return Quantisation(scale, round(below / scale))


def _arrays(path: Path, shape: tuple[int, ...]) -> list[Floats]:
    try:
        array = np.load(path).astype(np.float32)
    except (ValueError, EOFError, AttributeError):
        raise CompileError(f"{path}: it is no array of numbers; save it with numpy.save") from None
    if not array.size or array.shape[1:] not in (shape, shape[1:]) or array.size % np.prod(shape):
        raise CompileError(f"{path}: its shape is {array.shape}; stack inputs of shape {shape}")
    return list(array.reshape(-1, *shape)[:_MOST_SAMPLES])


def _shown(photo: Photo, model: Model, pack: str | None) -> Floats:
    """A keypoint model sees a face as it would in use. Any other sees the whole photo, 0 to 255."""
    (shape,) = model.inputs.values()
    if model.card:
        framing = model.card.framing
        faces = search_for(choose_pack(pack))(photo) if framing.face else []
        if framing.face and not faces:
            raise PhotoError("photo", "no face was found in it")
        largest = max(faces, key=lambda face: face.size, default=None)
        view = framing.around(largest) if largest else framing.of_picture(photo.size)
        return framing.prepared(photo.warp(view, framing.size))[None].astype(np.float32)
    axis = next((axis for axis in (1, 3) if len(shape) == 4 and shape[axis] in (1, 3)), None)
    if axis is None:
        raise CompileError(f"its input {shape} is no picture; give --int8 a .npy file of inputs")
    height, width = (shape[each] for each in (1, 2, 3) if each != axis)
    pixels = photo.warp(resizing(photo.size, (width, height)), (width, height))
    if shape[axis] == 1:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None]
    return np.broadcast_to(np.moveaxis(pixels[None], 3, axis), shape).astype(np.float32)
