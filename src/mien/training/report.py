"""One HTML file that shows how a run went."""

import base64
import io
from pathlib import Path

import cv2
import jinja2
import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image
from torch import nn

from mien.datasets import sheets
from mien.datasets.evaluation import Evaluation
from mien.geometry import Pixels, transform
from mien.media.writing import atomically
from mien.training import plots
from mien.training.loop import Epoch, best_epoch
from mien.training.networks.marker import Marker
from mien.training.recipes import Recipe
from mien.vision.card import Card

_FACES, _SINGLE_MAPS, _FILTERS = 8, 3, 64


def write_report(
    path: Path,
    marker: Marker,
    card: Card,
    recipe: Recipe,
    history: list[Epoch],
    scores: Evaluation,
    training_faces: int,
) -> None:
    order = np.argsort(scores.model.by_face).tolist()
    shown = min(_FACES, max(len(order) // 2, 1))
    by_point = zip(scores.faces.layout.names, scores.model.by_point.tolist(), strict=True)
    seconds, (width, height) = sum(epoch.seconds for epoch in history), card.framing.size
    colours = "grey" if card.framing.grey else "RGB"
    view = "the whole picture" if card.framing.whole_picture else "a crop around the face"
    facts = {
        "Training faces": f"{training_faces:,}",
        "Points": len(card.layout),
        "Input": f"{width}x{height} {colours}, {view}",
        "Parameters": f"{sum(each.numel() for each in marker.parameters()):,}",
        "Epochs": f"{len(history)}, of which number {best_epoch(history).number} was kept",
        "Learning rate": f"{recipe.learning_rate:g} at its peak, in batches of {recipe.batch_size}",
        "Time": f"{seconds / 60:.1f} min; {sum(e.waiting for e in history) / seconds:.1%} of it "
        "waiting for data",
        "Inherited terms": "; ".join(card.licences) or "none",
    }
    template = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        card=card,
        scores=scores,
        facts=facts,
        curves=_embedded(plots.learning_curves(history)),
        errors=_embedded(plots.error_charts(scores, card.shape)),
        by_point=sorted((pair for pair in by_point if pair[1] >= 0), key=lambda pair: -pair[1]),
        best=[_prediction(scores, index) for index in order[:shown]],
        worst=[_prediction(scores, index) for index in order[::-1][:shown]],
        heatmaps=_heatmaps(marker, card, scores, order[len(order) // 2]),
        filters=_filters(marker),
    )
    with atomically(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _prediction(scores: Evaluation, index: int) -> tuple[str, str]:
    example, predicted = scores.faces.examples[index], scores.model.points[index]
    tile, affine = sheets.close_up(example, scores.faces.cropped)
    for points, colour in ((example.points, sheets.TRUTH), (predicted, sheets.PREDICTED)):
        sheets.mark(tile, transform(affine, points), scores.faces.layout, colour)
    return _embedded(tile), f"{example.name}: {scores.model.by_face[index]:.2f}%"


@torch.no_grad()
def _heatmaps(marker: Marker, card: Card, scores: Evaluation, index: int) -> list[tuple[str, str]]:
    pixels = scores.faces.examples[index].photo().warp(scores.views[index], card.framing.size)
    maps = marker.eval()(torch.from_numpy(card.framing.prepared(pixels)[None]).float()).maps
    if maps is None:
        return []
    maps = maps[0]
    if maps.shape[-1] < pixels.shape[1]:  # Coarse maps hold logits.
        maps = maps.flatten(1).softmax(1).reshape(maps.shape)
    heats = (maps / maps.amax((1, 2), keepdim=True).clamp(min=1e-9)).clamp(0, 1).numpy()
    singles = np.unique(np.linspace(0, len(heats), _SINGLE_MAPS + 2)[1:-1].astype(int))
    named = [
        ("all points", heats.max(axis=0)),
        *((card.layout.names[k], heats[k]) for k in singles),
    ]
    return [(_embedded(_overlaid(pixels, heat)), name) for name, heat in named]


def _overlaid(pixels: Pixels, heat: Pixels) -> Pixels:
    size = (sheets.TILE, sheets.TILE * pixels.shape[0] // pixels.shape[1])
    heat = cv2.resize(heat, size, interpolation=cv2.INTER_NEAREST)
    cover = 0.4 + 0.5 * heat[..., None]
    blend = (1 - cover) * cv2.resize(pixels, size) + cover * 255 * colormaps["inferno"](heat)[
        ..., :3
    ]
    return np.asarray(blend, dtype=np.uint8)


def _filters(marker: Marker) -> str | None:
    first = next((each for each in marker.modules() if isinstance(each, nn.Conv2d)), None)
    if first is None:
        return None
    tiles = []
    for kernel in first.weight.detach()[:_FILTERS].permute(0, 2, 3, 1).numpy():
        kernel = kernel if kernel.shape[2] == 3 else kernel[..., :1].repeat(3, axis=2)
        tones = (127.5 + 127 * kernel / (np.abs(kernel).max() + 1e-12)).astype(np.uint8)
        tiles.append(cv2.resize(tones, (60, 60), interpolation=cv2.INTER_NEAREST))
    return _embedded(sheets.grid(tiles, min(len(tiles), 16)))


def _embedded(picture: Figure | Image.Image | Pixels) -> str:
    """A picture as an address that holds it."""
    encoded = io.BytesIO()
    if isinstance(picture, Figure):
        picture.savefig(encoded, format="png")
    elif isinstance(picture, Image.Image):
        picture.save(encoded, "PNG")
    else:
        Image.fromarray(picture).save(encoded, "JPEG", quality=90, subsampling=0)
    kind = "jpeg" if isinstance(picture, np.ndarray) else "png"
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"
