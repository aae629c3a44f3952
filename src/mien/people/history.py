"""Recording what a correction changes, so that it can be undone."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mien.errors import LibraryError
from mien.geometry import Indices
from mien.people.database import Database
from mien.people.settling import resettle, settle

# Triggers note each row's first former state, so that no correction can forget to.
_WATCHES = (
    ("UPDATE ON people", "former_names", "old.id, old.name, old.hidden"),
    ("UPDATE OF home, confirmed ON faces", "former_homes", "old.id, old.home, old.confirmed"),
    ("INSERT ON rejections", "former_rejections", "new.face, new.person, NULL"),
    ("DELETE ON rejections", "former_rejections", "old.face, old.person, old.implied"),
)


@dataclass(frozen=True)
class Step:
    """A correction that can be undone."""

    id: int
    verb: str


@contextmanager
def undoable(db: Database, verb: str) -> Iterator[None]:
    """One transaction and one step of the history, after which the guesses are up to date."""
    with db.transaction():
        settle(db)
        # No id is used twice, so that a stale Undo button cannot take back another step.
        step = max(db.setting("last step") or 0, db.value("SELECT max(id) FROM steps") or 0) + 1
        db.set("last step", step)
        db.run("INSERT INTO steps VALUES (?, ?)", step, verb)
        for number, (event, table, values) in enumerate(_WATCHES):
            db.run(
                f"CREATE TEMP TRIGGER watch_{number} AFTER {event} "
                f"BEGIN INSERT OR IGNORE INTO {table} VALUES ({step}, {values}); END"
            )
        yield
        for number in range(len(_WATCHES)):
            db.run(f"DROP TRIGGER watch_{number}")
        drop_empty_steps(db, since=step)
        resettle(db, _faces_in(db, step))


def _faces_in(db: Database, step: int) -> Indices:
    faces: Indices = db.integers(["face"], "former_homes WHERE step = ?", step)[0]
    return faces


def drop_empty_steps(db: Database, since: int = 0) -> None:
    """Removes the steps that have nothing left to undo."""
    tables = dict.fromkeys(table for _, table, _ in _WATCHES)
    empty = (f"NOT EXISTS (SELECT 1 FROM {table} WHERE step = id)" for table in tables)
    db.run(f"DELETE FROM steps WHERE id >= ? AND {' AND '.join(empty)}", since)


def latest_step(db: Database) -> Step | None:
    rows = db.run("SELECT id, verb FROM steps ORDER BY id DESC LIMIT 1")
    return Step(*rows[0]) if rows else None


def undo(db: Database, expected: int | None) -> str:
    """Takes back the latest correction, if it is the `expected` one, and gives its verb."""
    with db.transaction():
        if (step := latest_step(db)) is None:
            raise LibraryError("there is nothing to undo")
        if expected not in (None, step.id):
            raise LibraryError(f"the library has changed since; its latest step is a {step.verb}")
        moved = _faces_in(db, step.id)
        for statement in (
            # Names are unique, so all are cleared before any comes back.
            "UPDATE people SET name = NULL FROM former_names WHERE step = ? AND person = id",
            """UPDATE people SET name = former.name, hidden = former.hidden
            FROM former_names AS former WHERE step = ? AND person = id""",
            """UPDATE faces SET home = former.home, confirmed = former.confirmed, guess = NULL
            FROM former_homes AS former WHERE step = ? AND face = id""",
            """DELETE FROM rejections WHERE (face, person) IN
            (SELECT face, person FROM former_rejections WHERE step = ?)""",
            """INSERT INTO rejections SELECT face, person, implied
            FROM former_rejections WHERE step = ? AND implied NOT NULL""",
            "DELETE FROM steps WHERE id = ?",
        ):
            db.run(statement, step.id)
        # A snapshot has no file, so once its enrolment is undone nothing would ever show it.
        db.run(
            """DELETE FROM faces WHERE id IN
            (SELECT face FROM sightings JOIN photos ON photos.id = photo WHERE digest IS NULL)
            AND NOT confirmed AND NOT EXISTS (SELECT 1 FROM former_homes WHERE face = id)"""
        )
        resettle(db, moved)
    return step.verb
