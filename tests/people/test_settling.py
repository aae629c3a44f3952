"""What is kept in memory between corrections must never change their outcome."""

import random
from contextlib import suppress

import numpy as np
import pytest

import mien
from mien.errors import LibraryError
from mien.people.guessing import guesses_for
from mien.people.mirror import mirror_of
from mien.people.settling import begin_sort, finish_sort
from tests.support import Crowd, add_photos, faces_of


@pytest.mark.parametrize("seed", range(4))
def test_guesses_are_those_that_a_fresh_start_would_make(library, seed):
    crowd, chance = Crowd(seed, spread=0.4), random.Random(seed)
    first = crowd.person()
    people = [first, crowd.near(first, 0.3), crowd.near(first, 0.5), crowd.person()]

    def photos(count):
        casts = (chance.sample(people, chance.randint(1, 2)) for _ in range(count))
        return [[crowd.looks(each, 1)[0] for each in cast] for cast in casts]

    def taken_back(opened):
        with opened.db.transaction():
            add_photos(opened, *photos(2))
            opened.assign(face(), to="Nobody")
            raise LibraryError("rolled back")

    def sorted_in(opened):
        begin_sort(opened.db)
        add_photos(opened, *photos(2))
        add_photos(opened, *photos(2))
        finish_sort(opened.db)

    def face():
        return chance.choice(list(faces_of(library)))

    def person():
        return chance.choice(library.people()).id

    actions = [
        lambda opened: opened.rename(person(), f"Name {chance.randrange(99)}"),
        lambda opened: opened.assign(face(), to=chance.choice("ABC")),
        lambda opened: opened.merge(person(), into=person()),
        lambda opened: opened.separate(person(), person()),
        lambda opened: opened.reject(face()),
        lambda opened: opened.confirm(face()),
        lambda opened: opened.split(face(), face()),
        lambda opened: opened.dismiss(face()),
        lambda opened: opened.undo(),
        lambda opened: add_photos(opened, *photos(3)),
        lambda opened: opened.forget(library.people()[-1].id),
        taken_back,
        sorted_in,
    ]
    add_photos(library, *photos(40))
    guessed = 0
    with mien.Library(library.path) as other:
        for _ in range(50):
            with suppress(LibraryError):
                chance.choice(actions)(chance.choice([library, library, other]))
            with mien.Library(library.path) as fresh:
                truth = mirror_of(fresh.db)
                assert guesses_for(fresh.db, truth).tolist() == truth.guesses.tolist()
            kept = mirror_of(library.db)
            for column in ("ids", "people", "confirmed", "descriptors"):
                assert np.array_equal(getattr(kept, column), getattr(truth, column))
            guessed += np.count_nonzero(truth.guesses > 0)
    assert guessed > 20


def test_looking_in_on_a_scan_splits_nobody(library):
    crowd = Crowd(spread=0.1)
    middle = crowd.person()
    young, old = crowd.near(middle, 0.33), crowd.near(middle, 0.33)
    begin_sort(library.db)
    add_photos(library, *crowd.looks(young, 1), *crowd.looks(old, 1))
    assert len(library.people()) == 2
    add_photos(library, *crowd.looks(middle, 8))
    finish_sort(library.db)
    assert [person.photos for person in library.people()] == [10]


def test_a_doubtful_face_joins_a_group_that_comes_later(library):
    crowd = Crowd()
    ada, nobody = crowd.looks(crowd.person(), 5), crowd.person()
    early = add_photos(library, ada[0], nobody)
    library.db.run("UPDATE faces SET sure = false, home = NULL")
    begin_sort(library.db)
    later = add_photos(library, *ada[1:])
    finish_sort(library.db)
    people = [faces_of(library)[face].person for face in (*early, later[0])]
    assert people[0] == people[2] is not None and people[1] is None


def test_what_the_user_says_during_a_scan_outlasts_it(library):
    crowd = Crowd()
    ada = crowd.person()
    begin_sort(library.db)
    ids = add_photos(library, *crowd.looks(ada, 6))
    twin = library.split(ids[0])
    library.hide(1)
    finish_sort(library.db)
    assert [(p.id, p.photos, p.hidden) for p in library.people()] == [
        (1, 5, True),
        (twin, 1, False),
    ]
