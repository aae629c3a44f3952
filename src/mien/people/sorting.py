"""A sort from start to end: the scan, the groups, the names in XMP, and what came of them."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mien.errors import LibraryError
from mien.media.folders import Found, PathLike
from mien.media.kinds import Kind
from mien.media.parallel import Progress
from mien.people.cluster import Cluster
from mien.people.database import Database, listed
from mien.people.reading import PhotoResult, files_at
from mien.people.records import stored_photos
from mien.people.scan import Outcome, drop_vanished_files, scan
from mien.people.settling import begin_sort, finish_sort, settle
from mien.people.xmp_import import Imported, import_names

_PHOTOS_A_READ = 1000  # about 20 ms and 3 MB


@dataclass(frozen=True)
class Sorted:
    """What `Library.sort` met."""

    searched: int  # photos that were new to the library
    skipped: Counter[Kind]
    cancelled: bool
    imported: Imported  # names from XMP
    _outcomes: list[tuple[Found, Outcome]] = field(repr=False)
    _library: Path = field(repr=False)

    @cached_property
    def photos(self) -> list[PhotoResult]:
        """Every photo's file. Of more than 1,000, they are read when they are first asked for."""
        if not self._library.exists():
            raise LibraryError(f"{self._library}: it has gone, and with it the sort's photos")
        with closing(Database(self._library)) as db:
            return list(self.each_photo(db))

    @property
    def photo_ids(self) -> list[int]:
        return [photo for _, photo in self._outcomes if isinstance(photo, int)]

    @property
    def failures(self) -> list[PhotoResult]:
        """The files that could not be read."""
        return [PhotoResult(f.path, error=why) for f, why in self._outcomes if isinstance(why, str)]

    def each_photo(self, db: Database, *, described: bool = True) -> Iterator[PhotoResult]:
        """`photos`, without holding them all."""
        for start in range(0, len(self._outcomes), _PHOTOS_A_READ):
            batch = self._outcomes[start : start + _PHOTOS_A_READ]
            ids = [photo for _, photo in batch if isinstance(photo, int)]
            stored = stored_photos(db, ids, described=described)
            for file, outcome in batch:
                if isinstance(outcome, str):
                    yield PhotoResult(file.path, error=outcome)
                else:
                    yield PhotoResult(file.path, stored[outcome].size, stored[outcome].remembered)

    def sightings(self, db: Database) -> Counter[tuple[int | None, str | None]]:
        """How many faces these files have of each person and name, or of nobody."""
        rows = db.run(
            """SELECT person, (SELECT name FROM people WHERE id = person), count(*)
            FROM json_each(?) CROSS JOIN sightings ON photo = value
            CROSS JOIN faces ON faces.id = face
            WHERE person IS NOT NULL OR NOT confirmed GROUP BY person""",
            listed(sorted(self.photo_ids)),
        )
        return Counter({(person, name): faces for person, name, faces in rows})


def sort(
    db: Database,
    paths: Sequence[PathLike],
    prune: bool,
    progress: Progress | None,
    cancel: threading.Event | None,
    executor: Executor | None,
) -> Sorted:
    db.require_one_pack()
    files = [file for file in files_at(paths, db.real_path) if not file.exported]
    if isinstance(executor, Cluster):
        executor.check(db.pack, files)
    begin_sort(db)
    done = scan(db, files, progress, cancel, executor)
    if done.cancelled:
        settle(db)
    else:
        drop_vanished_files(db, paths, done, prune)
        finish_sort(db)
    imported = import_names(db, done)
    result = Sorted(
        done.searched, done.skipped, done.cancelled, imported, done.outcomes, db.real_path
    )
    if len(done.outcomes) <= _PHOTOS_A_READ:
        vars(result)["photos"] = list(result.each_photo(db))
    return result
