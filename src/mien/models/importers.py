"""Graphs from the files that the models' makers publish. All take RGB 0-255 as (N, 3, H, W)."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien.errors import WeightsError
from mien.geometry import Floats
from mien.models.facenet import inception_resnet, read_checkpoint
from mien.models.graph import Graph
from mien.models.passes import fold_constants


def import_yunet(path: Path) -> Graph:
    """YuNet at any multiple of 32 px. It gives (1, anchors, 16): two logits, box and points."""
    graph = Graph.load(path, (1, 3, "height", "width"))
    fold_constants(graph)
    first_kernel = graph.nodes[0].inputs[1]
    graph.weights[first_kernel] = graph.weights[first_kernel][:, ::-1]  # It was trained on BGR.
    levels = [_joined_heads(graph, stride) for stride in (8, 16, 32)]
    graph.outputs = [graph.add("Concat", *levels, axis=1)]
    return graph


def _joined_heads(graph: Graph, stride: int) -> str:
    """YuNet's four heads as one of 16 channels, which reads their shared input only once."""
    makers = {node.output: node for node in graph.nodes}
    heads = []
    for part in ("cls", "obj", "bbox", "kps"):
        node = makers[f"{part}_{stride}"]
        while node.op != "Conv":
            node = makers[node.inputs[0]]
        heads.append((makers[node.inputs[0]], node))  # a pointwise, then a depthwise convolution
    x = heads[0][0].inputs[0]
    for convs, group in zip(zip(*heads, strict=True), (1, 16), strict=True):
        kernel, bias = (np.concatenate([graph.weights[c.inputs[i]] for c in convs]) for i in (1, 2))
        x = graph.add("Conv", x, kernel, bias, group=group, pads=convs[0].attributes["pads"])
    x = graph.add("Transpose", x, perm=[0, 2, 3, 1])
    return graph.add("Reshape", x, np.array([1, -1, 16], np.int64))


def import_sface(path: Path) -> Graph:
    """SFace: (N, 128) descriptors of 112 px crops."""
    return Graph.load(path, ("faces", 3, 112, 112))


def import_facenet(path: Path) -> Graph:
    """FaceNet: (N, 512) descriptors of 160 px crops."""
    return inception_resnet(read_checkpoint(path))


# The pooling after each convolution of MTCNN's three networks, told apart by their first widths.
_MTCNN_POOLS = {10: (2, 0, 0), 28: (3, 3, 0), 32: (3, 3, 2, 0)}


def import_mtcnn(path: Path) -> Graph:
    """One of MTCNN's networks, from a list of Keras arrays: box offsets, any points, classes."""
    try:
        import joblib
        import lz4.frame
    except ImportError as error:
        raise WeightsError(f"{path}: to read it, run `pip install joblib lz4`") from error

    # A pickle, whose checksum has been verified. Left to joblib, lz4 warns on Python 3.13.
    arrays: list[Floats] = joblib.load(io.BytesIO(lz4.frame.decompress(path.read_bytes())))
    graph = Graph("pixels", ("crops", 3, "height", "width"))
    x = graph.add("Mul", graph.add("Sub", graph.input, 127.5), 1 / 128)
    channels = 3
    for pool in _MTCNN_POOLS[arrays[0].shape[3]]:
        kernel, bias, slope, *arrays = arrays
        # Unused channels up to a multiple of 16 let ONNX Runtime use its fast blocked layout.
        spare = (0, -len(bias) % 16)
        kernel = np.pad(kernel, ((0, 0), (0, 0), (0, channels - kernel.shape[2]), spare))
        x = graph.add("Conv", x, kernel.transpose(3, 2, 0, 1), np.pad(bias, spare))
        x = graph.add("PRelu", x, np.pad(slope.ravel(), spare).reshape(-1, 1, 1))
        if pool:
            x = graph.add("MaxPool", x, kernel_shape=[pool, pool], strides=[2, 2], ceil_mode=1)
        channels = kernel.shape[3]
    if dense := arrays[0].ndim == 2:
        matrix, bias, slope, *arrays = arrays
        x = graph.add("Flatten", graph.add("Transpose", x, perm=[0, 3, 2, 1]))
        x = graph.add("PRelu", graph.add("Gemm", x, matrix, bias), slope)
    for weight, bias in zip(arrays[::2], arrays[1::2], strict=True):
        op, weight = ("Gemm", weight) if dense else ("Conv", weight.transpose(3, 2, 0, 1))
        graph.outputs.append(graph.add(op, x, weight, bias))
    graph.outputs[-1] = graph.add("Softmax", graph.outputs[-1], axis=1)
    return graph


_DLIB_MEAN_RGB = (122.782, 117.001, 104.298)
_DLIB_STAGES = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))  # channels, residual blocks


def import_dlib(path: Path) -> Graph:
    """dlib's 29-layer ResNet: (N, 128) descriptors of 150 px crops."""
    tensors = _dlib_parameters(path.read_bytes())
    graph = Graph("pixels", ("faces", 3, 150, 150))

    def conv(x: str, channels: int, side: int, stride: int) -> str:
        values, (gain, shift) = next(tensors), next(tensors).reshape(2, channels)
        kernel, bias = values[:-channels].reshape(channels, -1, side, side), values[-channels:]
        kernel, bias = kernel * gain.reshape(-1, 1, 1, 1), bias * gain + shift
        pads = [side // 2 if stride == 1 else 0] * 4
        return graph.add("Conv", x, kernel, bias, strides=[stride] * 2, pads=pads)

    def grown(x: str, channels: int, sides: int) -> str:
        """dlib adds tensors of unlike shapes as if both were filled up with zeros."""
        pads = [0, 0, 0, 0, 0, channels, sides, sides]
        return graph.add("Pad", x, np.array(pads, np.int64)) if channels or sides else x

    x = graph.add("Sub", graph.input, np.reshape(_DLIB_MEAN_RGB, (3, 1, 1)))
    x = graph.add("Relu", conv(graph.add("Mul", x, 1 / 256), 32, 7, 2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])
    width, side = 32, 35
    for stage, (channels, blocks) in enumerate(_DLIB_STAGES):
        for block in range(blocks):
            halves = stage > 0 and block == 0
            y = conv(graph.add("Relu", conv(x, channels, 3, 2 if halves else 1)), channels, 3, 1)
            if halves:
                x = graph.add("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
                x, y = grown(x, channels - width, 0), grown(y, 0, 1 - side % 2)
                width, side = channels, side // 2
            x = graph.add("Relu", graph.add("Add", y, x))
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    graph.outputs = [graph.add("MatMul", x, next(tensors).reshape(width, 128))]
    return graph


def _dlib_parameters(data: bytes) -> Iterator[Floats]:
    """The flat parameters of each layer, in running order.

    Each follows its layer's name as five integers (a version and a shape) and then float32s.
    An integer is a byte that gives its length, then that many bytes, least first.
    """
    layer_name, at = re.compile(rb"\x01\x05con_4|\x01\x07affine_|\x01\x04fc_2"), 0

    def integer() -> int:
        nonlocal at
        start, at = at + 1, at + 1 + (data[at] & 0x0F)
        return int.from_bytes(data[start:at], "little")

    while found := layer_name.search(data, at):
        at = found.end()
        if found[0].endswith(b"fc_2"):
            integer(), integer()  # its numbers of outputs and inputs
        count = int(np.prod([integer() for _ in range(5)][1:]))
        yield np.frombuffer(data, "<f4", count, at)
        at += 4 * count
