"""Bringing mien's own opinions up to date: the groups, and its guesses at names."""

import itertools
from collections import Counter
from operator import itemgetter

import numpy as np

from mien.geometry import Floats, Indices
from mien.people.database import Database, from_blob
from mien.people.grouping import Faces, place
from mien.people.matching import NOBODY, Matcher, Profile

_NAMED = "(SELECT id FROM people WHERE name IS NOT NULL)"


def settle(db: Database, *, regroup: bool = False) -> None:
    """Places new faces in groups and guesses names afresh. What the user said is never changed.

    With `regroup`, the groups that the user has not touched are formed anew.
    """
    with db.transaction():
        db.require_one_pack()
        if db.setting("unsettled") or regroup:
            _place_faces(db, regroup)
            _guess_names(db)
            db.set("unsettled", False)
            db.set("last settled photo", db.value("SELECT max(id) FROM photos"))


def resettle(db: Database) -> None:
    """Settles after a change to what the user has said."""
    db.set("unsettled", True)
    settle(db)


def descriptors_by_person(db: Database, sql: str, *values: object) -> dict[int, Floats]:
    """The descriptors that a query gives beside a person, in order of person."""
    by_person = itertools.groupby(db.run(sql, *values), itemgetter(0))
    return {person: np.array([from_blob(row[1]) for row in rows]) for person, rows in by_person}


def matcher_of(db: Database) -> Matcher:
    """The matcher for the library's named people."""
    db.require_one_pack()
    confirmed = descriptors_by_person(
        db, f"SELECT home, descriptor FROM faces WHERE confirmed AND home IN {_NAMED} ORDER BY 1"
    )
    unlike = descriptors_by_person(
        db,  # those who were rejected as someone, and those who were seen beside them
        f"""SELECT who, descriptor FROM faces JOIN (
            SELECT person AS who, face FROM rejections
            UNION SELECT own.home, other.id FROM faces AS own JOIN faces AS other USING (scene)
            WHERE own.confirmed AND other.sure AND other.home IS NOT own.home
        ) ON face = id WHERE who IN {_NAMED} ORDER BY who""",
    )
    return Matcher({person: Profile(rows) for person, rows in confirmed.items()}, unlike, db.cutoff)


def _load(db: Database, columns: str, condition: str) -> tuple[Floats, list[Indices]]:
    """The descriptors of some faces, and integer columns with NOBODY for NULL. The first is id."""
    filled = ", ".join(f"coalesce({name}, {NOBODY})" for name in columns.split(", "))
    rows = db.run(f"SELECT descriptor, id, {filled} FROM faces WHERE {condition} ORDER BY id")
    numbers = np.array([row[1:] for row in rows], dtype=np.intp)
    by_column = numbers.reshape(-1, columns.count(",") + 2).T
    return db.descriptors(row[0] for row in rows), list(by_column)


def _barred(db: Database, row_of: dict[int, int]) -> list[tuple[int, int]]:
    rejections = db.run("SELECT face, person FROM rejections")
    return [(row_of[face], person) for face, person in rejections if face in row_of]


def _guess_names(db: Database) -> None:
    matcher = matcher_of(db)
    descriptors, (ids, scenes, groups, carried, before) = _load(
        db, "scene, home, carried, guess", "NOT confirmed"
    )
    row_of = {face: row for row, face in enumerate(ids.tolist())}
    homes = db.run(f"SELECT scene, home, id FROM faces WHERE home IN {_NAMED}")
    taken = {(scene, home): row_of.get(face, NOBODY) for scene, home, face in homes}
    barred = _barred(db, row_of)
    guesses = matcher.match(descriptors, scenes, taken, barred, groups)
    held = {*taken, *zip(scenes.tolist(), guesses.tolist(), strict=True)}
    for row in np.flatnonzero((guesses == NOBODY) & (carried != NOBODY)).tolist():
        guesses[row] = NOBODY if (scenes[row], carried[row]) in held else carried[row]
    # A face that is not of a group is not who that group turns out to be, either.
    votes = Counter(zip(groups.tolist(), guesses.tolist(), strict=True))
    sizes = Counter(groups.tolist())
    for row, group in barred:
        if guesses[row] == group or 2 * votes[group, int(guesses[row])] >= max(sizes[group], 1):
            guesses[row] = NOBODY
    changed = np.column_stack([guesses, ids])[guesses != before].tolist()
    db.run_many(f"UPDATE faces SET guess = nullif(?, {NOBODY}) WHERE id = ?", changed)


def _place_faces(db: Database, regroup: bool) -> None:
    unnamed = f"home IS NULL OR home NOT IN {_NAMED}"
    descriptors, (ids, scenes, sure, side_view, before) = _load(
        db, "scene, sure, side_view, home", unnamed
    )
    homes = before
    if regroup:
        touched = "SELECT home FROM faces WHERE confirmed UNION SELECT person FROM rejections"
        homes = np.where(np.isin(before, db.column(touched)), before, NOBODY)
    if not (homes == NOBODY).any():
        return
    barred = _barred(db, {face: row for row, face in enumerate(ids.tolist())})
    present = set(homes.tolist())
    barred = [(row, person) for row, person in barred if person in present]
    cutoff = db.pack.descriptor.grouping_share * db.cutoff
    labels = place(Faces(descriptors, scenes, sure > 0, side_view > 0, homes), barred, cutoff)
    new = np.flatnonzero(labels > homes.max())
    people = _people_for(db, labels[new].tolist(), before[new].tolist())
    labels[new] = [people[label] for label in labels[new].tolist()]
    changed = np.column_stack([labels, ids])[labels != before].tolist()
    db.run_many(f"UPDATE faces SET home = nullif(?, {NOBODY}) WHERE id = ?", changed)


def _people_for(db: Database, labels: list[int], former: list[int]) -> dict[int, int]:
    """A person for each new group: the one whom most of its faces were, or else a new one."""
    people, used = {}, {NOBODY}
    for (label, person), _ in Counter(zip(labels, former, strict=True)).most_common():
        if label not in people and person not in used:
            people[label] = person
            used.add(person)
    for label, _ in Counter(labels).most_common():
        if label not in people:
            people[label] = db.value("INSERT INTO people DEFAULT VALUES RETURNING id")
    return people
