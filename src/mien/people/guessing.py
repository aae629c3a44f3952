"""Guessing the names of a library's faces. Only people whose grounds changed are compared anew."""

from dataclasses import dataclass, field

import numpy as np

from mien.geometry import Indices
from mien.people.database import LISTED, Database, listed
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
from mien.people.mirror import Mirror, mirror_of


@dataclass
class _Known:
    """A named person's likeness, and their claims on the first so many faces."""

    grounds: tuple[bytes, bytes, float]
    likeness: Likeness
    searched: int = 0
    claims: Claims = field(default_factory=lambda: np.empty(0, CLAIM))


class _Everyone(dict[int, _Known]):
    def matcher(self, cutoff: float, only: Indices | None = None) -> Matcher:
        people = self if only is None else only.tolist()
        return Matcher({person: self[person].likeness for person in people}, cutoff)


def named_people(db: Database) -> Indices:
    people: Indices = db.integers(["id"], "people WHERE name IS NOT NULL")[0]
    return people


def matcher_of(db: Database) -> Matcher:
    """The matcher for the library's named people."""
    with db.transaction(writing=False):
        return _everyone(db, mirror_of(db)).matcher(db.cutoff)


def guess_names(db: Database) -> None:
    """Stores a guess, or none, for each face that the user has not confirmed."""
    faces = mirror_of(db)
    guesses = guesses_for(db, faces)
    changed = np.flatnonzero(guesses != faces.guesses)
    for person, ids in by_label(guesses[changed], faces.ids[changed]).items():
        sql = f"UPDATE faces SET guess = nullif(?, {NOBODY}) WHERE id IN {LISTED}"
        db.run(sql, person, listed(ids))


def guesses_for(db: Database, faces: Mirror) -> Indices:
    """A person or NOBODY for each row."""
    everyone = _everyone(db, faces)
    matcher, claims = everyone.matcher(db.cutoff), _claims(everyone, faces, db.cutoff)
    rows, unlike = faces.rejections()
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
    people = once_a_scene(people, distances, faces.scenes)

    # A face that is not of a group is not who that group turns out to be, either.
    rows, unlike = rows[people[rows] != NOBODY], unlike[people[rows] != NOBODY]
    votes = count_among(paired(unlike, people[rows]), paired(groups, people))
    most = 2 * votes >= np.maximum(count_among(unlike, groups), 1)
    people[rows[most | (people[rows] == unlike)]] = NOBODY
    return people


def _everyone(db: Database, faces: Mirror) -> _Everyone:
    """The named people who have a profile, each brought up to date."""
    everyone, cutoff = faces.derived(_Everyone), db.cutoff
    rows = np.flatnonzero(faces.confirmed & np.isin(faces.homes, named_people(db)))
    profiles = by_label(faces.homes[rows], rows)
    # Those who were seen beside someone, and those who were rejected as them, are someone else.
    own, other = faces.beside(rows)
    strangers = faces.sure[other] & (faces.homes[other] != faces.homes[own])
    rejected, as_whom = faces.rejections()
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


def _claims(everyone: _Everyone, faces: Mirror, cutoff: float) -> Claims:
    """Everyone's claims on all faces but their own confirmed ones."""
    people = np.array(list(everyone), np.int64)
    searched = np.array([known.searched for known in everyone.values()], np.int64)
    for start, behind in by_label(searched, people).items():
        if start < len(faces):
            matcher = everyone.matcher(cutoff, behind)
            new = matcher.claims(faces.descriptors[start:])
            new["row"] += start
            is_own = faces.confirmed[new["row"]] & (faces.homes[new["row"]] == new["person"])
            new = matcher.vetted(new[~is_own], faces.descriptors)
            for person, some in by_label(new["person"]).items():
                everyone[person].claims = np.append(everyone[person].claims, new[some])
            for person in behind.tolist():
                everyone[person].searched = len(faces)
    return np.frombuffer(b"".join(known.claims.tobytes() for known in everyone.values()), CLAIM)
