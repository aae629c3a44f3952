"""Networks to compile, with seeded weights: the recipes', and others that mien was not tuned on."""

from dataclasses import replace

import numpy as np
import onnx

from mien.models.graph import Graph
from mien.vision.card import METADATA_KEY
from mien.vision.framing import Framing
from mien.vision.keypoints import KeypointModel


def untrained(name, path):
    """Writes a recipe's network for the 68 points, as training would export it."""
    import torch

    from mien.training import export
    from mien.training.networks.marker import Marker
    from mien.training.networks.parts import fold_norms
    from mien.training.recipes import RECIPES

    torch.manual_seed(0)
    recipe, card = RECIPES[name], KeypointModel().card
    card = replace(card, framing=Framing.face_crop(recipe.size, recipe.grey), licences=())
    network = recipe.network(len(card.layout))
    for parameter in network.parameters():
        if not parameter.any():  # A head that starts at zero would hide all that comes before it.
            torch.nn.init.normal_(parameter, std=0.02)
    marker = Marker(network, np.zeros_like(card.shape))
    module = export._InPixels(marker, card, torch.zeros(card.shape.shape), faceless=0).eval()
    fold_norms(module)
    picture = torch.zeros(1, 1 if recipe.grey else 3, *recipe.size[::-1])
    model = export._as_onnx(module, picture, ["points", "presence"][: len(module(picture))])
    onnx.helper.set_model_props(model, {METADATA_KEY: card.to_json()})
    onnx.save(model, path)
    return path


class Layers:
    """A graph, and the number of channels of each value in it."""

    def __init__(self, *shape):
        self.graph, self.random = Graph("x", shape), np.random.default_rng(0)
        self.widths = {"x": shape[1]}

    def add(self, op, x, *others, width=None, **attributes):
        y = self.graph.add(op, x, *others, **attributes)
        self.widths[y] = width or self.widths[x]
        return y

    def weights(self, *shape):
        return self.random.normal(size=shape) * np.sqrt(1.5 / np.prod(shape[1:]))

    def conv(self, x, width, side=1, stride=1, then="Relu", group=1, dilation=1, pad=None):
        kernel = self.weights(width, self.widths[x] // group, side, side)
        pads = [dilation * (side // 2) if pad is None else pad] * 4
        settings = {"strides": [stride] * 2, "dilations": [dilation] * 2, "group": group}
        y = self.add("Conv", x, kernel, width=width, pads=pads, **settings)
        gain, variance = self.random.uniform(0.8, 1.2, (2, width))
        shift, mean = self.random.normal(0, 0.1, (2, width))
        y = self.add("BatchNormalization", y, gain, shift, mean, variance)
        if then == "Relu6":
            return self.add("Clip", y, 0.0, 6.0)
        return self.add(then, y) if then else y

    def pool(self, x, side=2):
        return self.add("MaxPool", x, kernel_shape=[side] * 2, strides=[2, 2])

    def dense(self, x, inputs, outputs):
        y = self.add("MatMul", x, self.weights(outputs, inputs).T, width=outputs)
        return self.add("Add", y, self.weights(outputs))

    def points_from(self, x):
        flat = self.add("Flatten", self.add("GlobalAveragePool", x))
        return self.ending_in(self.dense(flat, self.widths[x], 136))

    def ending_in(self, y):
        self.graph.outputs = [y]
        return self.graph


def mobilenet():
    """MobileNetV2 at 0.75 of its width, on 128 px."""
    net = Layers(1, 3, 128, 128)
    x = net.conv("x", 24, 3, 2, "Relu6")
    plan = [(16, 1, 1), (24, 2, 2), (24, 3, 2), (48, 4, 2), (72, 3, 1), (120, 3, 2), (240, 1, 1)]
    for width, blocks, stride in plan:
        for block in range(blocks):
            y = x if width == 16 else net.conv(x, 6 * net.widths[x], then="Relu6")
            y = net.conv(y, net.widths[y], 3, 1 if block else stride, "Relu6", net.widths[y])
            y = net.conv(y, width, then=None)
            x = net.add("Add", x, y) if block else y
    return net.points_from(net.conv(x, 1280, then="Relu6"))


def keras():
    """A network for Kaggle's 96 px faces, with the operators of an export from Keras."""
    net = Layers(1, 96, 96, 1)
    x = "x"
    for inputs, width in ((1, 24), (24, 36), (36, 48), (48, 64)):
        x = net.add("Pad", x, np.array([0, 1, 1, 0, 0, 2, 2, 0]))
        x = net.add("Transpose", x, width=inputs, perm=[0, 3, 1, 2])
        x = net.pool(net.conv(x, width, 4, then="LeakyRelu", pad=0))
        x = net.add("Transpose", x, perm=[0, 2, 3, 1])
    x = net.dense(net.add("Reshape", x, np.array([-1, 6 * 6 * 64])), 6 * 6 * 64, 500)
    return net.ending_in(net.dense(net.add("Relu", x), 500, 30))


def uneven():
    """Residual blocks whose sides and widths suit no vector, with groups and dilations."""
    net = Layers(1, 3, 101, 75)
    x = net.conv("x", 21, 5, 2)
    for width, group, dilation in ((30, 1, 1), (57, 3, 2), (94, 2, 1), (150, 5, 1)):
        x = net.conv(x, width, 3, 1 if width == 30 else 2)
        y = net.conv(net.conv(x, width, 3, group=group, dilation=dilation), width, 3, then=None)
        x = net.add("Relu", net.add("Add", x, y))
    return net.points_from(x)


def hourglass():
    """A U-Net that draws 15 heatmaps."""
    net = Layers(1, 1, 96, 96)
    x, skips = "x", []
    for width in (16, 32, 64):
        skips.append(net.conv(net.conv(x, width, 3), width, 3))
        x = net.pool(skips[-1])
    x = net.conv(x, 128, 3)
    for skip in reversed(skips):
        x = net.add("Resize", x, "", np.array([1.0, 1, 2, 2]), mode="linear")
        x = net.add("Concat", x, skip, width=net.widths[x] + net.widths[skip], axis=1)
        x = net.conv(x, net.widths[skip], 3)
    return net.ending_in(net.conv(x, 15, then="Sigmoid"))


UNSEEN = (mobilenet, keras, uneven, hourglass)
