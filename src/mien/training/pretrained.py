"""Starting from weights that were learnt elsewhere: on ImageNet, or by the shipped model."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import onnx
import torch
from safetensors.torch import load_file
from torch import nn

from mien.geometry import Floats
from mien.models.catalogue import IMAGENET_RESNETS
from mien.models.weights import fetch
from mien.training.networks.parts import fold_norms
from mien.training.networks.resnets import ResNet
from mien.vision.card import Card
from mien.vision.keypoints import SHIPPED, keypoint_model

# It fills a new network, whose card it is given, and names the terms that come with the weights.
Start: TypeAlias = Callable[[nn.Module, Card], tuple[str, ...]]


def from_imagenet(network: nn.Module, card: Card) -> tuple[str, ...]:
    backbone = network.get_submodule("backbone")
    assert isinstance(backbone, ResNet)
    source = IMAGENET_RESNETS[backbone.depth]
    weights = load_file(fetch(source))
    if backbone.conv1.in_channels == 1:  # A grey picture is one with three equal colours.
        weights["conv1.weight"] = weights["conv1.weight"].sum(1, keepdim=True)
    backbone.load_state_dict({name: weights[name] for name in backbone.state_dict()})
    return (f"{source.repository}: Apache-2.0, learnt on ImageNet (non-commercial research)",)


def from_shipped(network: nn.Module, card: Card) -> tuple[str, ...]:
    shipped = keypoint_model(68).card
    weights = {
        each.name.removeprefix("marker.network."): torch.tensor(onnx.numpy_helper.to_array(each))
        for each in onnx.load(SHIPPED).graph.initializer
    }
    fold_norms(network)  # as in the file
    fresh = network.state_dict()
    if card.layout.names != shipped.layout.names:
        # Each new point starts as the nearest of the 68; what ties the points together starts anew.
        nearest = _nearest_points(card, shipped)
        weights |= {name: weights[name][nearest] for name in ("head.maps.weight", "head.readers")}
        weights |= {k: v for k, v in fresh.items() if k.startswith(("head.gather", "head.correct"))}
    network.load_state_dict({name: weights[name] for name in fresh})
    return shipped.licences


def _nearest_points(card: Card, shipped: Card) -> list[int]:
    def on_face(of: Card) -> Floats:
        x, y, size = of.framing.face or (*of.framing.centre, min(of.framing.size))
        return (of.shape - (x, y)) / size

    distances = np.linalg.norm(on_face(card)[:, None] - on_face(shipped), axis=2)
    names = shipped.layout.names
    return [
        names.index(name) if name in names else int(row.argmin())
        for name, row in zip(card.layout.names, distances, strict=True)
    ]
