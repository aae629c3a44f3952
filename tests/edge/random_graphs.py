"""Small networks of random layers, shapes and connections."""

import numpy as np
import onnxruntime

from mien.models.graph import Graph
from tests.edge.support import proto_of

OPSETS = (9, 10, 11, 13, 17, 19)
_CHANNELS = (1, 2, 3, 4, 5, 8, 12, 16, 17, 24, 32, 33, 48, 70)


class RandomGraph:
    """Layers are proposed blindly, and kept if ONNX Runtime can run them."""

    def __init__(self, seed, layers=8):
        self.random = np.random.default_rng(seed)
        self.opset = self.one_of(*OPSETS)
        sides = self.numbers(1, 20, self.one_of(1, 2, 2, 2, 2, 2))
        shape = (self.one_of(1, 1, 1, 2, 3), self.one_of(*_CHANNELS), *sides)
        self.graph, self.shapes = Graph("x", shape), {"x": shape}
        self.add = self.graph.add
        kinds = [self.conv] * 6 + [self.common_conv, self.activation, self.join] * 3
        kinds += [self.pool, self.norm, self.pad] * 2
        kinds += [self.resize, self.turn, self.cut, self.reduce, self.dense, self.transposed_conv]
        while len(self.shapes) <= layers:
            x = self.one_of(*self.shapes) if self.random.random() < 0.15 else [*self.shapes][-1]
            if len(self.shapes[x]) < 3:
                x = self.one_of(*(name for name, shape in self.shapes.items() if len(shape) > 2))
            self.attempt(self.one_of(*kinds), x)
        used = {name for node in self.graph.nodes for name in node.inputs}
        extra = self.one_of(*self.shapes)
        self.graph.outputs = [name for name in self.shapes if name not in used or name == extra]

    @property
    def proto(self):
        return proto_of(self.graph, self.opset)

    def attempt(self, layer, x):
        count = len(self.graph.nodes)
        self.graph.outputs = [y := layer(x, self.shapes[x])]
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            session = onnxruntime.InferenceSession(self.proto.SerializeToString(), options)
            (result,) = session.run(None, {"x": np.ones(self.graph.shape, np.float32)})
        except Exception:
            result = np.empty(0)
        if 0 < result.size < 100_000 and np.abs(result).max() < 1e6:
            self.shapes[y] = result.shape
        else:
            del self.graph.nodes[count:]

    def one_of(self, *choices):
        return choices[self.random.integers(len(choices))]

    def numbers(self, low, high, count):
        return self.random.integers(low, high + 1, count).tolist()

    def weights(self, *shape):
        return self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))

    def with_settings(self, op, x, since, **settings):
        """Settings were attributes before they became inputs."""
        if self.opset < since:
            return self.add(op, x, **settings)
        return self.add(op, x, *map(np.array, settings.values()))

    def groups_and_outputs(self, channels):
        groups = self.one_of(1, 1, channels, *(n for n in range(2, 9) if channels % n == 0))
        return groups, self.one_of(*_CHANNELS) if groups == 1 else self.one_of(1, 1, 2, 3, 16)

    def conv(self, x, shape):
        rank, (groups, outputs) = len(shape) - 2, self.groups_and_outputs(shape[1])
        kernel = self.weights(groups * outputs, shape[1] // groups, *self.numbers(1, 4, rank))
        bias = [self.weights(len(kernel))] * self.one_of(0, 1)
        strides, dilations = self.numbers(1, self.one_of(1, 3), rank), self.numbers(1, 2, rank)
        padding = self.one_of(
            {},
            {"pads": self.numbers(0, 2, 2 * rank), "dilations": dilations},
            {"auto_pad": self.one_of("SAME_UPPER", "SAME_LOWER", "VALID")},
        )
        return self.add("Conv", x, kernel, *bias, group=groups, strides=strides, **padding)

    def common_conv(self, x, shape):
        side, rank, outputs = self.one_of(1, 3, 3), len(shape) - 2, self.one_of(shape[1], 40, 64)
        kernel = self.weights(outputs, shape[1], *[side] * rank)
        return self.add("Conv", x, kernel, self.weights(outputs), pads=[side // 2] * 2 * rank)

    def transposed_conv(self, x, shape):
        rank, (groups, outputs) = len(shape) - 2, self.groups_and_outputs(shape[1])
        kernel = self.weights(shape[1], outputs, *self.numbers(1, 4, rank))
        strides, dilations = self.numbers(1, 3, rank), self.numbers(1, 2, rank)
        extra, pads = [self.one_of(0, n - 1) for n in strides], self.numbers(0, 1, 2 * rank)
        settings = {"strides": strides, "dilations": dilations, "output_padding": extra}
        return self.add("ConvTranspose", x, kernel, group=groups, pads=pads, **settings)

    def activation(self, x, shape):
        op = self.one_of("Relu", "Relu", "PRelu", "LeakyRelu", "Sigmoid", "Tanh", "Clip", "Softmax")
        if op == "PRelu":
            return self.add(op, x, self.weights(shape[1], *[1] * (len(shape) - 2)))
        if op == "Clip":
            return self.with_settings(op, x, 11, min=-0.5, max=0.75)
        if op == "Softmax":
            return self.add(op, x, axis=self.one_of(*range(1, len(shape))))
        return self.add("Mul", x, self.add(op, x)) if op == "Sigmoid" else self.add(op, x)

    def join(self, x, shape):
        other = self.one_of(*(name for name, each in self.shapes.items() if each[2:] == shape[2:]))
        op = self.one_of("Add", "Add", "Mul", "Sub", "Concat", "Concat", "constant", "gate")
        if op == "Concat":
            return self.add(op, other, x, axis=self.one_of(1, 1, 1, 0, len(shape) - 1))
        if op == "gate":
            return self.add("Mul", x, self.add("HardSigmoid", self.add("GlobalAveragePool", x)))
        if op == "constant":
            return self.add("Add", self.weights(*(self.one_of(1, n) for n in shape)), x)
        return self.add(op, other, x)

    def pool(self, x, shape):
        rank, op = len(shape) - 2, self.one_of("MaxPool", "MaxPool", "AveragePool")
        kernel = self.numbers(2, 3, rank)
        settings = self.one_of(
            {"strides": kernel},
            {"strides": self.numbers(1, 2, rank), "pads": self.numbers(0, 1, 2 * rank)},
            {"strides": [2] * rank, "ceil_mode": 1},
            {"strides": [2] * rank, "auto_pad": self.one_of("SAME_UPPER", "SAME_LOWER")},
        )
        if op == "AveragePool":
            settings["count_include_pad"] = self.one_of(0, 1)
        if min(np.subtract(shape[2:], kernel)) < 0:
            return self.add("GlobalMaxPool", x)
        return self.add(op, x, kernel_shape=kernel, **settings)

    def norm(self, x, shape):
        return self.add("BatchNormalization", x, *self.random.uniform(0.5, 1.5, (4, shape[1])))

    def pad(self, x, shape):
        before, after = (
            [0, self.one_of(0, 0, 3), *self.numbers(0, 2, len(shape) - 2)] for _ in "ab"
        )
        y = self.with_settings("Pad", x, 11, pads=before + after)
        self.graph.nodes[-1].attributes["mode"] = self.one_of("constant", "constant", "edge")
        return y

    def resize(self, x, shape):
        scales = np.array([1, 1, *(self.one_of(0.5, 1, 1.5, 2, 3) for _ in shape[2:])], float)
        mode = self.one_of("nearest", "linear")
        if self.opset < 11:
            return self.add("Upsample" if self.opset < 10 else "Resize", x, scales, mode=mode)
        where = self.one_of("asymmetric", "half_pixel", "align_corners", "pytorch_half_pixel")
        settings = {"mode": mode, "coordinate_transformation_mode": where}
        return self.add("Resize", x, np.empty(0), scales, **settings)

    def turn(self, x, shape):
        if shape[1] % 2 == 0:  # ShuffleNet's shuffle
            y = self.add("Reshape", x, np.array([0, 2, -1, *shape[2:]]))
            y = self.add("Transpose", y, perm=[0, 2, 1, *range(3, len(shape) + 1)])
            return self.add("Reshape", y, self.add("Shape", x))
        return self.add("Transpose", x, perm=[0, *(self.random.permutation(len(shape) - 1) + 1)])

    def cut(self, x, shape):
        axis = self.one_of(*range(1, len(shape)))
        if self.one_of(0, 1):
            return self.add("Gather", x, self.random.integers(0, shape[axis], 5), axis=axis)
        start, end, step = self.one_of((1, 99, 1), (0, -1, 2), (-1, -99, -1), (0, 8, 1))
        steps = {"steps": [step]} if step != 1 else {}
        return self.with_settings("Slice", x, 10, starts=[start], ends=[end], axes=[axis], **steps)

    def reduce(self, x, shape):
        op = self.one_of("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin")
        axes = sorted(set(self.numbers(0, len(shape) - 1, 2)))
        y = self.with_settings(op, x, 13 if op == "ReduceSum" else 18, axes=axes)
        self.graph.nodes[-1].attributes["keepdims"] = self.one_of(0, 1)
        return y

    def dense(self, x, shape):
        outputs, kind = self.one_of(*_CHANNELS), self.one_of("flat", "flat", "last", "itself")
        if kind == "flat":
            matrix = self.weights(outputs, int(np.prod(shape[1:])))
            return self.add("Gemm", self.add("Flatten", x), matrix, self.weights(outputs), transB=1)
        if kind == "last":
            return self.add("MatMul", x, self.weights(outputs, shape[-1]).T)
        swapped = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
        return self.add("MatMul", x, self.add("Transpose", x, perm=swapped))
