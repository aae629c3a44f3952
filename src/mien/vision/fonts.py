"""Finding fonts for a name in any script."""

import itertools
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from fontTools.ttLib import TTFont


def runs(text: str) -> list[tuple[str, str]]:
    """The text in pieces, each with the path of a font that has its letters if any font has."""
    if whole := _font_with(text):
        return [(text, whole)]  # One font keeps joined scripts and right-to-left order intact.
    fonts: list[str] = []
    for letter in text:
        stays = fonts and (unicodedata.category(letter)[0] in "MZ" or _has(fonts[-1], letter))
        fonts.append(fonts[-1] if stays else _font_with(letter) or _bundled())
    pieces = itertools.groupby(zip(text, fonts, strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in piece), font) for font, piece in pieces]


def _font_with(text: str) -> str | None:
    return next((font for font in _fonts() if _has(font, text)), None)


def _has(font: str, text: str) -> bool:
    return (text.isascii() and font == _bundled()) or _letters(font).issuperset(map(ord, text))


def _fonts() -> Iterator[str]:
    yield _bundled()  # It covers Latin, Greek and Cyrillic, so most names need no search.
    yield from _installed()


@cache
def _bundled() -> str:
    """The font that comes with matplotlib, found without the cost of importing it."""
    spec = find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    return str(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")


@cache
def _installed() -> list[str]:
    from matplotlib.font_manager import findSystemFonts

    def plainest_first(path: str) -> tuple[bool, bool, str]:
        name = Path(path).stem.lower()
        return (
            any(style in name for style in ("bold", "italic", "oblique")),
            "sans" not in name,
            path,
        )

    return sorted(findSystemFonts(), key=plainest_first)


@cache
def _letters(font: str) -> frozenset[int]:
    try:
        with TTFont(font, fontNumber=0, lazy=True) as tables:
            scalable = any(table in tables for table in ("glyf", "CFF ", "CFF2"))
            placeholder = "lastresort" in Path(font).name.lower()  # It has a box for every letter.
            return frozenset(tables.getBestCmap() if scalable and not placeholder else ())
    except Exception:  # A system's fonts come in every state of repair.
        return frozenset()
