"""Bringing mien's own opinions up to date: the groups, and its guesses at names.

What the user said is never changed.
"""

from collections import Counter

import numpy as np

from mien.geometry import Indices, Mask
from mien.people.database import LISTED, Database, listed
from mien.people.grouping import Faces, influence, place
from mien.people.guessing import guess_names, guesses_for, named_people
from mien.people.labels import NOBODY, distinct
from mien.people.mirror import Mirror, mirror_of, store_people
from mien.people.neighbours import neighbours

_TOUCHED = """people WHERE name IS NOT NULL OR hidden OR id IN (SELECT person FROM rejections)
    OR id IN (SELECT home FROM faces WHERE confirmed)"""


def settle(db: Database) -> None:
    """Places the faces that have come since the last time, if any have, and guesses names."""
    with db.transaction():
        db.require_one_pack()
        if db.setting("unsettled"):
            faces = mirror_of(db)
            unplaced = _unplaced(db, faces)
            arrivals = _arrivals(db, faces) if unplaced.any() else None
            _place_faces(db, faces, unplaced & _homeless(faces))
            _conclude(db, arrivals)


def resettle(db: Database, moved: Indices | None = None) -> None:
    """Settles after a change to what the user has said, which `moved` the faces with these ids."""
    faces = mirror_of(db)
    due = _unplaced(db, faces) | np.isin(faces.ids, [] if moved is None else moved)
    _place_faces(db, faces, due & _homeless(faces))
    _conclude(db, None)


def warm_up(db: Database) -> None:
    """Works out ahead of time what corrections will need, and changes nothing."""
    with db.transaction(writing=False):
        if len(faces := mirror_of(db)):
            guesses_for(db, faces)
            faces.means("sure", _unnamed_groups(db, faces))


def begin_sort(db: Database) -> None:
    """Notes that groups formed from now on are provisional, as not all their faces are in yet."""
    if db.setting("provisional after") is None:
        db.set("provisional after", db.value("SELECT coalesce(max(id), 0) FROM faces"))


def finish_sort(db: Database) -> None:
    """Gives the groups that one unwatched scan would have, however often it was looked in on."""
    with db.transaction():
        after = db.setting("provisional after")
        db.set("provisional after", None)
        if db.value("SELECT 1 FROM faces WHERE id > ?", after):
            regroup(db, after)
        settle(db)


def regroup(db: Database, after: int) -> None:
    """Places anew the faces past this id, but for those in groups that the user has touched.

    Earlier faces with no group get another try: the doubtful ones, if a group near them has grown.
    """
    faces = mirror_of(db)
    later, homeless, homes = faces.ids > after, _homeless(faces), faces.homes.copy()
    arrivals = _arrivals(db, faces) if after else None
    loose = later & ~faces.confirmed & ~np.isin(faces.homes, db.integers(["id"], _TOUCHED)[0])
    waiting = loose | (homeless & faces.sure)
    _place_faces(db, faces, waiting)

    faces = mirror_of(db)
    left, groups = np.flatnonzero(homeless & ~waiting), _unnamed_groups(db, faces)
    grown = faces.means("sure", groups)[distinct(groups[waiting & (groups != NOBODY)])]
    hopeful = np.zeros(len(faces), bool)
    reach = influence(_grouping_cutoff(db), int(np.count_nonzero(groups != NOBODY)))
    hopeful[left[neighbours(faces.descriptors[left], grown, reach, 1).queries]] = True
    _place_faces(db, faces, hopeful)
    moved = mirror_of(db).homes != homes
    parted = np.isin(homes, homes[moved & (homes != NOBODY)])
    _conclude(db, None if arrivals is None else arrivals | moved | parted)


def _homeless(faces: Mirror) -> Mask:
    homeless: Mask = (faces.homes == NOBODY) & ~faces.confirmed
    return homeless


def _unplaced(db: Database, faces: Mirror) -> Mask:
    unplaced: Mask = faces.ids > (db.setting("last placed face") or 0)
    return unplaced


def _arrivals(db: Database, faces: Mirror) -> Mask | None:
    """The faces of new photos, or None if more than that has changed, as when one was edited."""
    new = _unplaced(db, faces)
    apart = not np.isin(faces.scenes[~new], faces.scenes[new]).any()
    return new if apart and db.setting("guessed with") == db.cutoff else None


def _conclude(db: Database, moved: Mask | None) -> None:
    guess_names(db, moved)
    db.set("guessed with", db.cutoff)
    db.set("last placed face", db.value("SELECT max(id) FROM faces"))
    db.set("unsettled", False)
    if db.setting("provisional after") is None:
        db.set("last settled photo", db.value("SELECT max(id) FROM photos"))


def _place_faces(db: Database, faces: Mirror, waiting: Mask) -> None:
    if not waiting.any():
        return
    homes = np.where(waiting, NOBODY, faces.homes)
    groups = np.where(waiting, NOBODY, _unnamed_groups(db, faces))
    names = distinct(groups[groups != NOBODY])
    means, cutoff = faces.means("sure", groups)[names], _grouping_cutoff(db)
    rivals = int(np.count_nonzero((groups != NOBODY) | (waiting & faces.sure)))
    reach = influence(cutoff, rivals)
    near = names[neighbours(means, faces.descriptors[waiting], reach, 1).queries]
    rows = np.flatnonzero(waiting | np.isin(homes, near))

    rejected, people = faces.rejections()
    matters = waiting[rejected] & np.isin(people, near)
    barred = zip(
        np.searchsorted(rows, rejected[matters]).tolist(), people[matters].tolist(), strict=True
    )
    some = Faces(
        faces.descriptors if len(rows) == len(faces) else faces.descriptors[rows],
        faces.scenes[rows],
        faces.sure[rows],
        faces.side_view[rows],
        homes[rows],
    )
    labels = place(some, barred, cutoff, rivals)

    before, new = faces.homes[rows], np.flatnonzero(labels > homes[rows].max())
    former = np.where(np.isin(before[new], homes), NOBODY, before[new])  # Such a group lives on.
    persons = _people_for(db, labels[new].tolist(), former.tolist())
    labels[new] = [persons[label] for label in labels[new].tolist()]
    changed = labels != before
    store_people(db, "home", faces.ids[rows[changed]], labels[changed])


def _unnamed_groups(db: Database, faces: Mirror) -> Indices:
    """By row, the group that a sure face helps to form."""
    return np.where(faces.sure & ~np.isin(faces.homes, named_people(db)), faces.homes, NOBODY)


def _grouping_cutoff(db: Database) -> float:
    return db.pack.descriptor.grouping_share * db.cutoff


def _people_for(db: Database, labels: list[int], former: list[int]) -> dict[int, int]:
    """A person for each new group: the one whom most of its faces were, or else a new one."""
    people, used = {}, {NOBODY}
    for (label, person), _ in Counter(zip(labels, former, strict=True)).most_common():
        if label not in people and person not in used:
            people[label] = person
            used.add(person)
    new = [label for label, _ in Counter(labels).most_common() if label not in people]
    ids = db.column(
        f"INSERT INTO people (name) SELECT NULL FROM {LISTED} RETURNING id", listed(new)
    )
    return people | dict(zip(new, sorted(ids), strict=True))
