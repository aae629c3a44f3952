"""FaceNet's Inception-ResNet, as a graph, from a checkpoint in facenet-pytorch's layout."""

import warnings
from collections.abc import Mapping
from itertools import count, takewhile
from pathlib import Path

from mien.errors import WeightsError
from mien.geometry import Floats
from mien.models.graph import Graph

_PEOPLE_IN_VGGFACE2 = 8631
_STAGES = (  # the residual blocks' name, number and gain, and the reduction that follows them
    ("repeat_1", 5, 0.17, "mixed_6a"),
    ("repeat_2", 10, 0.1, "mixed_7a"),
    ("repeat_3", 5, 0.2, None),
)


def read_checkpoint(path: Path) -> dict[str, Floats]:
    """The arrays in the VGGFace2 checkpoint. A file that holds anything else is refused."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):  # about a foreign file's pickle protocol
            tensors = torch.load(path, map_location="cpu", weights_only=True)
        arrays = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
    except Exception as error:  # The types vary by cause, and torch's text suggests unsafe loading.
        raise WeightsError(
            f"{path}: it is damaged, or holds more than weights; delete it and try again"
        ) from error
    # Only the unused classifier tells it from its siblings, whose descriptors are not comparable.
    if len(arrays.get("logits.bias", ())) != _PEOPLE_IN_VGGFACE2:
        raise WeightsError(f"{path}: it is not FaceNet on VGGFace2; delete it and try again")
    return arrays


def inception_resnet(arrays: Mapping[str, Floats]) -> Graph:
    """(N, 512) descriptors of 160 px crops."""
    graph = Graph("pixels", ("faces", 3, 160, 160))

    def normalised(x: str, name: str) -> str:
        parts = ("weight", "bias", "running_mean", "running_var")
        statistics = (arrays[f"{name}.{part}"] for part in parts)
        return graph.add("BatchNormalization", x, *statistics, epsilon=1e-3)

    def conv(x: str, name: str, stride: int = 1, padded: bool = True) -> str:
        kernel = arrays[f"{name}.conv.weight"]
        pads = [side // 2 if padded and stride == 1 else 0 for side in kernel.shape[2:]]
        x = graph.add("Conv", x, kernel, strides=[stride] * 2, pads=pads * 2)
        return graph.add("Relu", normalised(x, f"{name}.bn"))

    def pooled(x: str) -> str:
        return graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])

    def chain(name: str) -> list[str]:
        """The convolutions of a branch. A lone one has no number."""
        names = [name, *(f"{name}.{step}" for step in range(3))]
        return [each for each in names if f"{each}.conv.weight" in arrays]

    def branches(x: str, name: str, last_stride: int) -> list[str]:
        ends = []
        for *steps, last in takewhile(bool, (chain(f"{name}.branch{n}") for n in count())):
            y = x
            for step in steps:
                y = conv(y, step)
            ends.append(conv(y, last, last_stride))
        return ends

    def residual(x: str, name: str, gain: float) -> str:
        joined = graph.add("Concat", *branches(x, name, 1), axis=1)
        kernel, bias = (gain * arrays[f"{name}.conv2d.{part}"] for part in ("weight", "bias"))
        return graph.add("Add", graph.add("Conv", joined, kernel, bias), x)

    x = graph.add("Mul", graph.add("Sub", graph.input, 127.5), 1 / 128)
    x = conv(conv(conv(x, "conv2d_1a", 2), "conv2d_2a", padded=False), "conv2d_2b")
    x = conv(conv(conv(pooled(x), "conv2d_3b"), "conv2d_4a", padded=False), "conv2d_4b", 2)
    for name, blocks, gain, reduction in _STAGES:
        for block in range(blocks):
            x = graph.add("Relu", residual(x, f"{name}.{block}", gain))
        if reduction:
            x = graph.add("Concat", *branches(x, reduction, 2), pooled(x), axis=1)
    x = graph.add("Flatten", graph.add("GlobalAveragePool", residual(x, "block8", 1)))
    graph.outputs = [normalised(graph.add("MatMul", x, arrays["last_linear.weight"].T), "last_bn")]
    return graph
