"""Who gets a name, on made-up descriptors in a real library."""

import numpy as np
import pytest

from tests.support import Crowd, add_photos, faces_of


@pytest.fixture
def crowd():
    return Crowd()


def names(library, ids):
    faces = faces_of(library)
    return [faces[face].name for face in ids]


def named(library, name, *descriptors):
    ids = add_photos(library, *descriptors)
    library.assign(*ids, to=name)
    return ids


def test_a_face_is_named_within_the_cutoff_only(library, crowd):
    ada = crowd.person()
    named(library, "Ada", ada)
    ids = add_photos(library, crowd.near(ada, 0.45), crowd.near(ada, 0.55))
    assert names(library, ids) == ["Ada", None]
    assert not faces_of(library)[ids[0]].confirmed


def test_a_name_must_beat_the_runner_up(library, crowd):
    ada = crowd.person()
    bea = crowd.near(ada, 0.55)
    named(library, "Ada", ada), named(library, "Bea", bea)
    between = (ada + 1.02 * bea) / np.linalg.norm(ada + 1.02 * bea)
    assert names(library, add_photos(library, between, crowd.near(bea, 0.3))) == [None, "Bea"]


def test_a_rare_look_counts_beside_the_mean(library, crowd):
    adult = crowd.person()
    child = crowd.near(adult, 0.8)
    named(library, "Ada", *crowd.looks(adult, 60), child)
    assert names(library, add_photos(library, crowd.near(child, 0.3))) == ["Ada"]
    profile = library.profile("Ada")
    assert len(profile) == 61 and profile.mean @ adult > 0.98


def test_guesses_do_not_extend_a_profile(library, crowd):
    ada = crowd.person()
    named(library, "Ada", ada)
    guess = crowd.near(ada, 0.4)
    ids = add_photos(library, guess) + add_photos(library, crowd.near(guess, 0.3))
    assert names(library, ids) == ["Ada", None] and len(library.profile("Ada")) == 1


def test_a_name_is_given_once_in_a_photo(library, crowd):
    ada = crowd.person()
    named(library, "Ada", ada)
    ids = add_photos(library, [crowd.near(ada, 0.3), crowd.near(ada, 0.2)])
    assert names(library, ids) == [None, "Ada"]


def test_a_sister_seen_beside_someone_does_not_get_their_name(library, crowd):
    ada = crowd.person()
    bea = crowd.near(ada, 0.3)
    together = add_photos(library, [ada, bea])
    library.assign(together[0], to="Ada")
    ids = add_photos(library, crowd.near(bea, 0.15), crowd.near(ada, 0.15))
    assert names(library, ids) == [None, "Ada"]


def test_a_lookalikes_nearest_photo_is_not_named(library, crowd):
    ada = crowd.person()
    named(library, "Ada", ada)
    stranger = crowd.near(ada, 0.7)
    unlucky = (stranger + 0.3 * ada) / np.linalg.norm(stranger + 0.3 * ada)
    assert 0.4 < 1 - unlucky @ ada < 0.5
    assert set(names(library, add_photos(library, unlucky, *crowd.looks(stranger, 8)))) == {None}


def test_naming_a_group_confirms_its_sure_faces_only(library, crowd):
    ada = crowd.person()
    ids = add_photos(library, *crowd.looks(ada, 30), crowd.near(ada, 0.47))
    library.rename(faces_of(library)[ids[0]].person, "Ada")
    assert names(library, ids) == ["Ada"] * 31
    assert [faces_of(library)[face].confirmed for face in ids] == [True] * 30 + [False]
