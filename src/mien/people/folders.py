"""Exporting a folder for each person. It removes only what it made, and never a last copy."""

# ruff: noqa: PTH116, PTH118, PTH119, PTH122, PTH211 (pathlib would double the time of an export)

import os
import shutil
import stat
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mien.errors import MienError
from mien.media.drafts import draft_in, remove_abandoned_drafts
from mien.media.folders import stamp_of
from mien.media.manifest import SEEN_ONCE, Entry, Manifest, read_manifest, write_manifest
from mien.media.names import UniqueNames
from mien.media.parallel import Progress
from mien.media.writing import atomically
from mien.people.database import Database
from mien.people.persons import label_of

_UNFINISHED = ".mien-export.unfinished"


@dataclass(frozen=True)
class Exported:
    folders: int
    files: int
    out_of_reach: int  # photos whose file cannot be found now


def check_folder(out: Path) -> None:
    """Raises if an export cannot go here."""
    if out.exists() and not out.is_dir():
        raise MienError(f"{out}: this is a file; choose a folder")


def export_folders(
    db: Database,
    out: Path,
    photos: Sequence[int] | None = None,
    copy: bool = False,
    progress: Progress | None = None,
) -> Exported:
    """Makes `out` show these photos and those that it already shows, or else every photo."""
    check_folder(out)
    out.mkdir(parents=True, exist_ok=True)
    before, unfinished = _still_as_made(out), out / _UNFINISHED
    # A stopped export may have taken photos out that it had yet to put back elsewhere.
    meant = read_manifest(out) if unfinished.exists() else before
    shown = [entry for files in meant.values() for entry in files.values()]
    entries, intact, out_of_reach = _sources(db, photos, shown, copy or not _takes_links(out))
    last_copies = {
        folder: {name: e for name, e in files.items() if e.is_copy and e.digest not in intact}
        for folder, files in before.items()
    }
    plan = _plan(_albums(db), entries, out, before, last_copies)

    unfinished.touch()
    for folder, files in before.items():
        for name, entry in files.items():
            if plan.get(folder, {}).get(name) != entry:
                (out / folder / name).unlink()
        if folder not in plan:
            remove_abandoned_drafts(out / folder)
            with suppress(OSError):  # The user has put something of their own in it.
                (out / folder).rmdir()
    # The record comes first, so that whatever an interrupted export has made is on it.
    write_manifest(out, {folder: {} for folder in before if (out / folder).is_dir()} | plan)
    done, total = 0, sum(map(len, plan.values()))
    for folder, files in plan.items():
        (place := out / folder).mkdir(exist_ok=True)
        for name, entry in files.items():
            _make(os.path.join(place, name), entry)
            done += 1
            if progress:
                progress(done, total)
    unfinished.unlink(missing_ok=True)
    return Exported(len(plan), total, out_of_reach)


def _still_as_made(out: Path) -> Manifest:
    """The manifest's entries that nobody has changed. Their names come from the disk alone."""
    recorded = read_manifest(out)
    return {
        folder.name: {
            path.name: entry
            for path in folder.iterdir()
            if (entry := recorded[folder.name].get(path.name)) and entry.is_at(path)
        }
        for folder in out.iterdir()
        if folder.name in recorded and folder.is_dir() and not folder.is_symlink()
    }


def _takes_links(out: Path) -> bool:
    """FAT drives have none, nor has Windows outside developer mode."""
    with draft_in(out) as probe, suppress(OSError):
        probe.symlink_to("nowhere")
        return True
    return False


def _sources(
    db: Database, photos: Sequence[int] | None, shown: list[Entry], copy: bool
) -> tuple[dict[int, Entry], set[str], int]:
    """Each photo's entry, the digests whose original is safe, and how many are out of reach."""
    places = defaultdict(list)
    for photo, digest, path, stamp in db.run(
        """SELECT id, lower(hex(digest)), path, stamp
        FROM files JOIN photos ON id = photo ORDER BY path"""
    ):
        places[photo, digest].append((os.fsdecode(path), stamp))
    earlier, asked = {entry.digest: entry for entry in shown}, set(photos or ())
    earlier_paths = {entry.source for entry in shown}
    # A photo that was edited in place lives on in its later version.
    versions = db.run(
        """SELECT DISTINCT lower(hex(a.digest)), lower(hex(b.digest))
        FROM sightings AS x JOIN sightings AS y ON x.face = y.face AND x.photo < y.photo
        JOIN photos AS a ON a.id = x.photo JOIN photos AS b ON b.id = y.photo"""
    )
    later = {new for _, new in versions}
    entries, intact, out_of_reach = {}, set(), 0
    for (photo, digest), files in places.items():
        was_shown = digest in earlier or any(path in earlier_paths for path, _ in files)
        is_wanted = photos is None or photo in asked or was_shown
        if not (is_wanted or digest in later):
            continue
        found = [(path, status, stamp) for path, stamp in files if (status := _status_of(path))]
        unchanged = [each for each in found if stamp_of(each[1]) == each[2]]
        intact |= {digest} if unchanged else set()
        if not is_wanted:
            continue
        old = earlier.get(digest)
        out_of_reach += not found
        if old and not unchanged:  # An unplugged drive takes nothing out of the export.
            if old.is_copy:
                continue  # It stays where it is, as a last copy.
            entries[photo] = old
        elif found:
            path, status, _ = (unchanged or found)[0]
            is_copy = copy or bool(old and old.is_copy)
            entries[photo] = Entry(path, digest, status.st_size, status.st_mtime, is_copy)
    return entries, intact | {old for old, new in versions if new in intact}, out_of_reach


def _status_of(path: str) -> os.stat_result | None:
    """None unless a file can be reached there."""
    with suppress(OSError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):
            return status
    return None


def _albums(db: Database) -> list[tuple[str, set[int]]]:
    """Each folder's label and photos. A photo whose faces all fit nobody goes to the shared one."""
    photos_of = defaultdict[tuple[int, str | None], set[int]](set)
    unplaced, seen_once = set[int](), set[int]()
    for person, name, photo in db.run(
        """SELECT person, name, photo FROM sightings JOIN faces ON faces.id = face
        LEFT JOIN people ON people.id = person WHERE photo IN (SELECT photo FROM files)
        AND (person IS NOT NULL OR NOT confirmed) ORDER BY name IS NULL, person"""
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
    before: Manifest,
    kept: Manifest,
) -> Manifest:
    plan = {folder: files for folder, files in kept.items() if files}
    folder_names = UniqueNames(_others_in(out, before))
    for label, photos in albums:
        if sources := {entries[photo] for photo in photos if photo in entries}:
            folder = folder_names.claim(label)
            files = plan.setdefault(folder, {})
            names = UniqueNames([*files, *_others_in(out / folder, before.get(folder, {}))])
            for entry in sorted(sources):
                files[names.claim(*os.path.splitext(os.path.basename(entry.source)))] = entry
    return plan


def _others_in(folder: Path, ours: Collection[str]) -> list[str]:
    return [path.name for path in folder.glob("*") if path.name not in ours]


def _make(path: str, entry: Entry) -> None:
    if os.path.lexists(path):
        return
    if entry.is_copy:
        with atomically(Path(path)) as draft:
            shutil.copy2(entry.source, draft)
    else:
        os.symlink(entry.source, path)
