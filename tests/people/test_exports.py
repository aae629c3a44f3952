import csv
from pathlib import Path

import pytest

from mien.errors import MienError
from mien.media.folders import person_folders
from tests.support import fingerprint, head, save

OUT = Path("out")


def listing(folder=OUT):
    return {
        each.name: sorted(file.name for file in each.iterdir())
        for each in folder.iterdir()
        if each.is_dir()
    }


@pytest.fixture(params=[False, True], ids=["links", "copies"])
def export(request, library, album):
    library.sort(album)
    return lambda folder=OUT: library.export_folders(folder, copy=request.param)


def test_a_folder_for_each_person_and_one_for_those_seen_once(export, album):
    export()
    assert listing() == {
        "Person 1": ["both.jpg", "o1.jpg", "o2.jpg", "o3.jpg"],
        "Person 2": ["both.jpg", "h1.jpg", "h2.jpg"],
        "Seen once": ["c1.jpg"],
    }
    assert (OUT / "Person 1/o1.jpg").read_bytes() == (album / "o1.jpg").read_bytes()
    before = fingerprint(OUT / "Person 1")
    export()
    assert fingerprint(OUT / "Person 1") == before


def test_it_removes_only_what_it_made(export, library):
    own = save(head("biden"), OUT / "Ada/own.jpg")
    export()
    added = save(head("biden"), OUT / "Person 1/added.jpg")
    (OUT / "Person 1/o1.jpg").unlink()
    replaced = save(head("biden"), OUT / "Person 1/o1.jpg")
    library.rename(1, "Ada")
    library.rename(2, "Grace")
    export()
    assert set(listing()) == {"Ada", "Ada (2)", "Grace", "Person 1", "Seen once"}
    assert set(OUT.glob("Ada/*")) | set(OUT.glob("Person 1/*")) == {own, added, replaced}


def test_any_names_stay_inside_and_apart(export, library):
    for person, name in ((1, "../../Seen once"), (2, "seen once"), (3, "SEEN ONCE")):
        library.rename(person, name)
    export()
    assert set(listing()) == {"_.._Seen once", "seen once", "SEEN ONCE (2)"}


def test_photos_of_one_name_both_appear(export, library, album):
    save(head("obama-1", 0.9), album / "more/o1.jpg")
    library.sort(album)
    export()
    assert {"o1.jpg", "o1 (2).jpg"} < set(listing()["Person 1"])


def test_its_output_is_never_scanned(export, library, album):
    export(album / "people")
    assert len(library.sort(album).photos) == 7
    assert library.sort(album / "people/Person 1", album / "people/Person 2/h1.jpg").photos == []


def test_an_unplugged_drive_takes_nothing_out(export, album, tmp_path):
    export()
    before = listing()
    album.rename(tmp_path / "away")
    assert export().out_of_reach == 7 and listing() == before


def test_the_last_copy_of_a_photo_is_never_removed(library, album):
    library.export_folders(OUT, only=library.sort(album), copy=True)
    (album / "o2.jpg").unlink()
    library.rename(1, "Barack Obama")
    library.export_folders(OUT, only=library.sort(album), copy=True)
    assert listing()["Person 1"] == ["o2.jpg"] and len(listing()["Barack Obama"]) == 3


def test_a_sort_adds_its_own_photos_to_what_the_folder_shows(library, album):
    library.sort(album)
    library.export_folders(OUT, only=library.sort(album / "o1.jpg"))
    library.export_folders(OUT, only=library.sort(album / "h1.jpg"))
    assert listing() == {"Person 1": ["o1.jpg"], "Person 2": ["h1.jpg"]}


def test_copies_are_made_where_links_cannot_be(library, album, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "symlink_to", refuse)
    library.export_folders(OUT, only=library.sort(album))
    assert (OUT / "Seen once/c1.jpg").read_bytes() == (album / "c1.jpg").read_bytes()


def test_csv_keeps_names_as_text_and_replaces_no_photo(library, album):
    library.sort(album)
    library.rename(1, '=HYPERLINK("x")')
    library.rename(2, 'Zoë "Z", jr.\nsecond line')
    assert library.export_csv("faces.csv") == 8
    with Path("faces.csv").open(encoding="utf-8-sig", newline="") as file:
        names = {row["name"] for row in csv.DictReader(file)}
    assert names == {"", '\'=HYPERLINK("x")', 'Zoë "Z", jr.\nsecond line'}
    with pytest.raises(MienError, match="exists"):
        library.export_csv(album / "o1.jpg")


def test_a_copy_survives_when_another_photo_takes_its_sources_path(library, album):
    library.export_folders(OUT, only=library.sort(album), copy=True)
    only_copy = (album / "c1.jpg").read_bytes()
    save(head("biden"), album / "c1.jpg")
    for _ in range(2):
        library.export_folders(OUT, copy=True)
        library.sort(album)
    assert (OUT / "Seen once/c1.jpg").read_bytes() == only_copy


def test_an_edit_replaces_its_copy(export, library, album):
    export()
    save(head("collins", 1.05), album / "c1.jpg")
    library.sort(album)
    export()
    assert listing()["Seen once"] == ["c1.jpg"]
    assert (OUT / "Seen once/c1.jpg").read_bytes() == (album / "c1.jpg").read_bytes()


def test_an_original_moved_over_its_link_is_the_users(library, album):
    library.export_folders(OUT, only=library.sort(album))
    moved = (album / "o1.jpg").replace(OUT / "Person 1/o1.jpg")
    save(head("biden"), album / "o1.jpg")
    library.rename(1, "Barack Obama")
    library.export_folders(OUT, only=library.sort(album))
    assert moved.is_file() and [photo.path for photo in library.sort(OUT).photos] == [str(moved)]


def test_enrolling_from_an_export_does_not_make_it_a_source(export, library, album):
    export()
    assert [name for name, _ in person_folders(OUT)] == ["Person 1", "Person 2"]
    library.enroll_all({"Barack Obama": "out/Person 1"})
    export()
    assert len(listing()["Barack Obama"]) == 4
    assert all(photo.path.startswith(str(album)) for photo in library.find("Barack Obama"))
