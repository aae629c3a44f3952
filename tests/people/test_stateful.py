"""Any run of corrections and scans, beside a plain record of what the user has said.

The files, the scan and the library are real. Only the faces in each picture are made up.
"""

import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from PIL import Image

from mien import Face, Library
from mien.errors import LibraryError
from mien.people.history import latest_step
from tests.fuzzing import EFFORT
from tests.support import Crowd, faces_of

POINTS = np.array([(12, 16), (28, 16), (20, 24), (14, 32), (26, 32)], float)
FACES_IN = {}  # by a picture's pixels

one_of_them = st.integers(0, 59)
names = st.sampled_from(["Ada Lovelace", "Béatrice Zoë", "'; DROP TABLE x", "Dee Dee"])
guests = st.lists(st.integers(0, 3), min_size=1, max_size=3, unique=True)
has_faces = precondition(lambda self: self.faces)
has_people = precondition(lambda self: self.people)


def view_of(library):
    people = [(each.id, each.name, each.hidden, each.photos) for each in library.people()]
    return people, {id_: (face.person, face.confirmed) for id_, face in faces_of(library).items()}


class Family(RuleBasedStateMachine):
    """`said` holds triples: (face, "is" or "is not", person), and (person, "is called", name),
    "was called" or "is hidden". A face that "is" nobody is no face.
    """

    def __init__(self):
        super().__init__()
        self.scratch, self.pool = TemporaryDirectory(), ThreadPoolExecutor(1)
        self.folder = Path(self.scratch.name)
        self.album = self.folder / "album"
        self.album.mkdir()
        self.library, self.other = self.open(), self.open()
        self.library.db.set("cutoff offline", 0.5)
        self.said, self.forgotten, self.photos = set(), set(), {}
        self.before = {}  # by step: what had been said, and the view unless a scan has changed it
        self.look()

    def teardown(self):
        self.library.close()
        self.other.close()
        self.pool.shutdown()
        self.scratch.cleanup()

    def open(self, name="library.db"):
        library = Library(self.folder / name, models="offline")
        library.db.run("PRAGMA synchronous = OFF")
        return library

    def look(self):
        self.view = self.listed, self.shown = view_of(self.library)
        self.people, self.faces = [row[0] for row in self.listed], sorted(self.shown)

    def face(self, number):
        return self.faces[number % len(self.faces)]

    def person(self, number):
        return self.people[number % len(self.people)]

    def faces_shown_as(self, person):
        return {face for face in self.faces if self.shown[face][0] == person}

    def called(self, name):
        return next((row[0] for row in self.listed if row[1] == name), None)

    def meet(self, some, others):
        return any(photo & some and photo & (others - some) for photo in self.photos.values())

    def do(self, action):
        """Acts on the open library and on a freshly opened copy, which must agree."""
        with (
            closing(sqlite3.connect(self.library.path)) as source,
            closing(sqlite3.connect(self.folder / "copy.db")) as copy,
        ):
            copy.execute("PRAGMA synchronous = OFF")
            source.backup(copy)
        result = action(self.library)
        self.look()
        with self.open("copy.db") as fresh:
            action(fresh)
            assert view_of(fresh) == self.view
        return result

    def say(self, action):
        before = set(self.said), self.view
        result = self.do(action)
        if step := latest_step(self.library.db):
            self.before.setdefault(step.id, before)
        return result

    def take_back(self, subject, *verbs):
        self.said -= {each for each in self.said if each[0] == subject and each[1] in verbs}

    def note_face(self, face, person):
        self.take_back(face, "is")
        self.said = (self.said - {(face, "is not", person)}) | {(face, "is", person)}

    def note_name(self, person, name):
        self.take_back(person, "is called")
        self.said |= {(person, "is called", name), (person, "was called", name)}

    def note_merge(self, person, into, faces):
        if not any(each[:2] == (into, "is called") for each in self.said):
            self.said |= {(into, v, x) for p, v, x in self.said if (p, v) == (person, "is called")}
        self.take_back(person, "is called", "is hidden")
        self.said = {
            (into if (x, verb) == (person, "was called") else x, verb, into if y == person else y)
            for x, verb, y in self.said
        } - {(face, "is not", into) for face in faces}

    def scan(self):
        found = self.do(lambda library: library.sort(self.album, executor=self.pool)).photos
        self.before = {step: (said, None) for step, (said, _) in self.before.items()}
        assert not any(photo.error for photo in found)
        return {Path(photo.path).stem: {face.id for face in photo.faces} for photo in found}

    @initialize(seed=st.integers(0, 99), photos=st.lists(guests, min_size=6, max_size=10))
    def begin(self, seed, photos):
        """Two of the four people are siblings, and some looks of each are hard to place."""
        self.crowd = Crowd(seed)
        self.cast = [self.crowd.person() for _ in range(3)]
        self.cast.append(self.crowd.near(self.cast[0], 0.3))
        self.add_photos(photos)

    @rule(photos=st.lists(guests, min_size=1, max_size=3))
    def add_photos(self, photos):
        random, before = self.crowd.random, dict(self.photos)
        for number, who in enumerate(photos, len(before)):
            pixels = random.integers(0, 256, (48, 160, 3), np.uint8)
            looks = [self.crowd.near(self.cast[i], random.uniform(0.05, 0.35)) for i in who]
            scores = random.choice([1, 1, 1, 0.5], 3).tolist()
            FACES_IN[pixels.tobytes()] = [
                Face((x, 0, x + 40, 40), score, np.add(POINTS, (x, 0)), look)
                for x, score, look in zip((0, 50, 100), scores, looks, strict=False)
            ]
            Image.fromarray(pixels).save(self.album / f"{number}.bmp")
        self.photos = self.scan() | before

    @rule(number=one_of_them, change=st.sampled_from(["none", "touch", "retag"]))
    def rescan(self, number, change):
        path, before = self.album / f"{number % len(self.photos)}.bmp", self.shown
        if change != "none":
            path.write_bytes(path.read_bytes() + b"tag" * (change == "retag"))
        found = self.scan()
        assert found == {photo: faces & before.keys() for photo, faces in self.photos.items()}
        assert self.shown.keys() == before.keys()

    @rule()
    def reopen(self):
        self.library.close()
        self.library = self.open()

    @rule()
    def use_the_other_connection(self):
        self.library, self.other = self.other, self.library

    @has_people
    @rule(number=one_of_them, name=names)
    def rename(self, number, name):
        person = self.person(number)
        if self.called(name) in (None, person):
            self.say(lambda library: library.rename(person, name))
            self.note_name(person, name)
        else:
            with pytest.raises(LibraryError, match="already called"):
                self.library.rename(person, name)

    @has_faces
    @rule(number=one_of_them, name=names, with_group=st.booleans())
    def assign(self, number, name, with_group):
        face, to = self.face(number), self.called(name)
        former, theirs = self.shown[face][0], self.faces_shown_as(to) if to else set()
        merges = with_group and any(row[:2] == (former, None) for row in self.listed)
        moved = self.faces_shown_as(former) if merges else {face}
        if self.meet(moved, {each for each in theirs if merges or self.shown[each][1]}):
            return  # The user may put someone in a photo twice, but this one never does.
        person = self.say(lambda library: library.assign(face, to=name, with_group=with_group))
        self.note_name(person, name)
        if merges:
            self.note_merge(former, person, moved | theirs)
        self.note_face(face, person)

    @has_faces
    @rule(number=one_of_them, verb=st.sampled_from(["confirm", "reject", "split", "dismiss"]))
    def correct(self, number, verb):
        face = self.face(number)
        former = self.shown[face][0]
        if former is None and verb in ("confirm", "reject"):
            return
        new = self.say(lambda library: getattr(library, verb)(face))
        self.take_back(face, "is")
        if verb != "reject":
            self.note_face(face, former if verb == "confirm" else new)
        if former and verb in ("reject", "split"):
            self.said.add((face, "is not", former))

    @has_people
    @rule(first=one_of_them, second=one_of_them)
    def merge(self, first, second):
        person, into = self.person(first), self.person(second)
        some, others = self.faces_shown_as(person), self.faces_shown_as(into)
        if person != into and not self.meet(some, others):
            self.say(lambda library: library.merge(person, into=into))
            self.note_merge(person, into, some | others)

    @has_people
    @rule(first=one_of_them, second=one_of_them)
    def separate(self, first, second):
        if (person := self.person(first)) != (other := self.person(second)):
            self.say(lambda library: library.separate(person, other))

    @has_people
    @rule(number=one_of_them, hidden=st.booleans())
    def hide(self, number, hidden):
        person = self.person(number)
        self.say(lambda library: library.hide(person, hidden))
        self.take_back(person, "is hidden")
        self.said |= {(person, "is hidden", None)} if hidden else set()

    @precondition(lambda self: latest_step(self.library.db))
    @rule()
    def undo(self):
        said, view = self.before.pop(latest_step(self.library.db).id)
        self.do(Library.undo)
        assert view in (None, self.view)
        # Forgetting erases a part of each step, so then only what the step left alone is certain.
        if (None, "forgot", None) in said:
            said = {each for each in said if each in self.said or each[1] == "was called"}
            said |= {(row[0], "is called", row[1]) for row in self.listed if row[1]}
        self.said = said

    @has_people
    @rule(number=one_of_them)
    def forget(self, number):
        person, before = self.person(number), self.shown
        theirs = self.faces_shown_as(person)
        name = next(row[1] for row in self.listed if row[0] == person)
        self.do(lambda library: library.forget(person))
        gone = before.keys() - self.shown.keys()
        assert theirs <= gone and not any(before[face][1] for face in gone - theirs)

        had = {(who, text) for who, verb, text in self.said if verb == "was called"}
        traces = {text for who, text in had if who == person}
        traces -= {text for who, text in had if who != person} - {name}
        content = b"".join(path.read_bytes() for path in self.folder.glob("library.db*"))
        assert not [text for text in traces if text.encode() in content]

        self.forgotten |= gone
        self.photos = {photo: faces - gone for photo, faces in self.photos.items()}
        self.take_back(person, "is called", "was called", "is hidden")
        self.said = {
            (x, verb, y)
            for x, verb, y in self.said
            if not (verb in ("is", "is not") and (x in gone or y == person))
        }
        self.before = {
            step: (said | {(None, "forgot", None)}, None) for step, (said, _) in self.before.items()
        }

    @invariant()
    def nothing_said_is_lost(self):
        for subject, verb, what in self.said:
            if verb == "is":
                assert self.shown.get(subject, (None, True)) == (what, True)
            elif verb == "is not":
                assert subject not in self.faces_shown_as(what)
            elif verb == "is called":
                assert self.called(what) == subject
            elif verb == "is hidden":
                assert all(row[2] for row in self.listed if row[0] == subject)

    @invariant()
    def the_forgotten_stay_away(self):
        assert not self.forgotten & self.shown.keys()

    @invariant()
    def nobody_is_in_a_photo_twice(self):
        for photo in self.photos.values():
            people = Counter(self.shown[face][0] for face in photo & self.shown.keys())
            assert all(count == 1 for person, count in people.items() if person)

    @invariant()
    def both_connections_agree(self):
        assert view_of(self.other) == self.view


def test_nothing_that_the_user_said_is_lost(monkeypatch):
    monkeypatch.setattr(
        "mien.people.reading.detect_and_describe",
        lambda photo, *_: FACES_IN[photo.at_least(1).tobytes()],
    )
    run_state_machine_as_test(
        Family, settings=settings(max_examples=12 * EFFORT, stateful_step_count=30)
    )
