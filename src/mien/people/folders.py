"""Exporting a folder for each person. A manifest says what is mien's to replace or remove."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

from mien.errors import MienError
from mien.media.folders import MANIFEST, read_manifest
from mien.media.names import UniqueNames
from mien.media.writing import atomically
from mien.people.database import Database
from mien.people.persons import label_of, paths_by_photo
from mien.people.reading import Progress

SEEN_ONCE = "Seen once"
_CLOCK_SLACK_SECONDS = 2  # FAT drives round a copy's time


class Entry(NamedTuple):
    """A link or copy: its source, and the source's size and time, which a copy shares."""

    source: str
    size: int
    modified: float

    @classmethod
    def of(cls, path: Path) -> "Entry":
        status = path.stat()
        return cls(str(path), status.st_size, status.st_mtime)

    def is_like(self, other: "Entry") -> bool:
        return (
            self.size == other.size and abs(self.modified - other.modified) <= _CLOCK_SLACK_SECONDS
        )


Plan: TypeAlias = dict[str, dict[str, Entry]]  # by folder, then by file name


@dataclass(frozen=True)
class Exported:
    folders: int
    files: int
    out_of_reach: int  # photos whose file cannot be found now


def export_folders(
    db: Database,
    out: Path,
    photos: Sequence[int] | None = None,
    copy: bool = False,
    progress: Progress | None = None,
) -> Exported:
    """Makes `out` show these photos and those that it already shows, or else every photo."""
    if out.exists() and not out.is_dir():
        raise MienError(f"{out}: this is a file; choose a folder")
    before = _still_as_made(out)
    earlier = {entry.source: entry for files in before.values() for entry in files.values()}
    asked, entries, originals, out_of_reach = set(photos or ()), {}, [], 0
    for photo, paths in paths_by_photo(db).items():
        shown = [earlier[str(path)] for path in paths if str(path) in earlier]
        if photos is not None and photo not in asked and not shown:
            continue
        if source := next(filter(os.path.isfile, paths), None):
            entries[photo] = Entry.of(source)
            originals.append(entries[photo])
        else:  # An unplugged drive takes nothing out of the export.
            out_of_reach += 1
            entries |= {photo: shown[0]} if shown else {}
    plan = _plan(_albums(db), entries, out, before, _last_copies(out, before, originals))

    for folder, files in before.items():
        _clear(out / folder, files, plan.get(folder, {}), copy)
    # The record comes first, so that whatever an interrupted export has made is on it.
    record: Plan = {folder: {} for folder in before if (out / folder).is_dir()} | plan
    with atomically(out / MANIFEST) as draft:
        draft.write_text(json.dumps({"format": 1, "folders": record}), encoding="ascii")
    wanted = [(out / d / name, entry) for d, files in plan.items() for name, entry in files.items()]
    for done, (path, entry) in enumerate(wanted, 1):
        if not os.path.lexists(path):
            _make(path, Path(entry.source), copy)
        if progress:
            progress(done, len(wanted))
    return Exported(len(plan), len(wanted), out_of_reach)


def _still_as_made(out: Path) -> Plan:
    """The manifest's entries that nobody has changed. Any other file is the user's."""
    recorded = read_manifest(out)["folders"]
    folders = [path for path in out.glob("*") if path.is_dir() and not path.is_symlink()]
    plan: Plan = {folder.name: {} for folder in folders if folder.name in recorded}
    for folder, files in plan.items():
        for path in (out / folder).iterdir():
            if path.name in recorded[folder]:
                entry = Entry(*recorded[folder][path.name])
                if path.is_symlink():
                    unchanged = str(path.readlink()).removeprefix("\\\\?\\") == entry.source
                else:
                    unchanged = path.is_file() and entry.is_like(Entry.of(path))
                files |= {path.name: entry} if unchanged else {}
    return plan


def _last_copies(out: Path, before: Plan, originals: list[Entry]) -> Plan:
    """The copies whose original cannot be found. They may be all that is left, so they stay."""
    by_size = defaultdict(list)
    for original in originals:
        by_size[original.size].append(original)
    last: Plan = {}
    for folder, files in before.items():
        for name, entry in files.items():
            spare = os.path.lexists(entry.source) or any(map(entry.is_like, by_size[entry.size]))
            if not spare and not (out / folder / name).is_symlink():
                last.setdefault(folder, {})[name] = entry
    return last


def _albums(db: Database) -> list[tuple[str, set[int]]]:
    """Each folder's label and photos. A photo whose faces all fit nobody goes to the shared one."""
    photos_of = defaultdict[tuple[int, str | None], set[int]](set)
    unplaced, seen_once = set[int](), set[int]()
    for person, name, photo in db.run(
        """SELECT person, name, photo FROM sightings JOIN faces ON faces.id = face
        LEFT JOIN people ON people.id = person WHERE photo IN (SELECT photo FROM files)
        ORDER BY name IS NULL, person"""
    ):
        (unplaced if person is None else photos_of[person, name]).add(photo)
    albums = []
    for (person, name), photos in photos_of.items():
        if name or len(photos) > 1:
            albums.append((label_of(person, name), photos))
        else:
            seen_once |= photos
    return [*albums, (SEEN_ONCE, seen_once | unplaced.difference(*photos_of.values()))]


def _plan(
    albums: list[tuple[str, set[int]]],
    entries: dict[int, Entry],
    out: Path,
    before: Plan,
    kept: Plan,
) -> Plan:
    plan = dict(kept)
    folder_names = UniqueNames(_others_in(out, before))
    for label, photos in albums:
        if sources := {entries[photo] for photo in photos if photo in entries}:
            folder = folder_names.claim(label)
            files = plan.setdefault(folder, {})
            names = UniqueNames([*files, *_others_in(out / folder, before.get(folder, {}))])
            for entry in sorted(sources.difference(files.values())):
                source = Path(entry.source)
                files[names.claim(source.stem, source.suffix)] = entry
    return plan


def _others_in(folder: Path, ours: Collection[str]) -> list[str]:
    return [path.name for path in folder.glob("*") if path.name not in ours]


def _clear(folder: Path, files: dict[str, Entry], plan: dict[str, Entry], copy: bool) -> None:
    """Removes the links and copies that the plan does not hold as they are."""
    for name, entry in files.items():
        path, planned = folder / name, plan.get(name)
        if planned is None:
            stale = True
        elif path.is_symlink():
            stale = planned.source != entry.source or (copy and path.exists())
        else:
            stale = planned != entry and os.path.lexists(planned.source)
        if stale:
            path.unlink()
    if not plan:
        with suppress(OSError):  # The user has put something of their own in it.
            folder.rmdir()


def _make(path: Path, source: Path, copy: bool) -> None:
    path.parent.mkdir(exist_ok=True)
    if not copy:
        with suppress(OSError):  # FAT drives, and Windows without developer mode, have no links.
            path.symlink_to(source)
    if not path.is_symlink() and source.exists():
        with atomically(path) as draft:
            shutil.copy2(source, draft)
