"""Full disks, files that change, odd folders, damaged libraries, and several users at once."""

import ctypes
import os
import resource
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import pytest

import mien
from benchmarks.processes import served
from mien.errors import LibraryError, MienError
from mien.media.folders import walk
from mien.people import sorting
from tests.faults.support import OFFLINE, Started, contents, until
from tests.support import fingerprint, head, save


def with_room(size, *words, **options):
    """A command for which no file can grow past this size."""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return Started("-m", "mien", *words, preexec_fn=limit, **options)


def test_a_library_with_no_room_loses_nothing(named, album):
    before = contents(named)
    said = with_room(33_000, "sort", album).ended(1).said
    assert said.startswith(f"mien: {named}: ") and "disk" in said
    assert contents(named) == before
    with mien.Library(named) as library:
        assert library.sort(album).searched == 1


def test_an_export_with_no_room_leaves_no_part_of_a_copy(library, album):
    photo = album / "o1.jpg"
    photo.write_bytes(photo.read_bytes() + bytes(300_000))
    library.sort(album)
    said = with_room(200_000, "export", "--folders", "out", "--copy").ended(1).said
    assert said == "mien: out/Person 1/o1.jpg: File too large\n"
    assert [path.name for path in Path("out/Person 1").iterdir()] == ["both.jpg"]
    assert library.export_folders("out", copy=True).files == 8
    assert Path("out/Person 1/o1.jpg").read_bytes() == photo.read_bytes()


def test_a_cache_with_no_room_only_costs_time(album, tmp_path):
    cache = {"MIEN_CACHE": str(tmp_path / "cache")}
    done = with_room(1000, "detect", album / "o1.jpg", *OFFLINE, environment=cache).ended(0)
    assert "1 face" in done.said and not list(Path("cache").iterdir())


class Meddling(ThreadPoolExecutor):
    """Does something once all files have their digests, and before the first is decoded."""

    def __init__(self, action):
        super().__init__(2)
        self.action, self.jobs = action, []

    def submit(self, work, *arguments):
        if work.__name__ == "apart" and self.action:
            [job.result() for job in self.jobs]
            self.action = self.action() and None
        self.jobs.append(super().submit(work, *arguments))
        return self.jobs[-1]


def test_files_that_change_or_vanish_are_named_and_their_copies_still_read(library, album):
    for name in ("c1", "h1"):
        shutil.copy(album / f"{name}.jpg", album / f"{name}_copy.jpg")

    def meddle():
        (album / "c1.jpg").unlink()
        save(head("biden"), album / "h1.jpg")

    with Meddling(meddle) as executor:
        photos = {Path(p.path).stem: p for p in library.sort(album, executor=executor).photos}
    assert list(photos) == sorted(photos) and len(photos) == 9
    assert {name: photo.error for name, photo in photos.items() if photo.error} == {
        "c1": "no such file or directory",
        "h1": "it changed while it was being read; try again",
    }
    assert photos["h1_copy"].faces[0].person == photos["h2"].faces[0].person
    assert library.sort(album).searched == 1
    assert library.identify(album / "h1.jpg")[0].person != photos["h2"].faces[0].person


def test_links_that_lead_in_circles(library, album):
    for link, target in {"self.jpg": "self.jpg", "a": "b", "b": "a", "up": "..", "in": "."}.items():
        (album / link).symlink_to(target)
    assert [photo.error for photo in library.sort(album).photos] == [None] * 7
    assert "symbolic links" in library.sort(album / "a").photos[0].error
    with pytest.raises(LibraryError, match="not a file"):
        mien.Library(album / "a")


def test_folders_deeper_than_python_recurses_and_than_a_path_may_be(tmp_path):
    try:
        for depth in range(1200):
            Path(name := "d" if depth < 1100 else "d" * 40).mkdir()
            os.chdir(name)
            if depth == 1050:
                Path("deep.jpg").touch()
        os.chdir(tmp_path)
        found = [(Path(file.path).name, file.error) for file in walk(["d"])]
        assert found == [("d" * 40, "file name too long"), ("deep.jpg", None)]
    finally:
        subprocess.run(["rm", "-r", tmp_path / "d"], check=True)  # shutil recurses.


def as_a_plain_user():
    """Takes from root, for the programs that it starts, the right to enter any folder."""
    drop_from_bounding_set, overrides = 24, (1, 2)  # of prctl(2) and capabilities(7)
    for capability in overrides if os.geteuid() == 0 else ():
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, capability, 0, 0, 0) == 0


def test_what_cannot_be_read_is_named_and_not_taken_for_deleted(library, album):
    for name, folder in (("o1", "shut"), ("o2", "listed")):
        (album / folder).mkdir()
        (album / f"{name}.jpg").rename(album / folder / f"{name}.jpg")
    library.sort(album)
    before = contents(library.path)
    save(head("biden"), album / "secret.jpg")
    modes = {"shut": 0, "listed": 0o400, "secret.jpg": 0}
    try:
        for name, mode in modes.items():
            (album / name).chmod(mode)
        words = "-m", "mien", "sort", album, "--prune", "--out", "out"
        said = Started(*words, preexec_fn=as_a_plain_user).ended(1).said
    finally:
        for name in modes:
            (album / name).chmod(0o700)
    for name in ("shut", "listed/o2.jpg", "secret.jpg"):
        assert f"{album / name}: permission denied" in said
    assert contents(library.path) == before and Path("out/Person 1/o3.jpg").exists()


def test_two_commands_and_the_server_share_a_library(named, album):
    for number in range(6):
        save(head("biden", 0.7 + number / 10), album / f"b{number}.jpg")
    with mien.Library(shutil.copy(named, "alone.db")) as alone:
        alone.sort(album)
        alone.rename(2, "Amazing Grace")
    with served(named) as address:
        site, token = address.split("/?token=")
        commands = [Started("-m", "mien", "sort", album) for _ in range(2)]
        with httpx.Client(base_url=site, headers={"Authorization": f"Bearer {token}"}) as page:
            page.post("/api/scan", json={"path": str(album)}).raise_for_status()
            with mien.Library(named) as library:
                library.rename(2, "Amazing Grace")
            until(lambda: page.get("/api/job").json()["state"] != "running")
            assert page.get("/api/job").json()["state"] == "done"
        for command in commands:
            command.ended(0)
    assert contents(named) == contents("alone.db")


def test_many_may_make_one_library_at_once():
    def make(path):
        mien.Library(path).close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(make, [f"{number // 4}.db" for number in range(80)]))
    assert contents("0.db") == []


def newer(path):
    with closing(sqlite3.connect(path)) as raw:
        raw.execute("PRAGMA user_version = 99")


def overwritten(path):
    content = path.read_bytes()
    path.write_bytes(content[:8192] + b"\xff" * (len(content) - 8192))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (newer, "upgrade mien"),
        (lambda path: path.write_text("a shopping list"), "no mien library"),
        (lambda path: os.truncate(path, 50_000), "damaged"),
        (overwritten, "damaged"),
    ],
    ids=["newer", "text", "cut off", "overwritten"],
)
def test_a_library_that_cannot_be_used_is_explained_and_left_alone(named, album, harm, message):
    harm(named)
    before = fingerprint(named.parent)
    with pytest.raises(LibraryError, match=message), mien.Library(named) as library:
        library.sort(album)
    assert fingerprint(named.parent) == before


def test_csv_replaces_only_its_own_export(library, album):
    library.sort(album)
    path = Path("faces.csv")
    path.touch()
    assert library.export_csv(path) == library.export_csv(path) == 8
    with_notes = path.read_bytes().replace(b"y2", b"y2,my notes")
    for content in (with_notes, b"month,rent\n", b"\xff\xfe\0"):
        path.write_bytes(content)
        with pytest.raises(MienError, match="no export of mien's"):
            library.export_csv(path)
        assert path.read_bytes() == content


def test_a_rescan_asks_nothing_photo_by_photo_and_reads_its_photos_late(album, monkeypatch):
    for number in range(200):
        shutil.copy(album / "both.jpg", album / f"{number}.jpg")
    with mien.Library(models="offline") as library:
        expected = [photo.record() for photo in library.sort(album).photos]
        monkeypatch.setattr(sorting, "_PHOTOS_A_READ", 50)
        statements = []
        library.db._connection.set_trace_callback(statements.append)
        result = library.sort(album)
    assert len(statements) < 50 and not any("descriptor" in each for each in statements)
    assert [photo.record() for photo in result.photos] == expected
    assert result.photos[0].faces[0].descriptor.shape == (128,)
