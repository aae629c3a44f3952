"""Walking the user's folders for files that may be photos."""

# ruff: noqa: PTH112, PTH116, PTH118, PTH120 (pathlib would double the time of a rescan)

import errno
import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import TypeAlias

from mien.errors import MienError
from mien.media.manifest import SEEN_ONCE, Entry, read_manifest

PathLike: TypeAlias = str | os.PathLike[str]

_SYSTEM_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_LEADS_NOWHERE = {errno.ENOENT, errno.ENOTDIR, errno.ELOOP}  # Such a link is no photo.


@dataclass(frozen=True, slots=True)
class Found:
    """A file, or a path that could not be looked at."""

    path: str  # as the user would write it
    real: str = ""  # absolute, with no link in it
    stamp: str = ""  # changes whenever the content may have
    named: bool = False  # given by name, rather than met in a folder
    exported: bool = False  # a link or copy that an export made and may remove
    error: str | None = None


def stamp_of(status: os.stat_result) -> str:
    """Tag editors often restore the modification time, but cannot restore the change time."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def digest_of(path: Path) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def walk(paths: Iterable[PathLike]) -> Iterator[Found]:
    """Every file at or under the paths, in name order, but for hidden ones.

    What an export made is left out too, unless the file or its person's folder is named.
    """
    visited: set[str] = set()
    manifest_in = cache(lambda folder: read_manifest(Path(folder)))

    @cache
    def exported_in(folder: str) -> dict[str, Entry]:
        out, person = os.path.split(folder)
        return manifest_in(out).get(person, {})

    def is_exported(file: str) -> bool:
        folder, _, name = file.rpartition(os.sep)
        entry = exported_in(folder or os.sep).get(name)
        return entry is not None and entry.is_at(Path(file))

    # `place` is the path with the links in its folders resolved, and `real` with its own too.
    named = dict.fromkeys(os.fspath(path) for path in paths)
    waiting = [(path, _place_of(path), True, 0) for path in reversed(named)]
    while waiting:  # Recursion would end at a depth of a few hundred folders.
        path, place, is_link, depth = waiting.pop()
        try:
            status = os.stat(place if depth else path)
            if depth and getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN:
                continue
            real = os.path.realpath(place if depth else path) if is_link else place
            if stat.S_ISREG(status.st_mode):
                exported = is_exported(place) or (real != place and is_exported(real))
                if depth <= 1 or not exported:
                    yield Found(path, real, stamp_of(status), depth == 0, exported)
            elif stat.S_ISDIR(status.st_mode):
                if real not in visited:
                    visited.add(real)
                    inside = os.path.join(path, "")
                    waiting += [
                        (inside + entry.name, entry.path, entry.is_symlink(), depth + 1)
                        for entry in sorted(os.scandir(real), key=attrgetter("name"), reverse=True)
                        if _is_shown(entry.name)
                    ]
            elif depth == 0:
                yield Found(path, error="this is not an ordinary file")
        except MienError as error:
            yield Found(path, error=str(error))
        except OSError as error:
            if depth == 0 or error.errno not in _LEADS_NOWHERE:
                yield Found(path, error=(error.strerror or str(error)).lower())


def _place_of(path: str) -> str:
    return os.path.join(os.path.realpath(os.path.dirname(path)), Path(path).name)


def person_folders(folder: PathLike) -> list[tuple[str, Path]]:
    """The name and path of each subfolder, where a folder has one for each person."""
    root = Path(folder)
    if not root.is_dir():
        raise MienError(f"{folder}: there is no such folder")
    shared = [name for name in read_manifest(root) if name.startswith(SEEN_ONCE)]
    found = [(path.name, path) for path in subfolders(root) if path.name not in shared]
    if not found:
        raise MienError(f"{folder}: it has no subfolders; put each person's photos in their own")
    return found


def subfolders(folder: Path) -> list[Path]:
    """Those that a walk would enter."""
    return [
        path for path in sorted(folder.iterdir()) if _is_shown(path.name) and os.path.isdir(path)
    ]


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS
