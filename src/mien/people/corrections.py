"""What the user says about people. Each function runs inside `history.undoable`."""

from collections.abc import Sequence

import numpy as np

from mien.errors import LibraryError
from mien.people.database import Database
from mien.people.matching import SURE_SHARE, Profile
from mien.people.persons import name_of, person_named


def person_called(db: Database, name: str) -> int:
    """The person with this name, who is added if there is none."""
    person = person_named(db, name)
    if person is None:
        person = db.value("INSERT INTO people DEFAULT VALUES RETURNING id")
        _set_name(db, person, name)
    return int(person)


def rename(db: Database, person: int, name: str) -> None:
    """Names a person. Naming a group confirms its sure faces."""
    if (holder := person_named(db, name)) not in (None, person):
        raise LibraryError(
            f"person {holder} is already called {name!r}; if they are the same, "
            f"run `mien people merge {person} {holder}`"
        )
    if name_of(db, person) is None:
        _vouch_for(db, person)
    _set_name(db, person, name)


def merge(db: Database, people: Sequence[int], into: int) -> None:
    """Makes several people one. `into` keeps its id and its name, or else takes one of theirs."""
    everyone = list(dict.fromkeys([into, *people]))
    if len(everyone) < 2:
        raise LibraryError("merging takes two different people")
    names = [name_of(db, person) for person in everyone]
    for person, name in zip(everyone, names, strict=True):
        if name is None:
            _vouch_for(db, person)
    for person in everyone[1:]:
        _release_guessed_away(db, person)
        db.run("UPDATE faces SET home = ?, guess = NULL WHERE person = ?", into, person)
        _pass_on_rejections(db, person, into)
        _set_name(db, person, None)
    db.run(
        """DELETE FROM rejections
        WHERE person = ?1 AND face IN (SELECT id FROM faces WHERE person = ?1)""",
        into,
    )
    _set_name(db, into, next(filter(None, names), None))


def assign(db: Database, faces: Sequence[int], person: int) -> None:
    """Moves faces to a person, and keeps the rest of an unnamed group from following them."""
    if not faces:
        raise LibraryError("give at least one face")
    for former in dict.fromkeys(_person_of(db, face) for face in faces):
        if former not in (None, person) and name_of(db, former) is None:
            db.run(
                "INSERT OR IGNORE INTO rejections SELECT id, ?, true FROM faces WHERE person = ?",
                person,
                former,
            )
    for face in faces:
        _confirm(db, face, person)


def enroll(db: Database, face: int, person: int) -> None:
    """Says who a face is, as an example of them. Unlike `assign`, this lets its group follow."""
    group, confirmed = db.run("SELECT home, confirmed FROM faces WHERE id = ?", face)[0]
    if group is not None and name_of(db, group) is None:
        if confirmed:  # The user made this group, so the name is for all of it.
            merge(db, [group], person)
        _pass_on_rejections(db, group, person)
        db.run(
            """DELETE FROM rejections WHERE implied AND person = ?
            AND face IN (SELECT id FROM faces WHERE home = ?)""",
            person,
            group,
        )
    _confirm(db, face, person)


def _confirm(db: Database, face: int, person: int) -> None:
    """Records that a face is this person. Any other guess at them in its photo gives way."""
    db.run(
        """UPDATE faces SET home = NULL WHERE home = ?2 AND NOT confirmed
        AND scene = (SELECT scene FROM faces WHERE id = ?1)""",
        face,
        person,
    )
    db.run("UPDATE faces SET home = ?, confirmed = true, guess = NULL WHERE id = ?", person, face)
    db.run("DELETE FROM rejections WHERE face = ? AND person = ?", face, person)


def reject(db: Database, faces: Sequence[int]) -> None:
    """Records that faces are not the people they are shown as."""
    for face, person in [(face, _person_of(db, face)) for face in faces]:
        if person is None:
            raise LibraryError(f"face {face} belongs to nobody, so there is nothing to reject")
        db.run("INSERT OR IGNORE INTO rejections VALUES (?, ?, false)", face, person)
        db.run(
            "UPDATE faces SET home = nullif(home, ?), confirmed = false, guess = NULL WHERE id = ?",
            person,
            face,
        )


def _vouch_for(db: Database, group: int) -> None:
    """Confirms the faces of an unnamed group that are clear and near its mean."""
    _release_guessed_away(db, group)
    rows = db.run("SELECT id, sure, descriptor FROM faces WHERE person = ?", group)
    rows = [row for row in rows if row[1]] or rows
    descriptors = db.descriptors(row[2] for row in rows)
    distances = 1 - descriptors @ Profile(descriptors).mean
    near = np.flatnonzero(distances <= max(SURE_SHARE * db.cutoff, distances.min()))
    db.run_many("UPDATE faces SET confirmed = true WHERE id = ?", [(rows[i][0],) for i in near])


def _release_guessed_away(db: Database, person: int) -> None:
    """What the user says of a person is about the faces shown there, not those shown elsewhere."""
    db.run("UPDATE faces SET home = NULL WHERE home = ?1 AND guess != ?1", person)


def _pass_on_rejections(db: Database, person: int, to: int) -> None:
    rejected = "SELECT face FROM rejections WHERE person = ?1 AND NOT implied"
    db.run(f"DELETE FROM rejections WHERE person = ?2 AND face IN ({rejected})", person, to)
    db.run(
        """INSERT OR IGNORE INTO rejections
        SELECT face, ?2, implied FROM rejections WHERE person = ?1""",
        person,
        to,
    )


def _set_name(db: Database, person: int, name: str | None) -> None:
    db.run("UPDATE people SET name = ?1 WHERE id = ?2 AND name IS NOT ?1", name, person)


def _person_of(db: Database, face: int) -> int | None:
    rows = 0 < face < 2**63 and db.run("SELECT person FROM faces WHERE id = ?", int(face))
    if not rows:
        raise LibraryError(f"there is no face {face}; `mien people show PERSON` lists their faces")
    person: int | None = rows[0][0]
    return person
