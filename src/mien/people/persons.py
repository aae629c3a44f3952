"""Looking people up, and the photos that they are in."""

import os
import unicodedata
from dataclasses import dataclass

import numpy as np

from mien.errors import LibraryError, NotFound
from mien.face import Face
from mien.people.database import Database, listed
from mien.people.labels import by_label
from mien.people.matching import Profile, tightened
from mien.people.mirror import mirror_of
from mien.people.reading import PhotoResult
from mien.people.records import stored_photos

MAX_NAME_LENGTH = 1000  # characters


@dataclass(frozen=True)
class Person:
    id: int
    name: str | None
    photos: int  # how many photos they are in; copies of a photo count once
    profile: Profile
    hidden: bool = False  # from the people browser

    @property
    def label(self) -> str:
        """The name, or `Person 7` for someone who has none."""
        return label_of(self.id, self.name)


def label_of(person: int, name: str | None) -> str:
    return name or f"Person {person}"


def name_of(db: Database, person: int | None) -> str | None:
    name: str | None = db.value("SELECT name FROM people WHERE id = ?", person)
    return name


def check_name(name: str) -> None:
    """Raises unless this can be someone's name."""
    if not name.strip():
        raise LibraryError("a name cannot be empty")
    if len(name) > MAX_NAME_LENGTH:
        raise LibraryError(f"a name can have {MAX_NAME_LENGTH} characters at most")
    if any(letter == "\0" or unicodedata.category(letter) == "Cs" for letter in name):
        raise LibraryError(f"{name!a} is not valid text; type the name again, or rename its folder")


def person_named(db: Database, name: str) -> int | None:
    """Who has this name, whichever way its accents are encoded (macOS and keyboards differ)."""
    check_name(name)
    forms = unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
    person: int | None = db.value("SELECT id FROM people WHERE name IN (?, ?, ?)", name, *forms)
    return person


def resolve(db: Database, person: int | str) -> int:
    """The id of a person given by id, or by name in any letter case."""
    if isinstance(person, str):
        if (found := person_named(db, person)) is not None:
            return found
        named = db.run("SELECT id, name FROM people WHERE name IS NOT NULL")
        alike = [id_ for id_, name in named if name.casefold() == person.casefold()]
        if len(alike) == 1:
            return int(alike[0])
        raise LibraryError(f"nobody is called {person!r}; `mien people list` shows everyone")
    if not exists(db, person):
        raise NotFound(f"there is no person {person}; `mien people list` shows everyone")
    return int(person)


def exists(db: Database, person: int) -> bool:
    """Whether someone has this id. A merged or emptied group's id lingers only for undo."""
    return 0 < person < 2**63 and bool(
        db.value(
            """SELECT 1 FROM people WHERE id = ?
            AND (name IS NOT NULL OR EXISTS (SELECT 1 FROM faces WHERE person = people.id))""",
            int(person),
        )
    )


def list_people(db: Database, only: int | None = None) -> list[Person]:
    """Everyone who has a name or is in a photo: named people first, then by number of photos."""
    with db.transaction(writing=False):
        return _people(db, only)


def _people(db: Database, only: int | None) -> list[Person]:
    rows = db.run(
        """SELECT people.id, name, hidden, count(DISTINCT files.photo) AS photos FROM people
        LEFT JOIN faces ON person = people.id LEFT JOIN sightings ON face = faces.id
        LEFT JOIN files USING (photo)
        WHERE people.id BETWEEN coalesce(?1, 0) AND coalesce(?1, 1e18)
        GROUP BY people.id HAVING name IS NOT NULL OR photos OR ?1
        ORDER BY name IS NULL, photos DESC, people.id""",
        only,
    )
    if not rows:
        return []
    confirmed = """faces WHERE confirmed AND home BETWEEN coalesce(?1, 0) AND coalesce(?1, 1e18)
        AND pack = (SELECT value FROM settings WHERE key = 'pack')"""
    by_person = by_label(*db.integers(["home", "id"], confirmed, only))
    profiles = {person: Profile(db.descriptors(faces)) for person, faces in by_person.items()}
    empty = Profile(db.descriptors(np.empty(0, np.int64)))
    return [
        Person(id_, name, photos, profiles.get(id_, empty), bool(hidden))
        for id_, name, hidden, photos in rows
    ]


def photos_with(db: Database, faces: list[int]) -> list[PhotoResult]:
    """Each file that shows one of these faces, in their order, with those faces alone."""
    with db.transaction(writing=False):
        files = db.run(
            """SELECT photo, files.path FROM json_each(?) CROSS JOIN sightings ON face = value
            CROSS JOIN files USING (photo) GROUP BY files.path ORDER BY min(key), files.path""",
            listed(faces),
        )
        stored = stored_photos(db, [photo for photo, _ in files], only=faces)
    return [
        PhotoResult(os.fsdecode(path), stored[photo].size, stored[photo].faces)
        for photo, path in files
    ]


def faces_like(db: Database, face: Face) -> list[int]:
    """A named face's other faces, or else those that match it, nearest first, and its group."""
    own = db.column("SELECT id FROM faces WHERE person = ?", face.person)
    if face.name:
        return own
    if not len(faces := mirror_of(db)):
        return own
    distances = 1 - faces.descriptors @ np.asarray(face.descriptor)
    near = np.flatnonzero((distances < tightened(db.cutoff, len(faces))) & ~faces.dismissed)
    return [*faces.ids[near[np.argsort(distances[near])]].tolist(), *own]
