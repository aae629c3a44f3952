"""Random changes to a labelled face. Whatever moves the pixels moves the points with them."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from mien.datasets.bending import bent
from mien.datasets.blinks import with_eyes_closing
from mien.datasets.cutouts import Cutout
from mien.datasets.occlusion import occlude
from mien.geometry import Affine, Floats, Pixels, Size, framing, shifting, transform
from mien.layouts import IBUG_68, Layout

_GREY = np.full((3, 3), 1 / 3)  # takes a colour to its grey
_ACROSS_GREY = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / math.sqrt(3)  # turns hue by 90°


@dataclass(frozen=True)
class Augmentation:
    """Limits for the changes that every face gets, then the odds of those that only some get."""

    turn: float = 0  # degrees
    shift: float = 0  # share of the input's width
    scale: float = 1  # factor, either way
    stretch: float = 1  # factor between width and height
    bend: float = 0  # share of the input by which parts of a face move against each other
    brightness: float = 1  # factor
    contrast: float = 1  # factor
    hue: float = 0  # degrees; saturation and white balance change along with it
    mirror: float = 0
    blur: float = 0  # as from a small face, a poor lens or motion
    dim: float = 0  # dark and grainy
    occlusion: float = 0
    blink: float = 0  # for the 68 points only
    faceless: float = 0  # a view that misses the face, from which a model learns to say so


GENTLE = Augmentation(
    turn=15, shift=0.08, scale=1.15, brightness=1.5, contrast=1.4, hue=15, mirror=0.5, blur=0.1
)
HARSH = Augmentation(
    turn=35,
    shift=0.12,
    scale=1.3,
    stretch=1.15,
    bend=0.06,
    brightness=1.6,
    contrast=1.6,
    hue=30,
    mirror=0.5,
    blur=0.15,
    dim=0.15,
    occlusion=0.35,
    blink=0.1,
    faceless=0.05,
)


def augmented(
    cutout: Cutout, size: Size, layout: Layout, how: Augmentation, random: Generator
) -> tuple[Pixels, Floats]:
    """A changed input picture and its points (K, 2), which are all NaN if it misses the face."""
    if random.random() < how.blink and layout == IBUG_68:
        cutout = with_eyes_closing(cutout, random)
    faceless = random.random() < how.faceless
    mirror = layout.mirror if random.random() < how.mirror else None
    affine = _moving(size, how, mirror is not None, random) @ cutout.view
    if faceless:
        affine = _looking_away(size, random) @ affine
    points = transform(affine, cutout.points[list(mirror)] if mirror else cutout.points)
    if how.bend:
        pixels, points = bent(cutout.pixels, affine, size, points, how.bend, random)
    else:
        pixels = cv2.warpAffine(cutout.pixels, affine[:2], size, flags=cv2.INTER_LINEAR)
    if random.random() < how.occlusion:
        occlude(pixels, cutout.pixels, random)
    if random.random() < how.blur:
        pixels = _blurred(pixels, random)
    pixels = _recoloured(pixels, how, random)
    if random.random() < how.dim:
        pixels = _dimmed(pixels, random)
    return pixels, np.full_like(points, np.nan) if faceless else points


def _mostly_small(random: Generator, count: int) -> list[float]:
    """Numbers from -1 to 1. Small changes teach precision, and the rare large ones recovery."""
    values: list[float] = np.clip(random.normal(0, 0.4, count), -1, 1).tolist()
    return values


def _moving(size: Size, how: Augmentation, mirrored: bool, random: Generator) -> Affine:
    turn, x, y, scale, stretch = _mostly_small(random, 5)
    centre = (np.array(size) - 1) / 2
    wider = how.stretch ** (stretch / 2)
    reshape = np.diag([-wider if mirrored else wider, 1 / wider, 1]) @ shifting(*-centre)
    place = framing(np.zeros(2), how.scale**scale, math.radians(how.turn * turn), size)
    affine: Affine = shifting(x * how.shift * size[0], y * how.shift * size[0]) @ place @ reshape
    return affine


def _looking_away(size: Size, random: Generator) -> Affine:
    """A view beside the face, or so close that it shows one feature at most."""
    close = random.random() < 0.15
    zoom = random.uniform(3.5, 6) if close else random.uniform(1, 2.5)
    distance = random.uniform(0, 0.4) if close else random.uniform(0.3, 0.6) + 0.35 / zoom
    angle = random.uniform(0, 2 * math.pi)
    centre = np.array(size) * (0.5 + distance * np.array([math.cos(angle), math.sin(angle)]))
    return framing(centre, zoom, random.normal(0, 0.6), size)


def _blurred(pixels: Pixels, random: Generator) -> Pixels:
    height, width = pixels.shape[:2]
    if random.random() < 0.25:
        length = 2 * int(random.integers(1, max(width // 28, 2))) + 1
        return cv2.blur(pixels, (length, 1) if random.random() < 0.6 else (1, length))
    share = 0.2 ** random.uniform(0.15, 1)
    small = (max(round(width * share), 1), max(round(height * share), 1))
    soft = cv2.GaussianBlur(pixels, (0, 0), 0.3 / share)
    return cv2.resize(cv2.resize(soft, small), (width, height))


def _recoloured(pixels: Pixels, how: Augmentation, random: Generator) -> Pixels:
    brightness, contrast, gamma, hue, saturation, *cast = _mostly_small(random, 8)
    angle, strength = math.radians(how.hue * hue), min(how.hue / 30, 1)
    colour = math.cos(angle) * (np.eye(3) - _GREY) + math.sin(angle) * _ACROSS_GREY
    mix = _GREY + (1 + strength * saturation) * colour
    if how.hue:
        pixels = cv2.transform(pixels, mix * (1 + 0.2 * strength * np.array(cast)[:, None]))
    tones = (np.arange(256) / 255) ** (how.contrast ** (gamma / 2))
    tones = (0.45 + (tones - 0.45) * how.contrast**contrast) * how.brightness**brightness
    return cv2.LUT(pixels, (255 * tones.clip(0, 1) + 0.5).astype(np.uint8))


def _dimmed(pixels: Pixels, random: Generator) -> Pixels:
    gain = 0.12 ** random.random()
    start = random.integers(pixels.size)
    grain = _grain(pixels.size)[start : start + pixels.size].reshape(pixels.shape)
    strength = random.uniform(0, 12 * math.sqrt(gain)) / 32
    return cv2.addWeighted(pixels, gain, grain, strength, -128 * strength)


@cache
def _grain(count: int) -> Pixels:
    """Noise around 128 with a sigma of 32. Slicing it is far quicker than drawing new noise."""
    return np.random.default_rng(0).normal(128, 32, 2 * count).clip(0, 255).astype(np.uint8)
