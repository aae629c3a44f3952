"""A photo whose pixels are decoded no finer than what is asked of them."""

import math
import os
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image

from mien.errors import PhotoError
from mien.geometry import Affine, Pixels, Size, resizing, scale_of
from mien.media.decoding import PhotoFile, explained, orientation_of, upright_pixels

ImageLike: TypeAlias = "str | os.PathLike[str] | Image.Image | Pixels | Photo"

_MAX_DETAIL_PIXELS = 33_000_000  # keeps a photo's decoded pixels near 100 MB


class Photo:
    """An upright RGB photo from a path, a Pillow image or an array.

    Level `n` is the photo at 1/2**n of its size. A JPEG decodes about twice as fast at a quarter
    of its size, so finer levels are decoded only for the faces that need them.
    """

    def __init__(self, source: "str | os.PathLike[str] | Image.Image | Pixels") -> None:
        self._levels: dict[int, Pixels] = {}
        self._finest = 0
        self.is_turned = False  # by an EXIF tag
        self.name = str(source) if isinstance(source, str | os.PathLike) else "the picture"
        if isinstance(source, str | os.PathLike):
            self._file = PhotoFile(Path(source))
            self.size: Size = self._file.size
            self.is_turned = self._file.orientation != 1
            while math.prod(self.size) / 4**self._finest > _MAX_DETAIL_PIXELS:
                self._finest += 1
        else:
            pixels = self._levels[0] = _in_memory(source)
            self.size = (pixels.shape[1], pixels.shape[0])

    @property
    def finest_scale(self) -> float:
        """The most detail on offer: 1, or less for a photo of more than 33 megapixels."""
        return 0.5**self._finest

    @property
    def decoded_scale(self) -> float:
        """The most detail that needs no further decode."""
        return 0.5 ** min(self._levels, default=self._finest)

    def at_least(self, scale: float) -> Pixels:
        """The smallest level with at least this scale, or else the finest."""
        level = max(math.floor(-math.log2(scale) + 1e-9), self._finest)
        if not any(known <= level for known in self._levels):
            first = min(level, 3) if self._file.scales_cheaply else self._finest
            self._levels[first] = self._file.decode(2**first)
        for finer in range(max(known for known in self._levels if known <= level), level):
            pixels = self._levels[finer]
            half = (max(pixels.shape[1] // 2, 1), max(pixels.shape[0] // 2, 1))
            even = pixels[: 2 * half[1], : 2 * half[0]]
            # At an exact half this is the mean of four pixels, in half of INTER_AREA's time.
            self._levels[finer + 1] = cv2.resize(even, half, interpolation=cv2.INTER_LINEAR_EXACT)
        return self._levels[level]

    def level_for(self, scale: float, detail: float = math.inf) -> tuple[Pixels, Affine]:
        """The level that a view at this scale is cut from, and the map from it to the photo."""
        # Enlarging by a quarter at most loses little, and often spares a second decode.
        pixels = self.at_least(min(0.8 * scale, detail))
        # Halving drops or pads an odd last row; it does not stretch the others.
        step = next(2**level for level, known in self._levels.items() if known is pixels)
        return pixels, resizing((1, 1), (step, step))

    def resized(self, scale: float) -> Pixels:
        """The whole photo at this scale."""
        size = (max(round(self.size[0] * scale), 1), max(round(self.size[1] * scale), 1))
        return cv2.resize(self.at_least(scale), size, interpolation=cv2.INTER_LINEAR)

    def warp(self, affine: Affine, size: Size, detail: float = math.inf) -> Pixels:
        """A picture of `size`, which `affine` maps the photo into, black beyond the photo's edge.

        `detail` caps the scale of the level that it is cut from.
        """
        pixels, to_photo = self.level_for(scale_of(affine), detail)
        return cv2.warpAffine(pixels, (affine @ to_photo)[:2], size, flags=cv2.INTER_LINEAR)

    def from_pixels(self, resized: Pixels) -> Affine:
        """The map from a resized copy to the photo."""
        return resizing((resized.shape[1], resized.shape[0]), self.size)


def as_photo(image: ImageLike) -> Photo:
    """Whatever the public functions take, as a `Photo`."""
    return image if isinstance(image, Photo) else Photo(image)


def _in_memory(source: "Image.Image | Pixels") -> Pixels:
    if isinstance(source, Image.Image):
        with explained(Path(getattr(source, "filename", "") or "image")):
            source.load()
            source = upright_pixels(source, orientation_of(source))
    array = np.asarray(source)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    known_shape = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    if array.dtype != np.uint8 or not known_shape or array.size == 0:
        raise PhotoError(
            f"{array.dtype} array of shape {array.shape}",
            "pass RGB uint8 pixels (height, width, 3), a Pillow image or a path",
        )
    if array.shape[2:] == (3,):
        return np.ascontiguousarray(array)
    return upright_pixels(Image.fromarray(array), 1)
