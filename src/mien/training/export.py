"""A trained network as one ONNX file that describes itself."""

import logging
import math
import warnings
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from mien.errors import ModelError
from mien.media.writing import atomically
from mien.models.runtime import open_session
from mien.training.batches import Batches
from mien.training.networks.marker import Marker
from mien.training.networks.parts import fold_norms
from mien.vision.card import METADATA_KEY, Card

_OPSET = 18
_BIAS_FACES = 500  # enough to know a model's bias to a twentieth of its error
_TOLERANCE = (
    0.05  # px between torch's points and ONNX Runtime's; a median, as a flat map has no one peak
)


class _InPixels(nn.Module):
    def __init__(self, marker: Marker, card: Card, bias: Tensor, faceless: float) -> None:
        super().__init__()
        self.marker, self.scale = marker, torch.tensor(card.framing.size) / 2
        self.origin = self.scale * (1 - bias) - 0.5
        # Training showed far more faces than not. Presence is given as if both were as likely.
        self.prior = math.log(1 / faceless - 1) if faceless else 0.0

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        prediction = self.marker(picture)
        points = prediction.points * self.scale + self.origin
        if prediction.presence is None:
            return (points,)
        return points, (prediction.presence - self.prior).sigmoid()


def export(marker: Marker, card: Card, training: Batches, path: Path) -> None:
    """Writes the model without the biases of its training, once ONNX Runtime agrees with it."""
    faces, faceless = training.sample(_BIAS_FACES), training.augmentation.faceless
    module = _InPixels(deepcopy(marker), card, _bias(marker, faces), faceless).cpu().eval()
    module.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    picture = next(faces.in_order())[0][:1].float().clone(memory_format=torch.contiguous_format)
    with torch.no_grad():
        expected = module(picture)
    fold_norms(module)
    model = _as_onnx(module, picture, ["points", "presence"][: len(expected)])
    # The exporter notes each node's source file, which would give away the user's folders.
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]
    del graph.value_info[:]
    onnx.helper.set_model_props(model, {METADATA_KEY: card.to_json()})
    model.producer_name, model.producer_version = "mien", ""
    network = model.SerializeToString()
    points = open_session(network).run(["points"], {"picture": picture.numpy()})[0]
    if not np.median(np.abs(points - expected[0].numpy())) < _TOLERANCE:
        raise ModelError("the network gives other points as ONNX; is it random outside training?")
    with atomically(path) as draft:
        draft.write_bytes(network)


@torch.no_grad()
def _bias(marker: Marker, faces: Batches) -> Tensor:
    """Each point's median error (K, 2).

    Labellers lean to one side (300-W's by 1% of the eye span), and mirrored training unlearns it.
    """
    marker.eval()
    errors = [
        marker(pictures.to(marker.shape.device).float()).points.cpu() - truth
        for pictures, truth in faces.in_order()
    ]
    return torch.cat(errors).nanquantile(0.5, dim=0).nan_to_num()


def _as_onnx(module: nn.Module, picture: Tensor, outputs: list[str]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It would miss torchvision aloud.
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                (picture,),
                input_names=["picture"],
                output_names=outputs,
                opset_version=_OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(f"the network cannot be written as ONNX: {cause}") from error
    assert program is not None
    return program.model_proto
