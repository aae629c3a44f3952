"""A filter's folder: its pictures, and the `filter.toml` that pins them to a face."""

import difflib
import math
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from mien.effects.layers import Layer
from mien.errors import FilterError, PhotoError
from mien.geometry import Floats, Pixels, fit_similarity
from mien.layouts import IBUG_68
from mien.media.decoding import explained
from mien.vision.keypoints import keypoint_model

FORMAT_VERSION = 1
FILE = "filter.toml"
ARTWORK = Path(__file__).with_name("artwork")
POINTS = (*IBUG_68.names, "right_eye_center", "left_eye_center")
MAX_SIDE, MAX_LAYERS = 4096, 32
MAX_BYTES = 2**18  # of the file; twice what every pin on every layer takes
MAX_DEPTH = 200  # dots in a key, which cost tomllib their square in memory

_STARTER = """format = {version}

[[layer]]
picture = "picture.png"
bend = false  # With true, the picture stretches so that every pin lies on its point.

# Where the face's points lie in the picture, as [x, y] in pixels from its top left corner. A pin
# may lie outside the picture, as the eyes do for a hat. Right and left are the wearer's.
# Some others: nose_tip, chin, mouth_right_corner, right_eyebrow_2, right_jaw_1 (by the ear).
[layer.pins]
right_eye_outer_corner = [{right}, {level}]
left_eye_outer_corner = [{left}, {level}]
"""


def shipped() -> list[str]:
    return sorted(path.parent.name for path in ARTWORK.glob(f"*/{FILE}"))


def read_filter(folder: Path) -> list[Layer]:
    """A filter's layers, from the bottom up."""
    path = folder / FILE
    try:
        table = _table(path)
        if table.get("format", 1) not in (FORMAT_VERSION, str(FORMAT_VERSION)):
            raise ValueError(
                f"this mien reads only format = {FORMAT_VERSION}; write that, or upgrade mien"
            )
        _check_words(table, ("format", "include", "layer"), "setting")
        included, entries = _list(table, "include", str), _list(table, "layer", dict)
        _check_words(included, shipped(), "filter to include")
        if not 0 < len(included) + len(entries) <= MAX_LAYERS:
            raise ValueError(f"it needs from 1 to {MAX_LAYERS} [[layer]] tables")
        layers = [layer for name in included for layer in read_filter(ARTWORK / name)]
        for number, entry in enumerate(entries, 1):
            try:
                layers.append(_layer(folder, entry))
            except (ValueError, PhotoError) as error:
                raise ValueError(f"layer {number}: {error}") from None
    except UnicodeDecodeError:
        raise FilterError(f"{path}: it is not UTF-8; save it as that") from None
    except RecursionError:
        raise FilterError(f"{path}: it nests too deeply; close its brackets") from None
    except ValueError as error:
        raise FilterError(f"{path}: {error}") from None
    return layers


def start_filter(picture: Path, folder: Path) -> Path:
    """Makes a filter that puts a picture over the eyes, and gives the file to edit."""
    image = Image.fromarray(_read_picture(picture))
    if (bounds := image.getbbox()) is None:
        raise FilterError(f"{picture}: it is clear all over")
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise FilterError(f"{folder}: it exists; choose another folder with -o")
    x1, y1, x2, y2 = bounds
    inset = 0.2 * (x2 - x1)  # which makes it about as wide as the face
    folder.mkdir(parents=True, exist_ok=True)
    image.save(folder / "picture.png")
    places = {
        "right": math.floor(x1 + inset),
        "left": math.ceil(x2 - inset),
        "level": (y1 + y2) // 2,
    }
    (folder / FILE).write_text(_STARTER.format(version=FORMAT_VERSION, **places), encoding="utf-8")
    return folder / FILE


def _table(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 2**10} KB; keep only its layers")
    text = path.read_text(encoding="utf-8-sig")
    if any(line.count(".") > MAX_DEPTH for line in text.split("\n")):
        raise ValueError(f"a line has more than {MAX_DEPTH} dots; put each setting on its own")
    return tomllib.loads(text)


def _layer(folder: Path, entry: dict[str, Any]) -> Layer:
    _check_words(entry, ("picture", "bend", "pins"), "setting")
    name, bends, pins = entry.get("picture"), entry.get("bend", False), entry.get("pins")
    if not (name and isinstance(name, str)) or Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError('it needs a picture in the filter\'s folder, as in picture = "hat.png"')
    if not isinstance(bends, bool):
        raise ValueError("bend is true or false, without quotes")
    if not isinstance(pins, dict) or len(pins) < 2:
        raise ValueError("it needs two pins or more, under [layer.pins]")
    _check_words(pins, POINTS, "point")
    return Layer(_read_picture(folder / name), list(pins), _places(pins), bends=bends)


def _places(pins: dict[str, Any]) -> Floats:
    for name, place in pins.items():
        numbers = isinstance(place, list) and all(type(each) in (int, float) for each in place)
        if not (numbers and len(place) == 2 and all(abs(each) < 10 * MAX_SIDE for each in place)):
            raise ValueError(f"{name} must be a place in pixels, such as [120, 45]")
    places, weights = np.array(list(pins.values()), float), IBUG_68.weights_for(list(pins))
    if len(np.unique(places, axis=0)) < len(places):
        raise ValueError("two pins lie in the same place")
    assert weights is not None
    if fit_similarity(places, weights @ keypoint_model(68).card.shape)[0, 0] <= 0:
        raise ValueError(
            "the pins would turn it upside down; the wearer's right is the picture's left"
        )
    return places


def _read_picture(path: Path) -> Pixels:
    with explained(path), Image.open(path, formats=["PNG", "WEBP", "JPEG"]) as image:
        if max(image.size) > MAX_SIDE:
            raise PhotoError(path, f"it is more than {MAX_SIDE} px on a side; save a smaller copy")
        return np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))


def _list(table: dict[str, Any], key: str, kind: type) -> list[Any]:
    items = table.get(key, [])
    if not (isinstance(items, list) and all(isinstance(item, kind) for item in items)):
        form = "[[layer]], with two brackets" if kind is dict else 'include = ["hat"]'
        raise ValueError(f"write {form}")
    return items


def _check_words(words: Collection[str], known: Collection[str], kind: str) -> None:
    for word in words:
        if word not in known:
            near = difflib.get_close_matches(word.lower(), known, 1)
            hint = f"did you mean {near[0]}?" if near else f"choose from {', '.join(known)}"
            raise ValueError(f"there is no {kind} {word!r}; {hint}")
