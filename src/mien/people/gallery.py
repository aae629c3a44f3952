"""The library as the people browser shows it, a page at a time. Nothing here writes or waits."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from mien.errors import NotFound
from mien.geometry import Box, Floats, Indices, Mask
from mien.media.names import legible, plain_letters
from mien.people.database import LISTED, Database, listed
from mien.people.history import Step, latest_step
from mien.people.labels import NOBODY, by_label, count_among, distinct, paired
from mien.people.mirror import mirror_of
from mien.people.records import paths_of, stored_photo
from mien.people.suggesting import questions

Item = TypeVar("Item")

_COVER_SAMPLE = 100  # faces of a person among which the best is sought


class Shelf(StrEnum):
    MAIN = "main"  # the named, and those in two photos or more
    ONCE = "once"
    HIDDEN = "hidden"


@dataclass(frozen=True)
class Page(Generic[Item]):
    total: int
    items: list[Item]


@dataclass(frozen=True)
class Card:
    """A person, in short."""

    id: int
    name: str | None
    hidden: bool
    photos: int
    guesses: int  # faces that the user has not confirmed
    cover: int | None  # their best face


@dataclass(frozen=True)
class Tile:
    """One of a person's faces."""

    id: int
    photo: int | None  # None if no file shows it, as for a snapshot
    confirmed: bool
    distance: float  # from the person's mean


@dataclass(frozen=True)
class Side:
    """Whom a question is about. `person` is None for a face that belongs to nobody."""

    person: Card | None
    faces: list[Tile]


@dataclass(frozen=True)
class Suggestion:
    known: Side
    other: Side
    chance: float


@dataclass(frozen=True)
class Hit:
    """A photo that a search found, with the faces that it was found for."""

    id: int
    name: str
    faces: list[int]


@dataclass(frozen=True)
class Label:
    """A face in a photo."""

    id: int | None
    box: Box
    person: int | None
    name: str | None
    confirmed: bool


@dataclass(frozen=True)
class Picture:
    id: int
    paths: list[str]
    width: int
    height: int
    faces: list[Label]


@dataclass(frozen=True)
class Totals:
    photos: int
    faces: int
    people: dict[Shelf, int]
    named: int
    latest_step: Step | None


class Gallery:
    """The library at one moment. Make it and use it within one transaction."""

    def __init__(self, db: Database) -> None:
        self._db, self._faces = db, mirror_of(db)
        self._rows, self._photos = self._faces.appearances

    def totals(self) -> Totals:
        shelves = {shelf: len(self._shelf(shelf)) for shelf in Shelf}
        photos = self._db.value("SELECT count(DISTINCT photo) FROM files")
        faces = int(np.count_nonzero(self._photo_of * ~self._faces.dismissed))
        return Totals(photos, faces, shelves, len(self._names), latest_step(self._db))

    def people(self, shelf: Shelf, window: slice) -> Page[Card]:
        """Named people first, then by number of photos."""
        people = self._shelf(shelf)
        people = people[
            np.lexsort((-self._photo_counts[people], ~np.isin(people, list(self._names))))
        ]
        return Page(len(people), self._cards(people[window].tolist()))

    def named_like(self, text: str, window: slice) -> Page[Card]:
        """Those whose name holds a text, in any case and with any accents; the closest first."""
        wanted, found = plain_letters(text), []
        for person, name in self._names.items():
            if wanted in (letters := plain_letters(name)):
                closeness = letters != wanted, f" {wanted}" not in f" {letters}"
                found.append((closeness, -self._photo_counts[person], person))
        return Page(len(found), self._cards([each[-1] for each in sorted(found)[window]]))

    def person(self, person: int) -> Card:
        if person not in self._names and not (person > 0 and (self._faces.people == person).any()):
            raise NotFound(f"there is no person {person}; they may have been merged or forgotten")
        return self._cards([person])[0]

    def faces(self, person: int, window: slice) -> Page[Tile]:
        """Guesses before confirmed faces, and within each the least like the person first."""
        tiles = self._members([self.person(person).id]).get(person, self._rows[:0])
        order = np.lexsort((-self._distances(tiles, person), self._faces.confirmed[tiles]))
        return Page(len(tiles), self._tiles(tiles[order][window], person))

    def suggestions(self, count: int) -> list[Suggestion]:
        """Questions, the most valuable first."""
        shown = self._listed & ~np.isin(self._faces.people, self._hidden)
        return [
            Suggestion(self._side(each.person), self._side(each.other, each.row), each.chance)
            for each in questions(self._db, self._faces, np.flatnonzero(shown), count)
        ]

    def photos_of(self, people: Sequence[int], window: slice) -> Page[Hit]:
        """The photos that show all of these people, the latest added first."""
        who = self._faces.people[self._rows]
        photos = distinct(self._photos)
        for person in people:
            photos = photos[np.isin(photos, self._photos[who == self.person(person).id])]
        return self._hits(photos[::-1], np.isin(who, people), window)

    def photos_with(self, faces: Sequence[int], window: slice) -> Page[Hit]:
        """The photos that show any of these faces, in their order."""
        ids = np.array(faces, np.int64)
        rows = self._faces.rows_of(ids[np.isin(ids, self._faces.ids)])
        photos = [photo for photo in dict.fromkeys(self._photo_of[rows].tolist()) if photo]
        return self._hits(np.array(photos, np.int64), np.isin(self._rows, rows), window)

    def people_among(self, faces: Sequence[int]) -> list[Card]:
        """Those who have at least half of their own faces among these, the largest first."""
        who = self._faces.people[self._listed & np.isin(self._faces.ids, faces)]
        people, counts = np.unique(who[who != NOBODY], return_counts=True)
        most = 2 * counts >= count_among(people, self._faces.people[self._listed])
        return self._cards(people[most][np.argsort(-counts[most], kind="stable")].tolist())

    def photo(self, photo: int) -> Picture:
        if not (paths := paths_of(self._db, photo)):
            raise NotFound(f"there is no photo {photo}; it may have been deleted")
        stored = stored_photo(self._db, photo)
        labels = [Label(f.id, f.box, f.person, f.name, f.confirmed) for f in stored.remembered]
        return Picture(photo, [legible(path) for path in paths], *stored.size, labels)

    @cached_property
    def _names(self) -> dict[int, str]:
        return dict(self._db.run("SELECT id, name FROM people WHERE name IS NOT NULL"))

    @cached_property
    def _hidden(self) -> list[int]:
        return self._db.column("SELECT id FROM people WHERE hidden")

    @cached_property
    def _photo_of(self) -> Indices:
        """By row, the latest photo that shows it, or 0."""
        photos = np.zeros(len(self._faces), np.int64)
        np.maximum.at(photos, self._rows, self._photos)
        return photos

    @cached_property
    def _listed(self) -> Mask:
        """By row, whether to show it. A confirmed face shapes guesses even without a file."""
        shown: Mask = (self._photo_of > 0) | self._faces.confirmed
        return shown

    @cached_property
    def _photo_counts(self) -> Indices:
        """By person."""
        people = distinct(paired(self._faces.people[self._rows], self._photos)) >> 32
        size = self._db.value("SELECT coalesce(max(id), 0) + 1 FROM people")
        return np.bincount(people[people != NOBODY], minlength=size)

    def _shelf(self, shelf: Shelf) -> Indices:
        counts = self._photo_counts.copy()
        counts[list(self._names)] = 2
        is_hidden = np.isin(np.arange(len(counts)), self._hidden)
        if shelf is Shelf.HIDDEN:
            return np.flatnonzero(is_hidden & (counts > 0))
        return np.flatnonzero(~is_hidden & (counts > 1 if shelf is Shelf.MAIN else counts == 1))

    def _members(self, people: Sequence[int]) -> dict[int, Indices]:
        rows = np.flatnonzero(np.isin(self._faces.people, people) & self._listed)
        return by_label(self._faces.people[rows], rows)

    @cached_property
    def _means(self) -> Floats:
        return self._faces.means("shown", self._faces.people)

    def _distances(self, rows: Indices, person: int) -> Floats:
        return 1 - self._faces.descriptors[rows] @ self._means[person] if len(rows) else np.empty(0)

    def _cards(self, people: Sequence[int]) -> list[Card]:
        members, faces, cards = self._members(people), self._faces, []
        for person in people:
            rows = members.get(person, self._rows[:0])
            guesses = int(np.count_nonzero(~faces.confirmed[rows]))
            cover = next(iter(faces.ids[self._best(rows, person)].tolist()), None)
            name, photos = self._names.get(person), int(self._photo_counts[person])
            cards.append(Card(person, name, person in self._hidden, photos, guesses, cover))
        return cards

    def _best(self, rows: Indices, person: int) -> Indices:
        """Some of these faces, best first. Those nearest the mean are sharp and look ahead."""
        faces, rows = self._faces, rows[:: len(rows) // _COVER_SAMPLE + 1]
        flaws = (
            self._distances(rows, person),
            faces.side_view[rows],
            ~faces.sure[rows],
            ~faces.confirmed[rows],
        )
        return rows[np.lexsort(flaws)]

    def _side(self, person: int | None, row: int = 0) -> Side:
        if person is None:
            return Side(None, [Tile(int(self._faces.ids[row]), int(self._photo_of[row]), False, 0)])
        best = self._best(self._members([person])[person], person)
        varied = best[np.unique(np.linspace(0, len(best) - 1, 5).astype(int))]
        return Side(self._cards([person])[0], self._tiles(varied, person))

    def _tiles(self, rows: Indices, person: int) -> list[Tile]:
        columns = self._faces.ids[rows], self._photo_of[rows], self._faces.confirmed[rows]
        distances = self._distances(rows, person).astype(float).round(4)
        return [
            Tile(face, photo or None, confirmed, distance)
            for face, photo, confirmed, distance in zip(
                *(c.tolist() for c in (*columns, distances)), strict=True
            )
        ]

    def _hits(self, photos: Indices, wanted: Mask, window: slice) -> Page[Hit]:
        """`wanted` says of each appearance whether it was searched for."""
        wanted = wanted & np.isin(self._photos, photos[window])
        faces = by_label(self._photos[wanted], self._faces.ids[self._rows[wanted]])
        sql = f"SELECT photo, min(path) FROM files WHERE photo IN {LISTED} GROUP BY photo"
        paths = dict(self._db.run(sql, listed(photos[window])))
        hits = [
            Hit(
                photo,
                legible(Path(os.fsdecode(paths[photo])).name),
                faces.get(photo, photos[:0]).tolist(),
            )
            for photo in photos[window].tolist()
        ]
        return Page(len(photos), hits)
