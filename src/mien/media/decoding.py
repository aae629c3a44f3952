"""From a photo's file to upright RGB pixels."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from mien.errors import PhotoError
from mien.geometry import Pixels, Size
from mien.media.kinds import HEADER_BYTES, HEIF, Kind, kind_of
from mien.media.strips import strips_of

MAX_PIXELS = 260_000_000  # above the 200 MP of the largest phone cameras
MAX_SIDE = 200_000  # px; a longer, thinner picture would be searched in too many tiles
_STRIP_PIXELS = 2_000_000
_LARGE_PIXELS = 16_000_000  # larger decodes run one at a time, to bound memory
_large_decode = threading.Lock()

if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit would refuse a 200 MP photo.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# Smaller blocks stay with the thread that freed them, so each would keep a large photo's worth.
Image.core.set_block_size(64 * 2**20)  # type: ignore[attr-defined]

_TOO_LARGE = f"it has more than {MAX_PIXELS // 10**6} megapixels; save a smaller copy"
_SKIPPED = {
    Kind.RAW: "this is a camera RAW file; export it as JPEG first",
    Kind.VIDEO: "this is a video, not a photo",
    Kind.OTHER: "this is not a photo (JPEG, PNG, HEIC, AVIF, WebP, TIFF, GIF or BMP)",
}
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class PhotoFile:
    """A photo on disk, whose header has been read and whose pixels can be had at reduced scale."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with explained(path):
            if (kind := kind_of(path)) in _SKIPPED:
                raise PhotoError(path, _SKIPPED[kind])
        with self._open() as image:
            self.scales_cheaply = image.format in ("JPEG", "MPO")
            self._streams = self.scales_cheaply and not image.info.get("progressive")
            tagged, xmp = orientation_of(image), image.info.get("xmp")
            # TIFF's and HEIF's decoders turn the pixels themselves, and give the size as turned.
            self.orientation = 1 if image.format == "TIFF" else tagged
            original = image.info.get("original_orientation")
            self.stored_orientation = int(original) if original in _TURNS else tagged
            self.xmp = xmp if isinstance(xmp, bytes) else b""
            width, height = image.size
        self.size: Size = (height, width) if self.orientation >= 5 else (width, height)

    def decode(self, shrink: int) -> Pixels:
        """The upright pixels, each side divided by `shrink`, a power of two."""
        large = self.size[0] * self.size[1] > _LARGE_PIXELS * (shrink**2 if self._streams else 1)
        with _large_decode if large else nullcontext(), self._open() as image:
            if image.format == "HEIF" and image.mode == "RGB":
                return _heif_pixels(self.path, shrink)
            width, height = image.size
            if self.scales_cheaply:
                image.draft("RGB", (max(width // shrink, 1), max(height // shrink, 1)))
            left = round(shrink * max(image.size) / max(width, height))
            if left == 1 or image.mode.startswith(("I", "F")):  # Their white depends on all rows.
                return upright_pixels(image, self.orientation, left)
            return upright_pixels(_shrunk_by_strips(image, left), self.orientation)

    @contextmanager
    def _open(self) -> Iterator[ImageFile.ImageFile]:
        with explained(self.path), self.path.open("rb") as file:
            header = file.read(HEADER_BYTES)
            if not header:
                raise PhotoError(self.path, "the file is empty; copy it from its source again")
            with Image.open(file, formats=_formats_for(header)) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise PhotoError(self.path, _TOO_LARGE)
                if max(image.size) > MAX_SIDE:
                    raise PhotoError(self.path, f"it is longer than {MAX_SIDE:,} px; crop it")
                yield image


def _shrunk_by_strips(image: ImageFile.ImageFile, shrink: int) -> Image.Image:
    rows = shrink * math.ceil(_STRIP_PIXELS / image.width / shrink)
    parts = [upright_pixels(strip, 1, shrink) for strip in strips_of(image, rows)]
    return Image.fromarray(np.vstack(parts))


def _heif_pixels(path: Path, shrink: int) -> Pixels:
    """The decoder's own buffer, already upright. Pillow would copy all of it three times."""
    import cv2
    from pillow_heif import open_heif

    pixels = np.asarray(open_heif(path))
    if shrink == 1:
        return pixels
    return cv2.resize(pixels, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)


def _formats_for(header: bytes) -> list[str]:
    """Pillow's readers to try. Each is imported only when those before it have declined."""
    if HEIF.match(header) and b"avif" not in header:
        from pillow_heif import register_heif_opener

        register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
        return ["HEIF"]
    return ["JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF"]


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong while a file is read into an error that says what to do."""
    try:
        yield
    except PhotoError:
        raise
    except Image.DecompressionBombError as error:
        raise PhotoError(path, _TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise PhotoError(path, "it is damaged, or no photo despite its name") from error
    except MemoryError as error:
        raise PhotoError(path, "there is not enough memory to decode it") from error
    except Exception as error:  # Decoders raise nearly every type on damaged input.
        detail = str(error).strip().partition("\n")[0]
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror.lower()
        elif "truncated" in detail.lower() or "end of file" in detail.lower():
            cause = "the file ends early; copy it from its source again"
        else:
            cause = f"the file is damaged ({detail}); copy it from its source again"
        raise PhotoError(path, cause) from error


def orientation_of(image: Image.Image) -> int:
    """The EXIF orientation, 1 to 8."""
    try:
        # The base method, since the PNG reader's own decodes every pixel to look for late tags.
        value = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except Exception:  # Damaged tags are common, and the picture is still good.
        return 1
    return int(value) if value in _TURNS else 1


def upright_pixels(image: Image.Image, orientation: int, shrink: int = 1) -> Pixels:
    """Any Pillow image as RGB: 8 bits deep, on white where transparent, shrunk and turned."""
    if image.mode.startswith(("I", "F")):
        image = _eight_bit_grey(image)
    if image.mode not in ("RGB", "RGBA", "L", "CMYK") or "transparency" in image.info:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    if shrink > 1:
        image = image.reduce(shrink)
    if image.mode == "RGBA":
        image, front = Image.new("RGB", image.size, "white"), image
        image.paste(front, mask=front)
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _eight_bit_grey(image: Image.Image) -> Image.Image:
    """Scanners keep 10 to 16 bits in these modes, so white is the next power of two up."""
    values = np.asarray(image)
    if image.mode == "F":
        values = np.nan_to_num(values * 255 if values.max() <= 1 else values).astype(np.int32)
    spare_bits = max(int(values.max()).bit_length() - 8, 0)
    return Image.fromarray((values.clip(0, None) >> spare_bits).astype(np.uint8))
