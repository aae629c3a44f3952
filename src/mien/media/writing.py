"""Writing files so that none is left half done and no photo is replaced."""

import errno
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, PngImagePlugin

from mien.errors import MienError
from mien.media.drafts import draft_in
from mien.media.kinds import SIGNATURE, Kind, kind_of

PICTURE_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A hidden path to write to, which takes the place of `path` if all goes well."""
    if not path.exists() and Path(os.path.realpath(path)).exists():  # No check has seen that file.
        raise MienError(f"{path}: it leads through a missing folder to a file that exists")
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_in(path.parent) as draft, failing_as(path, draft):
        yield draft
        draft.replace(path)


@contextmanager
def failing_as(path: Path, draft: Path | None = None) -> Iterator[None]:
    """Names `path` where the system would name no file, as on a full disk, or only a draft."""
    try:
        yield
    except OSError as error:
        named = (str(name) for name in (error.filename, error.filename2) if name)
        if error.errno in _NO_ROOM or str(draft) in named:
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def check_not_input(path: Path, *inputs: object) -> None:
    """Raises if writing here would replace one of the inputs, even one that mien made."""
    files = [Path(each) for each in inputs if isinstance(each, str | os.PathLike)]
    if path.exists() and any(each.exists() and path.samefile(each) for each in files):
        raise MienError(f"{path}: this is the input; choose another name for the result")


def check_picture_path(path: Path) -> None:
    """Raises unless `save_picture` may write here."""
    if path.suffix.lower() not in PICTURE_FORMATS:
        raise MienError(f"{path}: pictures are written as .jpg or .png; choose such a name")
    if path.exists() and kind_of(path) is not Kind.DRAWING:
        raise MienError(f"{path}: it exists and mien did not draw it; choose another name")


def save_picture(picture: Image.Image, path: Path) -> None:
    """Writes a JPEG or PNG. It replaces an earlier picture of mien's, but no other file."""
    check_picture_path(path)
    text, encoded = PngImagePlugin.PngInfo(), io.BytesIO()
    text.add_text("Comment", SIGNATURE)
    format_name = PICTURE_FORMATS[path.suffix.lower()]
    picture.save(
        encoded, format_name, quality=92, comment=SIGNATURE, pnginfo=text, compress_level=3
    )
    with atomically(path) as draft:
        draft.write_bytes(encoded.getvalue())
