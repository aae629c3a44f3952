import random
import sqlite3
from contextlib import closing, suppress

import pytest

from mien.errors import LibraryError
from tests.support import Crowd, add_photos, faces_of, head


@pytest.fixture
def groups(library):
    """The face ids of three people, in groups 1 to 3, and a way to add a photo of the first."""
    crowd = Crowd()
    people = [crowd.person() for _ in range(3)]
    ids = [add_photos(library, *crowd.looks(person, 5)) for person in people]
    return *ids, lambda: add_photos(library, *crowd.looks(people[0], 1))[0]


def state(library):
    return {id_: (f.person, f.name, f.confirmed) for id_, f in faces_of(library).items()}


def test_reassigning_one_face_moves_no_other(library, groups):
    first, _, _, another_of_first = groups
    library.rename(2, "Bea")
    before = state(library)
    library.assign(first[0], to="Bea")
    assert state(library) == before | {first[0]: (2, "Bea", True)}
    new = another_of_first()
    assert state(library)[new][1] is None


def test_a_rejection_outlives_new_photos_and_a_merge(library, groups):
    first, _, _, another_of_first = groups
    library.rename(1, "Ada")
    library.reject(first[0])
    another_of_first()
    library.rename(2, "Ada King")
    library.merge("Ada", into="Ada King")
    assert [state(library)[face][1] for face in first] == [None] + ["Ada King"] * 4


def test_a_merge_keeps_the_one_name_and_outlives_new_photos(library, groups):
    first, second, _, another_of_first = groups
    library.rename(1, "Ada")
    library.merge("ada", into=2)
    new = another_of_first()
    assert {state(library)[face][:2] for face in [*first, *second, new]} == {(2, "Ada")}
    assert [person.id for person in library.people()] == [2, 3]


def test_the_user_may_put_one_person_in_a_photo_twice(library):
    ids = add_photos(library, [Crowd().person()] * 2)
    library.assign(*ids, to="Narcissus")
    assert [name for _, name, _ in state(library).values()] == ["Narcissus"] * 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda library: library.rename(2, "Zoe\u0308"), "people merge 2 1"),
        (lambda library: library.rename(2, "  "), "cannot be empty"),
        (lambda library: library.rename(99, "Bea"), "no person 99"),
        (lambda library: library.rename(10**30, "Bea"), "no person"),
        (lambda library: library.merge(1, into="Zoë"), "two different people"),
        (lambda library: library.assign(6, 999, to="Bea"), "no face 999"),
        (lambda library: library.forget("Nobody"), "nobody is called"),
    ],
)
def test_a_mistake_changes_nothing(library, groups, mistake, message):
    library.rename(1, "Zoë")
    before = state(library)
    with pytest.raises(LibraryError, match=message):
        mistake(library)
    assert state(library) == before and len(library.people()) == 3
    assert library.undo() == "rename"


@pytest.mark.parametrize("seed", range(12))
def test_any_corrections_are_undone_step_by_step(library, groups, seed):
    chance, states = random.Random(seed), []
    for _ in range(20):
        before, steps = state(library), library.db.value("SELECT count(*) FROM steps")
        face, name = chance.choice(list(before)), chance.choice(["Ada", "Bea", "'; DROP TABLE x"])
        one, other = (chance.choice(library.people()).id for _ in range(2))
        with suppress(LibraryError):
            match chance.randrange(9):
                case 0:
                    library.rename(one, name)
                case 1:
                    library.merge(one, into=other)
                case 2:
                    library.assign(face, to=chance.choice([name, one]))
                case 3:
                    library.reject(face)
                case 4:
                    library.confirm(face)
                case 5:
                    library.split(face)
                case 6:
                    library.dismiss(face)
                case 7:
                    library.separate(one, other)
                case 8:
                    library.hide(one)
        if library.db.value("SELECT count(*) FROM steps") > steps:
            states.append(before)
    for before in reversed(states):
        library.undo()
        assert state(library) == before
    with pytest.raises(LibraryError, match="nothing to undo"):
        library.undo()
    assert not any(person.hidden for person in library.people())


def test_what_is_no_face_is_gone_from_every_answer_until_undone(library, album):
    path = album / "c1.jpg"
    library.sort(album)
    library.dismiss(library.main_face(path))
    assert library.sort(path).photos[0].faces == library.identify(path) == []
    assert next(library.identify_all(path)).faces == library.find_like(head("collins")) == []
    assert library.export_csv("faces.csv") == 7 and library.export_folders("out").folders == 2
    library.undo()
    assert len(library.identify(path)) == 1


def test_merging_a_group_into_whom_it_is_guessed_as_leaves_no_group_behind(library):
    crowd = Crowd(spread=0.05)
    ada = crowd.person()
    enrolled = crowd.near(ada, 0.25)
    library.assign(*add_photos(library, enrolled), to="Ada")
    add_photos(library, *crowd.looks(ada, 8), 1.5 * ada - enrolled)  # as far the other way
    assert [person.photos for person in library.people()] == [9, 1]
    library.merge(*(person.id for person in library.people()), into="Ada")
    assert library.db.column("SELECT DISTINCT home FROM faces") == [library.person("Ada").id]


def test_forget_leaves_no_trace_in_the_file(library, album):
    library.sort(album)
    library.enroll("Former Name", album / "o1.jpg")
    library.enroll("Grace Hopper", album / "h1.jpg")
    library.assign(library.identify(album / "o2.jpg")[0].id, to="Second Self")
    library.rename("Former Name", "Merged Away")
    library.merge("Merged Away", into="Second Self")
    theirs = [face for photo in library.find("Second Self") for face in photo.faces]
    with closing(sqlite3.connect(library.path)) as raw:
        sql = "SELECT jpeg FROM thumbnails WHERE face = ?"
        thumbnails = [raw.execute(sql, [face.id]).fetchone()[0] for face in theirs]
    traces = [b"Former Name", b"Merged Away", b"Second Self", b"o1.jpg"]
    traces += [face.descriptor.tobytes()[:32] for face in theirs]
    traces += [jpeg[1500:1532] for jpeg in thumbnails]

    library.forget("Second Self")
    content = b"".join(path.read_bytes() for path in library.path.parent.glob("library.db*"))
    assert len(theirs) == 4 and not [trace for trace in traces if trace in content]
    assert b"Grace Hopper" in content

    with (album / "o2.jpg").open("ab") as retagged:
        retagged.write(b"a new tag")
    assert sum(len(photo.faces) for photo in library.sort(album).photos) == 4
    assert [face.person for face in library.identify(album / "o1.jpg")] == [None]
    assert library.undo() == "enroll"
    assert [person.name for person in library.people()] == [None, None]


def test_forget_takes_the_unmatched_rest_of_a_group_and_the_names_history(library):
    crowd = Crowd(spread=0.1)
    ada = crowd.person()
    example = crowd.near(ada, 0.3)
    away = crowd.near(ada, 0.02) - 0.6 * example
    ids = add_photos(library, *crowd.looks(ada, 5), away / (away @ away) ** 0.5)
    (other,) = add_photos(library, crowd.person())
    library.assign(other, to="Ada")
    library.rename("Ada", "Bea")
    library.assign(add_photos(library, example)[0], to="Ada")
    library.db.run("DELETE FROM rejections")  # as if the example had been enrolled
    library.db.set("unsettled", True)
    assert library.person("Ada").photos == 6 and state(library)[ids[5]][1] is None
    library.forget("Ada")
    assert list(state(library)) == [other] and b"Ada" not in library.path.read_bytes()


def test_a_group_told_apart_from_someone_never_gets_their_name(library):
    crowd = Crowd(spread=0.02)
    other = crowd.person()
    library.assign(*add_photos(library, crowd.near(other, 0.55)), to="Ada")
    group = add_photos(library, *crowd.looks(other, 6))
    library.separate("Ada", state(library)[group[0]][0])
    library.assign(*add_photos(library, crowd.near(other, 0.3)), to="Ada")
    assert {state(library)[face][1] for face in group} == {None}


def test_a_hidden_group_can_be_forgotten(library, groups):
    library.hide(1)
    assert library.forget(1) == [] and [person.id for person in library.people()] == [2, 3]


def test_forget_erases_the_names_of_someone_who_was_merged_in_without_a_face(library, groups):
    first, *_ = groups
    library.rename(1, "Maiden Name")
    library.rename(1, "Married Name")
    library.dismiss(*first)
    library.rename(2, "Ada")
    library.merge(1, into="Ada")
    library.forget("Ada")
    content = library.path.read_bytes()
    assert b"Maiden" not in content and b"Married" not in content


def test_forget_leaves_a_merge_of_others_to_undo(library, groups):
    first, *_ = groups
    library.rename(1, "Ada")
    library.assign(first[0], to="Stranger")
    library.merge("Ada", into=2)
    library.forget("Stranger")
    assert library.undo() == "merge"
    assert [state(library)[face][:2] for face in first[1:]] == [(1, "Ada")] * 4
