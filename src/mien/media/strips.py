"""A large picture as strips of rows, so that shrinking it needs no further copy of all of it."""

import struct
import zlib
from collections.abc import Iterator
from typing import IO

from PIL import Image, ImageFile

_PIECE_BYTES = 2**16


def strips_of(image: ImageFile.ImageFile, rows: int) -> Iterator[Image.Image]:
    """From the top down. A PNG of the usual kind is never in memory whole."""
    is_plain = image.format == "PNG" and any(tile.args in ("RGB", "RGBA") for tile in image.tile)
    if is_plain and not image.info.keys() & {"interlace", "transparency"}:
        yield from _png_strips(image, rows)
    else:
        for top in range(0, image.height, rows):
            yield image.crop((0, top, image.width, min(top + rows, image.height)))


def _png_strips(image: ImageFile.ImageFile, rows: int) -> Iterator[Image.Image]:
    """Each row is stored as its difference from the one above, so that one is decoded with it."""
    assert image.fp is not None
    width, stride = image.width, 1 + image.width * len(image.mode)  # A filter's number comes first.
    pieces, inflater = _png_data(image.fp, image.tile[0].offset), zlib.decompressobj()
    above = bytes(stride)
    for top in range(0, image.height, rows):
        data, count = bytearray(above), 1 + min(rows, image.height - top)
        while missing := count * stride - len(data):
            piece = inflater.unconsumed_tail or next(pieces, b"")
            if not (inflated := inflater.decompress(piece, missing)) and not piece:
                raise EOFError("it is truncated")
            data += inflated
        stored = zlib.compress(data, 0)  # Pillow undoes the filters only as it inflates.
        strip = Image.frombytes(image.mode, (width, count), stored, "zip", image.mode)
        above = b"\0" + strip.crop((0, count - 1, width, count)).tobytes()
        yield strip.crop((0, 1, width, count))


def _png_data(file: IO[bytes], start: int) -> Iterator[bytes]:
    """The content of the IDAT chunks, of which the first begins at `start`."""
    file.seek(start - 8)
    while (header := file.read(8)).endswith(b"IDAT"):
        (left,) = struct.unpack_from(">I", header)
        while piece := file.read(min(left, _PIECE_BYTES)):
            left -= len(piece)
            yield piece
        file.read(4)  # its checksum
