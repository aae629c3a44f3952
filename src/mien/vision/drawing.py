"""Drawing faces and their labels on a photo."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from mien.face import Face
from mien.geometry import Box, Pixels, overlaps, resizing
from mien.layouts import Layout
from mien.media.photo import Photo
from mien.vision import fonts

_NAMED, _UNKNOWN, _POINTS = "#0f9d58", "#d9480f", "#00e5ff"
_MAX_LABEL_LETTERS = 40
_FEW_POINTS = 20  # more are drawn smaller, and joined


def draw(
    photo: Photo, faces: Sequence[Face], labels: Sequence[str], points: Layout | None
) -> Image.Image:
    """The photo with a box and a label for each face. A named face is green, an unknown orange."""
    picture = Image.fromarray(photo.at_least(1))
    faces = [face.moved(resizing(photo.size, picture.size)) for face in faces]
    canvas, unit = ImageDraw.Draw(picture), max(min(picture.size) / 400, 1)
    colours = [_NAMED if face.name or points else _UNKNOWN for face in faces]
    for face, colour in zip(faces, colours, strict=True):
        stroke = max(min(1.5 * unit, face.size / 20), 1)
        canvas.rectangle(face.box, outline=colour, width=round(stroke))
        if points:
            _draw_points(canvas, face.keypoints.tolist(), points, stroke)
    occupied = [face.box for face in faces]
    for face, label, colour in zip(faces, labels, colours, strict=True):
        if not label:
            continue
        height = round(min(max(face.size / 5, 8 * unit, 11), 22 * unit))
        tag = _tag(label, height, colour)
        occupied.append(_free_place(face.box, tag.size, picture.size, occupied))
        picture.paste(tag, (round(occupied[-1][0]), round(occupied[-1][1])))
    return picture


def draw_name(pixels: Pixels, face: Face) -> None:
    """Draws a box and a name in place, quickly enough for every frame of a video."""
    colour, (height, width) = _NAMED if face.name else _UNKNOWN, pixels.shape[:2]
    unit, (x1, y1, x2, y2) = max(min(width, height) / 400, 1), map(round, face.box)
    cv2.rectangle(pixels, (x1, y1), (x2, y2), ImageColor.getrgb(colour), round(1.2 * unit))
    tag = np.asarray(_tag(face.name or "Unknown", round(14 * unit), colour))[:height, :width]
    left = min(max((x1 + x2 - tag.shape[1]) // 2, 0), width - tag.shape[1])
    top = min(max(y2, 0), height - len(tag))
    pixels[top : top + len(tag), left : left + tag.shape[1]] = tag


def _draw_points(
    canvas: ImageDraw.ImageDraw, points: list[list[float]], layout: Layout, stroke: float
) -> None:
    for a, b in layout.edges if len(layout) > _FEW_POINTS else ():
        canvas.line([*points[a], *points[b]], _POINTS, max(round(stroke / 4), 1))
    for point in points:
        canvas.circle(point, stroke * (0.6 if len(layout) > _FEW_POINTS else 1.2), fill=_POINTS)


@lru_cache(maxsize=64)
def _tag(label: str, height: int, colour: str) -> Image.Image:
    text = " ".join(label.split())
    text = text if len(text) <= _MAX_LABEL_LETTERS else text[: _MAX_LABEL_LETTERS - 1] + "…"
    pieces = [(piece, ImageFont.truetype(font, height)) for piece, font in fonts.runs(text)]
    widths, x = [font.getlength(piece) for piece, font in pieces], 0.35 * height
    tag = Image.new("RGB", (round(sum(widths) + 2 * x), round(1.55 * height)), colour)
    for (piece, font), width in zip(pieces, widths, strict=True):
        ImageDraw.Draw(tag).text((x, 1.12 * height), piece, "white", font, anchor="ls")
        x += width
    return tag


def _free_place(
    box: Box, tag: tuple[int, int], picture: tuple[int, int], occupied: list[Box]
) -> Box:
    """Under the face or else over it, inside the picture, wherever the tag hides least."""
    x1, y1, x2, y2 = box
    places = []
    for top in (y2, y1 - tag[1], y2 + tag[1]):
        for left in (x1, x2 - tag[0]):
            x, y = (
                max(min(at, edge - side), 0)
                for at, edge, side in zip((left, top), picture, tag, strict=True)
            )
            places.append((x, y, x + tag[0], y + tag[1]))
    hidden = overlaps(places, occupied, of_smaller=True).sum(axis=1).round(1)
    return places[int(hidden.argmin())]
