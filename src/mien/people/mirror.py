"""The library's faces as arrays in memory, so that a correction costs only what it changes."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from mien.geometry import Floats, Indices, Mask
from mien.people.database import LISTED, Database, listed
from mien.people.labels import NOBODY, Company, by_label, distinct, group_means
from mien.vision.descriptors import normalised

Derived = TypeVar("Derived")

_COLUMNS = ("id", "scene", "sure", "side_view", "confirmed", "home", "guess", "carried")
_FILLED = [f"coalesce({column}, {NOBODY})" for column in _COLUMNS]
_RESHAPING = ("INSERT ON descriptors", "DELETE ON faces", "INSERT ON files", "DELETE ON files")


def mirror_of(db: Database) -> "Mirror":
    """The faces as they are now. The arrays hold until the next call, and are only to be read."""
    mirror = db.kept(Mirror)
    with db.transaction(writing=False):
        db.require_one_pack()
        mirror.catch_up()
    return mirror


def store_people(db: Database, column: str, faces: Indices, people: Indices) -> None:
    """Sets the `home` or the `guess` of the faces with these ids."""
    sql = f"UPDATE faces SET {column} = nullif(?, {NOBODY}) WHERE id IN {LISTED}"
    db.run_many(sql, ((who, listed(ids)) for who, ids in by_label(people, faces).items()))


class Mirror:
    """A row for each face, in order of id. NOBODY stands for NULL."""

    state: object  # is replaced whenever a row may have changed

    def __init__(self, db: Database) -> None:
        self._db, self._turn = db, 0
        self._version: int | None
        self._start_over()

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def dismissed(self) -> Mask:
        """What the user called no face."""
        dismissed: Mask = self.confirmed & (self.homes == NOBODY)
        return dismissed

    def rows_of(self, ids: Indices) -> Indices:
        return np.searchsorted(self.ids, ids)

    def clearest(self, rows: Indices) -> Indices:
        """The sure faces among these, or all if none is."""
        return rows[self.sure[rows]] if self.sure[rows].any() else rows

    def beside(self, rows: Indices) -> tuple[Indices, Indices]:
        """Each of these rows, paired with each row of its scene, itself included."""
        return self._company.beside(rows)

    def rejections(self, *, implied: bool = True) -> tuple[Indices, Indices]:
        """Rows, and a person whom each is not."""
        source = "rejections" if implied else "rejections WHERE NOT implied"
        faces, people = self._db.integers(["face", "person"], source)
        return self.rows_of(faces), people

    @cached_property
    def appearances(self) -> tuple[Indices, Indices]:
        """Rows, and a photo with a file that shows each."""
        source = "sightings WHERE face NOT NULL AND +photo IN (SELECT photo FROM files)"
        faces, photos = self._db.integers(["face", "photo"], source)
        return self.rows_of(faces), photos

    def means(self, kind: str, labels: Indices) -> Floats:
        """By label, its faces' mean at length 1. Only those that changed for this kind are made."""
        before, means = self._means.get(kind, (labels[:0], self.descriptors[:0]))
        before = np.pad(before, (0, len(labels) - len(before)), constant_values=NOBODY)
        if (missing := labels.max(initial=0) + 1 - len(means)) > 0:
            means = np.pad(means, ((0, missing + len(means) // 8), (0, 0)))
        moved = labels != before
        stale = distinct(np.concatenate([before[moved], labels[moved]]))
        stale = stale[stale != NOBODY]
        among = np.where(np.isin(labels, stale), labels, NOBODY)
        names, fresh, _ = group_means(self.descriptors, among)
        means[stale] = 0
        means[names] = normalised(fresh)
        self._means[kind] = labels.copy(), means
        return means

    def derived(self, make: Callable[[], Derived]) -> Derived:
        """What `make` gives, kept for as long as each row holds the same descriptor."""
        return cast(Derived, self._derived.setdefault(make, make()))

    def catch_up(self) -> None:
        """Reads what this connection has changed or, if another has written, every face."""
        db = self._db
        if not db.value("SELECT 1 FROM sqlite_temp_schema WHERE name = 'mirrored'"):
            self._watch()
        turn, reshaped = db.run("SELECT turn, reshaped FROM mirrored")[0]
        if turn != self._turn:  # What was read last time has been rolled back.
            self._start_over()
        version = db.value("PRAGMA data_version")
        touched = db.value("SELECT EXISTS (SELECT 1 FROM touched)")
        if reshaped or version != self._version:
            self._read_all()
        elif touched:
            changed = db.integers(_FILLED, "faces WHERE id IN touched")
            self._table[:, self.rows_of(changed[0])] = changed
        else:
            return
        self.ids, self.scenes, *flags, self.homes, self.guesses, self.carried = self._table
        self.sure, self.side_view, self.confirmed = (flag > 0 for flag in flags)
        self.people = np.where(self.guesses == NOBODY, self.homes, self.guesses)
        self._version, self.state = version, object()
        if reshaped or touched or turn != self._turn:
            self._turn += 1
            db.run("DELETE FROM touched")
            db.run("UPDATE mirrored SET turn = ?, reshaped = false", self._turn)

    def _watch(self) -> None:
        """These tables are the connection's own, and roll back with the changes that they note."""
        self._db.run("CREATE TEMP TABLE mirrored AS SELECT -1 AS turn, false AS reshaped")
        self._db.run("CREATE TEMP TABLE touched (face INTEGER)")
        notes = dict.fromkeys(_RESHAPING, "UPDATE mirrored SET reshaped = true")
        notes["UPDATE ON faces"] = "INSERT INTO touched VALUES (new.id)"
        for number, (event, note) in enumerate(notes.items()):
            self._db.run(f"CREATE TEMP TRIGGER mirror_{number} AFTER {event} BEGIN {note}; END")

    def _start_over(self) -> None:
        self._version, self._serial = None, 0
        self._table: Indices = np.empty((len(_COLUMNS), 0), np.int64)
        self._room: Floats = np.empty((0, 1), np.float32)
        self.descriptors = self._room
        self._means: dict[str, tuple[Indices, Floats]] = {}
        self._derived: dict[object, object] = {}

    def _read_all(self) -> None:
        """Descriptors are read once each, unless a face has gone or was described again."""
        db, known = self._db, self._table[0]
        table = db.integers(_FILLED, "faces")
        table = table[:, np.argsort(table[0], kind="stable")]
        first_new = db.value("SELECT min(+id) FROM descriptors WHERE serial > ?", self._serial)
        if not len(known) or not (
            np.array_equal(table[0, : len(known)], known) and (first_new or 2**63) > known[-1]
        ):
            self._start_over()
        self._read_descriptors(table[0])
        self._table = np.ascontiguousarray(table)
        self._serial = db.value("SELECT coalesce(max(serial), 0) FROM descriptors")
        for name in ("appearances", "_company"):
            vars(self).pop(name, None)

    def _read_descriptors(self, ids: Indices) -> None:
        """Adds the rows that are missing. Room to spare takes no memory until it is written."""
        start = len(self.descriptors)
        if len(ids) > len(self._room):
            self._room = np.empty((2 * len(ids), self._db.pack.descriptor.length), np.float32)
            self._room[:start] = self.descriptors
        self._db.descriptors(ids[start:], self._room[start : len(ids)])
        self.descriptors = self._room[: len(ids)]

    @cached_property
    def _company(self) -> Company:
        return Company(self.scenes)
