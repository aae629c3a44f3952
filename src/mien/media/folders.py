"""Walking the user's folders for files that may be photos."""

import json
import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

from mien.errors import MienError

PathLike: TypeAlias = str | os.PathLike[str]

MANIFEST = ".mien-export.json"  # lists the folders that an export made beside it
_SYSTEM_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


@dataclass(frozen=True)
class Found:
    """A file, or a path that could not be looked at."""

    path: str  # as the user would write it
    real: str = ""  # absolute, with no link in it
    stamp: str = ""  # changes whenever the content may have
    error: str | None = None


def stamp_of(status: os.stat_result) -> str:
    """Tag editors often restore the modification time, but cannot restore the change time."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def read_manifest(folder: Path) -> dict[str, Any]:
    """What an earlier export noted in this folder, or nothing."""
    path = folder / MANIFEST
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        if all(isinstance(files, dict) for files in manifest["folders"].values()):
            return manifest
    except (FileNotFoundError, NotADirectoryError):
        return {"folders": {}}
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise MienError(f"{path}: this record of an export is damaged; delete the exported folder")


def walk(paths: Iterable[PathLike], *, named_exports: bool = True) -> Iterator[Found]:
    """Every file at or under the paths, in name order, but for hidden ones and mien's exports.

    Without `named_exports`, an export's files are left out even when they are given by name.
    """
    visited: set[str] = set()
    exported_in = cache(lambda folder: read_manifest(Path(folder))["folders"])

    def is_export(folder: str) -> bool:
        parent, name = os.path.split(folder)
        return name in exported_in(parent)

    def visit(path: str, real: str, named: bool) -> Iterator[Found]:
        try:
            status = os.stat(real)  # noqa: PTH116 (pathlib would double the time of a rescan)
            if not named and getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN:
                return
            if stat.S_ISREG(status.st_mode):
                yield Found(path, real, stamp_of(status))
            elif stat.S_ISDIR(status.st_mode) and real not in visited:
                visited.add(real)
                if (named and named_exports) or not is_export(real):
                    yield from visit_folder(path, real)
        except OSError as error:
            if named or not isinstance(error, FileNotFoundError):  # A dead link is no photo.
                yield Found(path, error=(error.strerror or str(error)).lower())

    def visit_folder(path: str, real: str) -> Iterator[Found]:
        for entry in sorted(os.scandir(real), key=lambda entry: entry.name):
            if _is_shown(entry.name):
                target = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                yield from visit(os.path.join(path, entry.name), target, False)  # noqa: PTH118

    for path in dict.fromkeys(os.fspath(path) for path in paths):
        if named_exports or not is_export(os.path.realpath(Path(path).parent)):
            yield from visit(path, os.path.realpath(path), True)


def person_folders(folder: PathLike) -> list[tuple[str, Path]]:
    """The name and path of each subfolder, where a folder has one for each person."""
    if not Path(folder).is_dir():
        raise MienError(f"{folder}: there is no such folder")
    found = [
        (p.name, p) for p in sorted(Path(folder).iterdir()) if p.is_dir() and _is_shown(p.name)
    ]
    if not found:
        raise MienError(f"{folder}: it has no subfolders; put each person's photos in their own")
    return found


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS
