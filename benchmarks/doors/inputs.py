"""What goes through the doors."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import sets
from benchmarks.family import family
from mien import Library


@dataclass(frozen=True)
class Inputs:
    scratch: Path
    library: Path
    photo: Path  # with one face
    other_photo: Path
    folder: Path  # of photos that the library has not seen
    people: Path  # with a folder for each
    video: Path
    labelled: Path
    descriptors: int
    named: int  # the largest person
    group: int  # the largest without a name, and the next
    other_group: int
    face: int  # of that first group


def _copied(folder, copy):
    """The photos of a folder, which may be read-only."""
    copy.mkdir(parents=True)
    for photo in folder.glob("*.jpg"):
        shutil.copyfile(photo, copy / photo.name)
    return copy


def _inputs(scratch, photos, folder, *others):
    """Whatever enters the library is a copy, since an export writes sidecars beside it."""
    photos = [shutil.copyfile(photo, scratch / photo.name) for photo in photos]
    folder = _copied(folder, scratch / "new")
    with Library(path := scratch / "library.db") as library:
        people = library.people()
        group, other = [person.id for person in people if not person.name][:2]
        face = library.find(group)[0].faces[0].id
    os.sync()
    return Inputs(scratch, path, *photos, folder, *others, people[0].id, group, other, face)


@contextmanager
def small(data, work):
    """A library of 42 photos, portraits of 250 px, a clip of 4 s and 240 labelled faces."""
    with tempfile.TemporaryDirectory() as name:
        scratch, people = Path(name), sorted((data / "cfp").iterdir())
        for person in people[:3]:
            _copied(person, scratch / "people" / person.name)
        with Library(scratch / "library.db") as library:
            library.sort(scratch / "people")
            library.rename(library.people()[0].id, "Relative 1")
        photos = sorted((data / "lfw/Abdullah").glob("*.jpg"))
        video = data / "video/book.mkv"
        yield _inputs(scratch, photos[:2], people[3], scratch / "people", video, data / "imm", 100)


@contextmanager
def large(data, work):
    """100,000 faces, 12 MP photos, crowds, a clip of 15 s and 2,012 labelled faces."""
    with tempfile.TemporaryDirectory() as name:
        folder, phone = family(data, work), sets.phone_jpeg(data, work)
        shutil.copy(folder / "library.db", name)
        photos, video = (phone / "000.jpg", phone / "010.jpg"), data / "video/portrait_d10.mp4"
        others = data / "wider", data / "cfp", video, data / "300w/train", 100_000
        try:
            yield _inputs(Path(name), photos, *others)
        finally:
            for sidecar in folder.glob("*/*.xmp"):
                sidecar.unlink()
