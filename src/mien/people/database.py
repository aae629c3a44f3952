"""The library's SQLite file: opening it, transactions, and its settings."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from mien.errors import LibraryError
from mien.geometry import Floats, Indices
from mien.models.catalogue import Pack, pack_named
from mien.models.weights import choose_pack

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"mien")
_ROWS_A_READ = 2048
_PATIENCE_SECONDS = 60  # for another process that is writing

LISTED = "(SELECT value FROM json_each(?))"  # takes `listed(...)`, of any length
Kept = TypeVar("Kept")


def listed(numbers: ArrayLike) -> str:
    return json.dumps(np.asarray(numbers).tolist())


def to_blob(values: ArrayLike | None) -> bytes:
    """Numbers as they are stored."""
    return np.asarray(values, "<f4").tobytes()


def from_blob(blob: bytes) -> Floats:
    """Stored numbers, as a flat array."""
    return np.frombuffer(blob, "<f4")


class Database:
    def __init__(self, path: Path, models: str | None = None) -> None:
        self.path, self.real_path = path, Path(os.path.realpath(path))
        self._kept: dict[object, object] = {}
        self._asked_for = models and pack_named(models).name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):  # SQLite gives its side files the same mode.
                os.close(os.open(self.real_path, os.O_CREAT | os.O_EXCL, 0o600))
            if not path.is_file():
                raise LibraryError(f"{path}: this is not a file; choose a file for the library")
            self._connection = sqlite3.connect(
                path, timeout=_PATIENCE_SECONDS, isolation_level=None
            )
        except (OSError, sqlite3.Error) as error:
            raise LibraryError(f"{path}: the library cannot be opened ({error})") from error
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        if self._is_blank():
            self.path.chmod(0o600)
            with suppress(LibraryError):  # SQLite does not wait for one that is doing the same.
                self.run("PRAGMA journal_mode = WAL")
            with self.transaction():
                if self._is_blank():  # Another process may have been quicker.
                    self._run_script("schema.sql")
                    self.run(f"PRAGMA application_id = {_APPLICATION_ID}")
                    self.run(f"PRAGMA user_version = {FORMAT_VERSION}")
            self.run("PRAGMA journal_mode = WAL")
        if self.value("PRAGMA application_id") != _APPLICATION_ID:
            raise LibraryError(f"{self.path}: this is no mien library; choose another file")
        if self.value("PRAGMA user_version") > FORMAT_VERSION:
            raise LibraryError(f"{self.path}: a newer mien wrote this library; upgrade mien")
        self.run("PRAGMA secure_delete = ON")
        while (version := self.value("PRAGMA user_version")) < FORMAT_VERSION:
            with self.transaction():  # Foreign keys are still off, so tables can be refilled.
                if self.value("PRAGMA user_version") == version:
                    self._run_script(f"to_format_{version + 1}.sql")
                    self.run(f"PRAGMA user_version = {version + 1}")
        for pragma in ("foreign_keys = ON", "temp_store = MEMORY", "cache_size = -32000"):
            self.run(f"PRAGMA {pragma}")
        if self._asked_for and (used := self.setting("pack")) not in (None, self._asked_for):
            raise LibraryError(
                f"{self.path}: this library uses the {used} pack; leave out --models, or change "
                f"it over with `mien models use {self._asked_for}`"
            )

    def _run_script(self, name: str) -> None:
        """sqlite3's own `executescript` would end the transaction."""
        for statement in Path(__file__).with_name(name).read_text(encoding="utf-8").split(";\n"):
            self.run(statement)

    def _is_blank(self) -> bool:
        return not self.value("SELECT count(*) FROM sqlite_schema")

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorname", "")
            if code == "SQLITE_NOTADB":
                cause = "this is no mien library; choose another file"
            elif code.startswith("SQLITE_BUSY"):
                cause = "another program is writing to the library; try again when it is done"
            elif code.startswith("SQLITE_CORRUPT"):
                cause = "the library is damaged; restore it from a backup, or choose another file"
            elif code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                cause = f"{error}; see that its disk has room, and try again"
            else:
                cause = str(error)
            raise LibraryError(f"{self.path}: {cause}") from error

    def run(self, sql: str, *values: object) -> list[Any]:
        """The rows of one statement."""
        with self._explained():
            return self._connection.execute(sql, values).fetchall()

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """One statement, for each row of values."""
        with self._explained():
            self._connection.executemany(sql, rows)

    def value(self, sql: str, *values: object) -> Any:
        """The first value that a statement gives, or None."""
        return next(iter(self.column(sql, *values)), None)

    def column(self, sql: str, *values: object) -> list[Any]:
        """The first value of each row."""
        return [row[0] for row in self.run(sql, *values)]

    def integers(self, columns: Sequence[str], source: str, *values: object) -> Indices:
        """Integer columns (C, N), without the cost of a Python object for each value."""
        joined = ", ".join(f"coalesce(group_concat({column}), '')" for column in columns)
        (texts,) = self.run(f"SELECT {joined} FROM {source}", *values)
        return np.array([np.fromstring(text, np.int64, sep=",") for text in texts])

    def kept(self, make: "Callable[[Database], Kept]") -> Kept:
        """What `make` gives, made once for this connection."""
        if make not in self._kept:
            self._kept[make] = make(self)
        return cast(Kept, self._kept[make])

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[None]:
        """All or nothing. Inside another transaction, it is part of that one.

        One that is not `writing` waits for nobody, and sees the file as it was when it began.
        """
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE" if writing else "BEGIN")
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            self._connection.rollback()
            raise

    def setting(self, key: str) -> Any:
        return self.value("SELECT value FROM settings WHERE key = ?", key)

    def set(self, key: str, value: object) -> None:
        self.run("REPLACE INTO settings VALUES (?, ?)", key, value)

    @property
    def pack(self) -> Pack:
        """The pack that the library uses or, while it is empty, would start on."""
        return choose_pack(self.setting("pack") or self._asked_for)

    def commit_to(self, pack: Pack) -> None:
        """Binds the library to the pack of the descriptors that are about to be stored."""
        used = self.setting("pack")
        if used is None:
            self.cutoff_for(pack)  # No library starts on a model that cannot match faces yet.
            self.set("pack", pack.name)
            self.set("fell_back", self.fell_back_to(pack))
        elif used != pack.name:
            raise LibraryError(f"{self.path}: its pack changed to {used} meanwhile; try again")

    def fell_back_to(self, pack: Pack) -> bool:
        """Whether this pack is in use only because the default's weights could not be had."""
        stored = self.setting("fell_back")
        return bool(not self._asked_for and pack.name == "offline" if stored is None else stored)

    def require_one_pack(self) -> None:
        """Descriptors of different models are never compared."""
        if self._asked_for:
            self.cutoff_for(self.pack)
        if self.setting("switching"):
            raise LibraryError(
                f"{self.path}: it is part of the way to another pack; "
                f"finish with `mien models use {self.pack.name}`"
            )

    @property
    def cutoff(self) -> float:
        """The distance below which faces match: the calibrated one, or else the pack's."""
        return self.cutoff_for(self.pack)

    def cutoff_for(self, pack: Pack) -> float:
        """It refuses a user's own model that has not been calibrated."""
        return pack.cutoff(self.setting(f"cutoff {pack.name}"), self.path)

    @property
    def threshold(self) -> float:
        """The least score of a face: the calibrated one, or else the pack's."""
        pack = self.pack
        return float(self.setting(f"threshold {pack.name}") or pack.detector.threshold)

    def descriptors(self, faces: Indices, into: Floats | None = None) -> Floats:
        """The rows (N, D) for these ids, which are in order. SQLite joins many into one value."""
        if into is None:
            into = np.empty((len(faces), self.pack.descriptor.length), np.float32)
        sql = f"""SELECT CAST(group_concat(descriptor, '') AS BLOB)
            FROM (SELECT descriptor FROM descriptors WHERE id IN {LISTED} ORDER BY id)"""
        for start in range(0, len(faces), _ROWS_A_READ):
            some = slice(start, start + _ROWS_A_READ)
            into[some] = from_blob(self.value(sql, listed(faces[some]))).reshape(into[some].shape)
        return into
