"""Guessing the names of a library's faces. Only people whose grounds changed are compared anew."""

from dataclasses import dataclass, field

import numpy as np

from mien.geometry import Indices, Mask
from mien.people.database import Database
from mien.people.labels import NOBODY, by_label, count_among, distinct, paired
from mien.people.matching import (
    CLAIM,
    SURE_SHARE,
    Claims,
    Likeness,
    Matcher,
    Profile,
    once_a_scene,
)
from mien.people.mirror import Mirror, mirror_of, store_people


@dataclass
class _Known:
    """A named person's likeness, and unless it is new, their claims on the searched faces."""

    grounds: tuple[bytes, bytes, float]
    likeness: Likeness
    is_new: bool = True
    claims: Claims = field(default_factory=lambda: np.empty(0, CLAIM))


class _Everyone(dict[int, _Known]):
    searched: Mask = np.zeros(0, bool)  # by row
    latest: tuple[object, Matcher] | None = None  # and the library's state when it was made

    def matcher(self, cutoff: float, only: list[int] | None = None) -> Matcher:
        people = self if only is None else only
        return Matcher({person: self[person].likeness for person in people}, cutoff)


def named_people(db: Database) -> Indices:
    people: Indices = db.integers(["id"], "people WHERE name IS NOT NULL")[0]
    return people


def matcher_of(db: Database) -> Matcher:
    """The matcher for the library's named people."""
    with db.transaction(writing=False):
        faces = mirror_of(db)
        everyone, rejections = faces.derived(_Everyone), faces.rejections()
        state = faces.state, db.cutoff, named_people(db).tobytes(), np.array(rejections).tobytes()
        if everyone.latest is None or everyone.latest[0] != state:
            everyone.latest = state, _everyone(db, faces, *rejections).matcher(db.cutoff)
        return everyone.latest[1]


def guess_names(db: Database, moved: Mask | None = None) -> None:
    """Stores a guess, or none, for each face that the user has not confirmed.

    If nothing has changed but the groups of some `moved` rows, only those they sway are looked at.
    """
    faces = mirror_of(db)
    guesses = guesses_for(db, faces, None if moved is None else _swayed_by(db, faces, moved))
    changed = guesses != faces.guesses
    store_people(db, "guess", faces.ids[changed], guesses[changed])


def _swayed_by(db: Database, faces: Mirror, moved: Mask) -> Mask:
    """A guess hangs on the face's group, its scene, and the groups that it was rejected from."""
    rejected, as_whom = faces.rejections()
    groups = np.append(faces.homes[moved], as_whom[~np.isin(as_whom, named_people(db))])
    swayed = moved | np.isin(faces.homes, groups[groups != NOBODY])
    swayed[rejected] = True
    return np.isin(faces.scenes, faces.scenes[swayed])


def guesses_for(db: Database, faces: Mirror, scope: Mask | None = None) -> Indices:
    """A person or NOBODY for each row. Those outside the `scope` keep the guess that they have."""
    scope = np.ones(len(faces), bool) if scope is None else scope
    rows, unlike = faces.rejections()
    everyone = _everyone(db, faces, rows, unlike)
    claims = _claims(everyone, faces, scope & ~faces.confirmed, db.cutoff)
    matcher = everyone.matcher(db.cutoff)
    barred = count_among(paired(claims["row"], claims["person"]), paired(rows, unlike)) > 0
    people, distances = matcher.choose(
        claims[~(barred | faces.confirmed[claims["row"]])], len(faces)
    )

    # A stranger with many photos has a few that come close, but their mean does not.
    groups = np.where(faces.confirmed, NOBODY, faces.homes)
    weak = np.flatnonzero((people != NOBODY) & (distances > SURE_SHARE * matcher.cutoff))
    weak = weak[(groups[weak] != NOBODY) & (count_among(groups[weak], groups) > 1)]
    names = distinct(groups[weak])
    as_a_whole, _ = matcher.choose(matcher.claims(faces.means("open", groups)[names]), len(names))
    people[weak[as_a_whole[np.searchsorted(names, groups[weak])] != people[weak]]] = NOBODY

    # Nobody is in a photo twice, and an earlier pack's guess yields to all others.
    carried = (people == NOBODY) & (faces.carried != NOBODY) & ~faces.confirmed
    people[carried], distances[carried] = faces.carried[carried], 2
    named = np.flatnonzero(people != NOBODY)
    at_home = count_among(paired(faces.scenes, people)[named], paired(faces.scenes, faces.homes))
    people[named[at_home > (faces.homes == people)[named]]] = NOBODY
    people = np.where(scope, once_a_scene(people, distances, faces.scenes), faces.guesses)

    # A face that is not of a group is not who that group turns out to be, either.
    rows, unlike = rows[people[rows] != NOBODY], unlike[people[rows] != NOBODY]
    votes = count_among(paired(unlike, people[rows]), paired(groups, people))
    most = 2 * votes >= np.maximum(count_among(unlike, groups), 1)
    people[rows[most | (people[rows] == unlike)]] = NOBODY
    return people


def _everyone(db: Database, faces: Mirror, rejected: Indices, as_whom: Indices) -> _Everyone:
    """The named people who have a profile, each brought up to date."""
    everyone, cutoff = faces.derived(_Everyone), db.cutoff
    rows = np.flatnonzero(faces.confirmed & np.isin(faces.homes, named_people(db)))
    profiles = by_label(faces.homes[rows], rows)
    # Those who were seen beside someone, and those who were rejected as them, are someone else.
    own, other = faces.beside(rows)
    strangers = faces.sure[other] & (faces.homes[other] != faces.homes[own])
    unlike = by_label(
        np.append(faces.homes[own[strangers]], as_whom), np.append(other[strangers], rejected)
    )
    for person in everyone.keys() - profiles.keys():
        del everyone[person]
    for person, own in profiles.items():
        others = unlike.get(person, own[:0])
        grounds = own.tobytes(), others.tobytes(), cutoff
        if person not in everyone or everyone[person].grounds != grounds:
            # Small and blurred faces match strangers, and being odd would all become examples.
            profile = Profile(faces.descriptors[faces.clearest(own)])
            likeness = Likeness.of(profile, faces.descriptors[others], cutoff)
            everyone[person] = _Known(grounds, likeness)
    return everyone


def _claims(everyone: _Everyone, faces: Mirror, wanted: Mask, cutoff: float) -> Claims:
    """Everyone's claims on the `wanted` rows, and on those that were wanted earlier."""
    before = np.pad(everyone.searched, (0, len(faces) - len(everyone.searched)))
    searched = before | wanted
    found = []
    for is_new, rows in ((True, searched), (False, searched & ~before)):
        matcher = everyone.matcher(cutoff, [p for p in everyone if everyone[p].is_new == is_new])
        new = matcher.claims(faces.descriptors, np.flatnonzero(rows))
        is_own = faces.confirmed[new["row"]] & (faces.homes[new["row"]] == new["person"])
        found.append(matcher.vetted(new[~is_own], faces.descriptors))
    new = np.concatenate(found)
    for person, some in by_label(new["person"]).items():
        everyone[person].claims = np.append(everyone[person].claims, new[some])
    for known in everyone.values():
        known.is_new = False
    everyone.searched = searched
    return np.frombuffer(b"".join(known.claims.tobytes() for known in everyone.values()), CLAIM)
