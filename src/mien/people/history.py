"""Recording what a correction changes, so that it can be undone."""

from collections.abc import Iterator
from contextlib import contextmanager

from mien.errors import LibraryError
from mien.people.database import Database
from mien.people.settling import resettle, settle

# Triggers note each row's first former state, so that no correction can forget to.
_WATCHES = (
    ("UPDATE OF name ON people", "former_names", "old.id, old.name"),
    ("UPDATE OF home, confirmed ON faces", "former_homes", "old.id, old.home, old.confirmed"),
    ("INSERT ON rejections", "former_rejections", "new.face, new.person, NULL"),
    ("DELETE ON rejections", "former_rejections", "old.face, old.person, old.implied"),
)


@contextmanager
def undoable(db: Database, verb: str) -> Iterator[None]:
    """One transaction and one step of the history, after which the guesses are up to date."""
    with db.transaction():
        settle(db)
        step = db.value("INSERT INTO steps (verb) VALUES (?) RETURNING id", verb)
        for number, (event, table, values) in enumerate(_WATCHES):
            db.run(
                f"CREATE TEMP TRIGGER watch_{number} AFTER {event} "
                f"BEGIN INSERT OR IGNORE INTO {table} VALUES ({step}, {values}); END"
            )
        yield
        for number in range(len(_WATCHES)):
            db.run(f"DROP TRIGGER watch_{number}")
        drop_empty_steps(db)
        resettle(db)


def drop_empty_steps(db: Database) -> None:
    """Removes the steps that have nothing left to undo."""
    tables = dict.fromkeys(table for _, table, _ in _WATCHES)
    empty = (f"NOT EXISTS (SELECT 1 FROM {table} WHERE step = id)" for table in tables)
    db.run(f"DELETE FROM steps WHERE {' AND '.join(empty)}")


def undo(db: Database) -> str:
    """Takes back the latest correction, and gives its verb."""
    with db.transaction():
        latest = db.run("SELECT id, verb FROM steps ORDER BY id DESC LIMIT 1")
        if not latest:
            raise LibraryError("there is nothing to undo")
        step, verb = latest[0]
        for statement in (
            # Names are unique, so all are cleared before any comes back.
            "UPDATE people SET name = NULL FROM former_names WHERE step = ? AND person = id",
            """UPDATE people SET name = former.name FROM former_names AS former
            WHERE step = ? AND person = id""",
            """UPDATE faces SET home = former.home, confirmed = former.confirmed, guess = NULL
            FROM former_homes AS former WHERE step = ? AND face = id""",
            """DELETE FROM rejections WHERE (face, person) IN
            (SELECT face, person FROM former_rejections WHERE step = ?)""",
            """INSERT INTO rejections SELECT face, person, implied
            FROM former_rejections WHERE step = ? AND implied NOT NULL""",
            "DELETE FROM steps WHERE id = ?",
        ):
            db.run(statement, step)
        # A snapshot has no file, so once its enrolment is undone nothing would ever show it.
        db.run(
            """DELETE FROM faces WHERE id IN
            (SELECT face FROM sightings JOIN photos ON photos.id = photo WHERE digest IS NULL)
            AND NOT confirmed AND id NOT IN (SELECT face FROM former_homes)"""
        )
        resettle(db)
    return str(verb)
