"""Hidden files that are still being written, and clearing away those of killed processes."""

import os
import platform
import re
import secrets
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_MACHINE = f"{zlib.crc32(platform.node().encode(errors='replace')):08x}"  # Folders may be shared.
_DRAFT = re.compile(r"\.mien-(?:([0-9a-f]{8})-(\d{1,9})-)?[0-9a-f]{12}\.part")
_ABANDONED_SECONDS = 24 * 3600  # for a draft whose process cannot be asked after


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A new hidden path, named after this process. Whatever is left there is removed."""
    _tidy_once(folder.absolute())
    draft = folder / f".mien-{_MACHINE}-{os.getpid()}-{secrets.token_hex(6)}.part"
    try:
        yield draft
    finally:
        with suppress(OSError):  # It has been renamed, or could never be made.
            draft.unlink()


def remove_abandoned_drafts(folder: Path) -> None:
    with suppress(OSError):
        for draft in filter(None, map(_DRAFT.fullmatch, os.listdir(folder))):  # noqa: PTH208
            with suppress(OSError):
                if _is_abandoned(folder / draft[0], *draft.groups()):
                    (folder / draft[0]).unlink()


_tidy_once = cache(remove_abandoned_drafts)


def _is_abandoned(draft: Path, machine: str | None, process: str | None) -> bool:
    if process and machine == _MACHINE and os.name == "posix":
        try:
            os.kill(int(process), 0)  # This only asks whether it exists.
        except ProcessLookupError:
            return True
    return time.time() - draft.lstat().st_ctime > _ABANDONED_SECONDS
