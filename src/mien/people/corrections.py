"""What the user says about people. Each function runs inside `history.undoable`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from mien.errors import LibraryError, NotFound
from mien.people.database import LISTED, Database, listed
from mien.people.matching import SURE_SHARE, Profile
from mien.people.mirror import mirror_of
from mien.people.persons import name_of, person_named


def person_called(db: Database, name: str) -> int:
    """The person with this name, who is added if there is none."""
    person = person_named(db, name)
    if person is None:
        person = _new_person(db)
        _set_name(db, person, name)
    return person


def rename(db: Database, person: int, name: str) -> None:
    """Names a person. Naming a group confirms its sure faces."""
    if (holder := person_named(db, name)) not in (None, person):
        raise LibraryError(
            f"person {holder} is already called {name!r}; if they are the same, "
            f"run `mien people merge {person} {holder}`"
        )
    if name_of(db, person) is None:
        _vouch_for(db, person)
        _release_guessed_away(db, person, [person])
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
        if name is None or person != into:
            _release_guessed_away(db, person, everyone)
    for person in everyone[1:]:
        db.run(
            "UPDATE faces SET home = ?1, guess = NULL WHERE home = ?2 OR guess = ?2", into, person
        )
        _pass_on_rejections(db, person, into)
        _set_name(db, person, None)
    db.run(
        """DELETE FROM rejections
        WHERE person = ?1 AND (SELECT person FROM faces WHERE id = face) = ?1""",
        into,
    )
    # Even if it stays the same, so that the history tells forgetting whom the others became.
    db.run("UPDATE people SET name = ? WHERE id = ?", next(filter(None, names), None), into)


def assign(db: Database, faces: Sequence[int], person: int, with_group: bool) -> None:
    """Moves faces to a person. The rest of an unnamed group comes along, or is kept from it."""
    for former in dict.fromkeys(_people_of(db, faces).values()):
        if former is None or former == person or name_of(db, former):
            continue
        if with_group:
            merge(db, [former], person)
        else:
            db.run(
                "INSERT OR IGNORE INTO rejections SELECT id, ?, true FROM faces WHERE person = ?",
                person,
                former,
            )
    for face in faces:
        _confirm(db, face, person)


def enroll(db: Database, people: Mapping[int, int]) -> None:
    """Says, by face, whom it is an example of. Unlike `assign`, this lets its group follow."""
    named_as, made_by_user = defaultdict[int, set[int]](set), set()
    for face, group, confirmed in db.run(
        f"""SELECT faces.id, home, confirmed FROM faces JOIN people ON people.id = home
        WHERE faces.id IN {LISTED} AND name IS NULL""",
        listed(list(people)),
    ):
        named_as[group].add(people[face])
        made_by_user |= {group} if confirmed else set()
    for group, persons in named_as.items():
        if group in made_by_user and len(persons) == 1:  # Then the name is for all of it.
            merge(db, [group], *persons)
        for person in persons:
            _pass_on_rejections(db, group, person)
            db.run(
                """DELETE FROM rejections WHERE implied AND person = ?
                AND (SELECT home FROM faces WHERE id = face) = ?""",
                person,
                group,
            )
    for face, person in people.items():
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


def confirm(db: Database, faces: Sequence[int]) -> None:
    """Records that faces are the people they are shown as."""
    for face, person in _shown_as(db, faces, "confirm").items():
        _confirm(db, face, person)


def reject(db: Database, faces: Sequence[int], person: int | None) -> None:
    """Records that faces are not this person or, by default, the people they are shown as."""
    wrong = (
        dict.fromkeys(_people_of(db, faces), person) if person else _shown_as(db, faces, "reject")
    )
    _bar(db, wrong)
    db.run_many(
        """UPDATE faces SET home = nullif(home, ?2), confirmed = false, guess = NULL
        WHERE id = ?1 AND ?2 IN (home, guess)""",
        wrong.items(),
    )


def split(db: Database, faces: Sequence[int]) -> int:
    """Makes faces a new person with no name, and gives that person's id."""
    former = {face: person for face, person in _people_of(db, faces).items() if person}
    person = _new_person(db)
    _bar(db, former)
    for face in faces:
        _confirm(db, face, person)
    return person


def separate(db: Database, person: int, other: int) -> None:
    """Records that two people are not the same, on the faces of the unnamed or smaller one."""
    if person == other:
        raise LibraryError("telling apart takes two different people")
    faces = {
        who: db.column("SELECT id FROM faces WHERE person = ?", who) for who in (person, other)
    }
    lesser, greater = sorted(faces, key=lambda who: (bool(name_of(db, who)), len(faces[who])))
    _bar(db, dict.fromkeys(faces[lesser], greater))


def dismiss(db: Database, faces: Sequence[int]) -> None:
    """Records that these are no faces at all."""
    db.run(
        f"UPDATE faces SET home = NULL, confirmed = true, guess = NULL WHERE id IN {LISTED}",
        listed(list(_people_of(db, faces))),
    )


def hide(db: Database, person: int, hidden: bool) -> None:
    db.run("UPDATE people SET hidden = ?1 WHERE id = ?2 AND hidden != ?1", hidden, person)


def _bar(db: Database, wrong: Mapping[int, int]) -> None:
    """Records, by face, a person whom it is not. The history sees no row that REPLACE deletes."""
    db.run_many("DELETE FROM rejections WHERE face = ? AND person = ? AND implied", wrong.items())
    db.run_many("INSERT OR IGNORE INTO rejections VALUES (?, ?, false)", wrong.items())


def _vouch_for(db: Database, group: int) -> None:
    """Confirms the faces of an unnamed group that are clear and near its mean."""
    faces = mirror_of(db)
    rows = faces.clearest(np.flatnonzero(faces.people == group))
    descriptors = faces.descriptors[rows]
    distances = 1 - descriptors @ Profile(descriptors).mean
    near = rows[distances <= max(SURE_SHARE * db.cutoff, distances.min())]
    new = faces.ids[near[~faces.confirmed[near]]]
    db.run(f"UPDATE faces SET confirmed = true WHERE id IN {LISTED}", listed(new))


def _release_guessed_away(db: Database, person: int, meant: Sequence[int]) -> None:
    """What the user says of a person is about the faces shown there, not those shown elsewhere."""
    db.run(
        f"UPDATE faces SET home = NULL WHERE home = ? AND guess NOT IN {LISTED}",
        person,
        listed(meant),
    )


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


def _new_person(db: Database) -> int:
    return int(db.value("INSERT INTO people DEFAULT VALUES RETURNING id"))


def _people_of(db: Database, faces: Sequence[int]) -> dict[int, int | None]:
    """Whom each face is shown as. It raises unless there are some, and all exist."""
    if not faces:
        raise LibraryError("give at least one face")
    people = {}
    for face in map(int, faces):
        if not (rows := 0 < face < 2**63 and db.run("SELECT person FROM faces WHERE id = ?", face)):
            raise NotFound(f"there is no face {face}; `mien people show PERSON` lists their faces")
        people[face] = rows[0][0]
    return people


def _shown_as(db: Database, faces: Sequence[int], verb: str) -> dict[int, int]:
    people = {}
    for face, person in _people_of(db, faces).items():
        if person is None:
            raise LibraryError(f"face {face} belongs to nobody, so there is nothing to {verb}")
        people[face] = person
    return people
