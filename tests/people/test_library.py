"""Real photos through a real library."""

import os
import shutil
import sqlite3
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context

import pytest
from PIL import Image

import mien
from mien.errors import LibraryError, PhotoError
from tests.support import faces_of, fingerprint, head, in_a_row, left_to_right, save


def by_name(result):
    """Each photo's (person, name, confirmed), from left to right."""
    return {
        os.path.basename(photo.path): [  # noqa: PTH119
            (face.person, face.name, face.confirmed) for face in left_to_right(photo.faces)
        ]
        for photo in result.photos
    }


@pytest.fixture
def corrected(library, album):
    """The album, with Obama named and his face in `both.jpg` rejected."""
    library.sort(album)
    library.rename(library.identify(album / "o1.jpg")[0].person, "Barack Obama")
    library.reject(left_to_right(library.identify(album / "both.jpg"))[0].id)
    library.rename(library.identify(album / "h1.jpg")[0].person, "Grace Hopper")
    return by_name(library.sort(album))


def test_sort_groups_by_person_and_touches_no_photo(pack, album):
    before = fingerprint(album)
    with mien.Library("own.db", models=pack) as library:
        groups = {
            name: [who for who, *_ in faces] for name, faces in by_name(library.sort(album)).items()
        }
        assert [person.photos for person in library.people()] == [4, 3, 1]
    assert groups["both.jpg"] == groups["o1.jpg"] + groups["h1.jpg"] == [1, 2]
    assert fingerprint(album) == before


def test_the_file_is_private_and_versioned(library, album):
    library.sort(album)
    assert {path.stat().st_mode & 0o777 for path in library.path.parent.glob("library.db*")} == {
        0o600
    }
    with closing(sqlite3.connect(library.path)) as raw:
        assert raw.execute("PRAGMA user_version").fetchone() == (2,)
        raw.execute("PRAGMA user_version = 3")
    with pytest.raises(LibraryError, match="newer mien"):
        mien.Library(library.path)


def test_other_files_are_not_taken_for_a_library(album):
    with closing(sqlite3.connect(album / "other.db")) as other:
        other.execute("CREATE TABLE recipes (name)")
    before = fingerprint(album)
    for name in ("other.db", "o1.jpg"):
        with pytest.raises(LibraryError, match="no mien library"):
            mien.Library(album / name)
    with pytest.raises(LibraryError, match="not a file"):
        mien.Library(album)
    assert fingerprint(album) == before


def test_moved_and_copied_photos_are_not_scanned_again(library, album, corrected, tmp_path):
    moved = album.rename(tmp_path / "moved")
    shutil.copy(moved / "o1.jpg", moved / "copy.jpg")
    result = library.sort(moved)
    assert result.searched == 0
    assert by_name(result) == corrected | {"copy.jpg": corrected["o1.jpg"]}
    assert all(photo.path.startswith(str(moved)) for photo in library.find("Barack Obama"))
    assert library.person("Barack Obama").photos == 3


def test_an_unplugged_drive_loses_nothing(library, album, corrected, tmp_path):
    away = album.rename(tmp_path / ".away")
    album.mkdir()  # the empty mount point
    library.sort(tmp_path)
    assert len(library.find("Barack Obama")) == 3
    away.replace(album)
    result = library.sort(album)
    assert result.searched == 0 and by_name(result) == corrected


def test_a_deleted_photo_is_no_longer_listed(library, album, corrected):
    (album / "o2.jpg").unlink()
    library.sort(album)
    assert len(library.find("Barack Obama")) == 2


def turned_by_tag(picture, path):
    exif = Image.Exif()
    exif[274] = 3
    picture.save(path, exif=exif, quality=95)


@pytest.mark.parametrize(
    "edit",
    [
        lambda picture, path: picture.save(path, comment="a new tag", quality=80),
        lambda picture, path: picture.convert("L").save(path),
        lambda picture, path: picture.resize((840, 480)).save(path),
        lambda picture, path: picture.crop((60, 50, 560, 300)).save(path, quality=95),
        turned_by_tag,
    ],
    ids=["retagged", "made grey", "resized", "cropped", "turned"],
)
def test_an_edit_in_place_keeps_corrections(library, album, corrected, edit):
    edit(Image.open(album / "both.jpg").copy(), album / "both.jpg")
    expected = sorted(corrected["both.jpg"])
    unscanned = library.identify(album / "both.jpg")
    assert sorted((f.person, f.name, f.confirmed) for f in unscanned) == expected
    assert sorted(by_name(library.sort(album))["both.jpg"]) == expected
    library.undo(), library.undo()
    assert "Barack Obama" in [face.name for face in library.identify(album / "both.jpg")]


def test_another_photo_at_the_same_path_inherits_no_name(library, album, corrected):
    stamp = (album / "o1.jpg").stat()
    save(head("biden"), album / "o1.jpg")
    os.utime(album / "o1.jpg", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert by_name(library.sort(album))["o1.jpg"][0][1:] == (None, False)


def test_new_photos_join_and_ids_stay(library, album):
    before = by_name(library.sort(album))
    save(head("collins", 0.8), album / "c2.jpg")
    result = library.sort(album)
    assert result.searched == 1 and by_name(result) == before | {"c2.jpg": before["c1.jpg"]}


def test_a_cancelled_scan_resumes(library, album):
    cancel = threading.Event()
    first = library.sort(album, cancel=cancel, progress=lambda done, _: done == 3 and cancel.set())
    assert first.cancelled and first.searched == 3
    assert library.sort(album).searched == 4


def test_a_scan_runs_on_any_executor(library, album):
    with ProcessPoolExecutor(2, get_context("spawn")) as processes:
        result = library.sort(album, executor=processes)
    with mien.Library("threads.db", models="offline") as other:
        assert by_name(result) == by_name(other.sort(album))


def test_enroll_and_identify(pack):
    with mien.Library("own.db", models=pack) as library:
        assert library.enroll("Barack Obama", head("obama-1")).confirmed
        party = in_a_row(head("biden"), head("obama-1", 0.8), head("hopper"))
        assert [f.name for f in left_to_right(library.identify(party))] == [
            None,
            "Barack Obama",
            None,
        ]
        assert len(faces_of(library)) == 1
        library.undo()
        assert faces_of(library) == {} and library.people() == []


def test_enroll_picks_among_several_faces_or_refuses(library, album):
    with pytest.raises(PhotoError, match="2 faces"):
        library.enroll("Grace Hopper", album / "both.jpg")
    with pytest.raises(PhotoError, match="no face"):
        library.enroll("Grace Hopper", Image.new("RGB", (99, 99)))
    assert library.people() == []
    results = library.enroll_all({"Grace Hopper": [album / "both.jpg", album / "h1.jpg"]})
    assert results[0].faces[0].box[0] > 280
    in_front = in_a_row(head("collins", side=300), head("hopper", side=130))
    assert library.enroll("Grace Hopper", in_front).box[0] > 340
    assert library.enroll("Eileen Collins", in_front).box[0] < 340
    with pytest.raises(PhotoError, match="2 faces"):  # The main face is known as someone else.
        library.enroll("Joe Biden", in_front)


def test_find_by_a_photo_that_is_not_in_the_library(library, album):
    library.sort(album)
    found = library.find_like(head("hopper", 1.1))
    assert sorted(photo.path for photo in found) == [
        str(album / name) for name in ("both.jpg", "h1.jpg", "h2.jpg")
    ]
    assert library.find_like(head("biden")) == []


def test_use_resumes_and_keeps_every_name(shared, library, album, corrected, tmp_path):
    library.enroll("Joe Biden", head("biden"))
    hidden = (album / "o2.jpg").rename(tmp_path / "o2.jpg")

    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        library.use("standard", progress=interrupt)
    with pytest.raises(LibraryError, match="finish with `mien models use standard`"):
        library.identify(head("biden"))
    totals = []
    library.use("standard", progress=lambda done, total: totals.append(total))
    assert totals[0] == 3 and library.models == "standard"
    assert library.identify(head("biden", 0.8))[0].name == "Joe Biden"  # from its thumbnail
    hidden.rename(album / "o2.jpg")
    assert by_name(library.sort(album)) == corrected
    with pytest.raises(LibraryError, match="uses the standard pack"):
        mien.Library(library.path, models="offline")


def test_use_does_not_revive_the_forgotten(shared, library, album, corrected):
    library.forget("Grace Hopper")
    library.use("standard")
    assert by_name(library.sort(album))["h1.jpg"] == []


def test_renumbering_files_mixes_no_faces(library, album):
    before = {photo.path: photo.faces[0].id for photo in library.sort(album).photos}
    for old, new in (("o1", "o0"), ("o2", "o1"), ("o3", "o2")):
        (album / f"{old}.jpg").rename(album / f"{new}.jpg")
    after = {photo.path: photo.faces[0].id for photo in library.sort(album).photos}
    assert list(after.values()) == list(before.values())


def test_a_forgotten_face_hides_nobody_in_another_photo(library, album, corrected):
    library.forget("Grace Hopper")
    save(head("collins", 0.8), album / "h1.jpg")
    assert len(by_name(library.sort(album))["h1.jpg"]) == 1


def test_a_library_inside_the_scanned_folder_keeps_its_locks(library, album, run, tmp_path):
    library.sort(tmp_path)
    run("people", "list")  # With no lock in its way, this would remove the log that is in use.
    run("people", "rename", "1", "Barack Obama")
    assert library.person(1).name == "Barack Obama"


def test_prune_drops_a_deleted_folder(library, album):
    save(head("obama-1", 0.9), album / "trip/o4.jpg")
    library.sort(album)
    shutil.rmtree(album / "trip")
    library.sort(album)
    assert library.person(1).photos == 5
    library.sort(album, prune=True)
    assert library.person(1).photos == 4


@pytest.mark.parametrize("from_the_library", [True, False])
def test_a_rejection_holds_when_its_group_is_named_by_enrolling(library, album, from_the_library):
    library.sort(album)
    library.reject(library.main_face(album / "o3.jpg"))
    examples = [album / "o1.jpg", album / "o2.jpg"] if from_the_library else [head("obama-1", 0.9)]
    for example in examples:
        library.enroll("Barack Obama", example)
    assert library.identify(album / "o3.jpg")[0].name is None


def test_enrolling_names_the_rest_of_a_group_that_the_user_has_touched(library, album):
    library.sort(album)
    library.assign(library.main_face(album / "o1.jpg"), to="Barack Obama")
    assert library.person("Barack Obama").photos == 1
    library.enroll("Barack Obama", album / "o2.jpg")
    assert library.person("Barack Obama").photos == 4
    library.merge(3, into=2)
    library.enroll("Grace Hopper", album / "h1.jpg")
    assert library.person("Grace Hopper").photos == 4


def test_a_guess_carried_over_by_use_goes_with_its_grounds(shared, library, album):
    library.enroll("Barack Obama", album / "o1.jpg")
    library.sort(album)
    library.enroll("Barack Obama", album / "h1.jpg")
    library.use("standard")
    assert library.identify(album / "h2.jpg")[0].name == "Barack Obama"
    library.undo()
    assert library.identify(album / "h2.jpg")[0].name is None
