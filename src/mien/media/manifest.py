"""The record that an export keeps of the links and copies that it made."""

import json
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from mien.errors import MienError
from mien.media.writing import atomically

MANIFEST = ".mien-export.json"
SEEN_ONCE = "Seen once"  # the one folder that is not a person's
_CLOCK_SLACK_SECONDS = 2  # FAT drives round a copy's time


class Entry(NamedTuple):
    """A link or a copy. A copy has its source's size and time."""

    source: str
    digest: str
    size: int
    modified: float
    is_copy: bool

    def is_at(self, path: Path) -> bool:
        """Whether the file is still as mien made it. Anything else there is the user's."""
        if path.is_symlink():
            return not self.is_copy and str(path.readlink()).removeprefix("\\\\?\\") == self.source
        if not (self.is_copy and path.is_file()):
            return False
        status = path.stat()
        on_time = abs(status.st_mtime - self.modified) <= _CLOCK_SLACK_SECONDS
        return on_time and status.st_size == self.size


Manifest: TypeAlias = dict[str, dict[str, Entry]]  # by folder, then by file name


def read_manifest(out: Path) -> Manifest:
    """What an earlier export made in this folder, or nothing."""
    try:
        folders = json.loads((out / MANIFEST).read_bytes())["folders"]
        return {
            folder: {name: _entry(values) for name, values in files.items()}
            for folder, files in folders.items()
        }
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        cause = "this record of an export is damaged; move the exported folder away"
        raise MienError(f"{out / MANIFEST}: {cause}") from None


def _entry(values: list[Any]) -> Entry:
    source, digest, size, modified, is_copy = values
    return Entry(str(source), str(digest), int(size), float(modified), bool(is_copy))


def write_manifest(out: Path, manifest: Manifest) -> None:
    with atomically(out / MANIFEST) as draft:
        draft.write_text(json.dumps({"format": 1, "folders": manifest}), encoding="ascii")
