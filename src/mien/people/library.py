"""The library: everything that mien knows about one collection of photos."""

import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Self

import platformdirs

from mien.errors import LibraryError, PhotoError
from mien.face import Face
from mien.media.folders import Found, PathLike
from mien.media.kinds import Kind
from mien.media.parallel import Progress
from mien.media.photo import ImageLike, as_photo
from mien.models.catalogue import pack_named
from mien.people import corrections, enrolling, forgetting, history, persons
from mien.people.calibration import Calibration
from mien.people.database import Database
from mien.people.enrolling import Candidate, Chooser
from mien.people.folders import Exported, export_folders
from mien.people.guessing import matcher_of
from mien.people.identifying import identified, identify_files
from mien.people.matching import Profile
from mien.people.persons import Person
from mien.people.reading import PhotoResult, Reading, analyse, files_at, read_files, read_here
from mien.people.settling import settle
from mien.people.sorting import Sorted, sort
from mien.people.spreadsheet import export_csv
from mien.people.switching import switch
from mien.people.xmp_export import Tagged, export_xmp
from mien.vision.quality import main_face


def default_path() -> Path:
    """`MIEN_LIBRARY`, or else a file in the user's data folder."""
    return Path(
        os.environ.get("MIEN_LIBRARY") or platformdirs.user_data_path("mien") / "library.db"
    )


class Library:
    """People, their faces and the user's corrections, in one SQLite file.

    A person is given by id (an int) or by name (a str). Use a library from one thread; other
    threads and processes may open the same file.
    """

    def __init__(self, path: PathLike | None = None, *, models: str | None = None) -> None:
        self.path = default_path() if path is None else Path(path)
        self.db = Database(self.path, models)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    @property
    def models(self) -> str:
        """The name of the pack that describes this library's faces."""
        return self.db.pack.name

    def uses(self, models: str) -> bool:
        """Whether this pack has described the library's faces. It never needs a download."""
        return bool(self.db.setting("pack") == pack_named(models).name)

    @property
    def fell_back(self) -> bool:
        """Whether the pack is `offline` only because the default's weights could not be had."""
        return self.db.fell_back_to(self.db.pack)

    @property
    def cutoff(self) -> float:
        """The cosine distance below which two faces match."""
        return self.db.cutoff

    @property
    def threshold(self) -> float:
        """The least score of a face."""
        return self.db.threshold

    def sort(
        self,
        *paths: PathLike,
        prune: bool = False,
        progress: Progress | None = None,
        cancel: threading.Event | None = None,
        executor: Executor | None = None,
    ) -> Sorted:
        """Adds the photos at or under the paths, names the faces it can and groups the rest.

        `prune` takes missing folders under the paths for deleted, rather than unplugged.
        """
        return sort(self.db, paths, prune, progress, cancel, executor)

    def identify(self, image: ImageLike) -> list[Face]:
        """A photo's faces, largest first, with their names where known. Nothing is stored."""
        return self._identified(image).faces

    def identify_all(
        self,
        *paths: PathLike,
        skipped: Counter[Kind] | None = None,
        progress: Progress | None = None,
    ) -> Iterator[PhotoResult]:
        """`identify` on all cores, for each photo under the paths. `skipped` counts other files."""
        self.settle()
        counter = Counter[Kind]() if skipped is None else skipped
        return identify_files(self.db, files_at(paths, self.db.real_path), counter, progress)

    def enroll(self, name: str, image: ImageLike, face: Face | None = None) -> Face:
        """Adds a face to a person's profile, or makes the profile.

        Among several faces it takes `face`, or else the one that the profile matches or the
        clearly main one, or else raises.
        """
        persons.check_name(name)
        self.settle()
        (result,) = enrolling.enroll(self.db, [Candidate(name, self._read(image), face)], None)
        if result.error:
            raise PhotoError(result.path, result.error)
        return result.faces[0]

    def enroll_all(
        self,
        people: Mapping[str, PathLike | Sequence[PathLike]],
        *,
        ask: Chooser | None = None,
        progress: Progress | None = None,
    ) -> list[PhotoResult]:
        """`enroll` on all cores, for the photos at or under each name's paths, as one undo step."""
        for name in people:
            persons.check_name(name)
        self.settle()
        labelled = [
            (name, file)
            for name, paths in people.items()
            for file in files_at(paths, self.db.real_path)
        ]
        readings = self._read_files(file for _, file in labelled)
        candidates = []
        for done, ((name, _), reading) in enumerate(zip(labelled, readings, strict=True), 1):
            if reading.kind is Kind.PHOTO:
                candidates.append(Candidate(name, reading))
            if progress:
                progress(done, len(labelled))
        return enrolling.enroll(self.db, candidates, ask)

    def people(self) -> list[Person]:
        """Everyone: named people first, then by their number of photos."""
        self.settle()
        return persons.list_people(self.db)

    def person(self, person: int | str) -> Person:
        """One person."""
        return persons.list_people(self.db, self._id(person))[0]

    def profile(self, person: int | str) -> Profile:
        """The descriptors of a person's confirmed faces, and their mean."""
        return self.person(person).profile

    def find(self, person: int | str) -> list[PhotoResult]:
        """The files that a person is in, each with that person's face alone."""
        faces = self.db.column("SELECT id FROM faces WHERE person = ?", self._id(person))
        return sorted(persons.photos_with(self.db, faces), key=lambda photo: photo.path)

    def find_like(self, image: ImageLike) -> list[PhotoResult]:
        """The files that show a photo's main face or, if it has none, any of its faces."""
        return persons.photos_with(self.db, self.faces_like(image))

    def faces_like(self, image: ImageLike) -> list[int]:
        """The ids of the faces by which `find_like` finds its files."""
        query = self._identified(image)
        if not query.faces or query.size is None:
            raise PhotoError(query.path, "no face was found in it")
        main = main_face(query.faces, query.size)
        alike = (
            each
            for face in ([main] if main else query.faces)
            for each in persons.faces_like(self.db, face)
        )
        return list(alike)

    def main_face(self, path: PathLike) -> int:
        """The id of the one face that a scanned photo is of."""
        photo = self._identified(path)
        face = main_face(photo.faces, photo.size or (1, 1))
        if face is None:
            raise PhotoError(
                path, "it has no one main face; give a face id from `mien people show`"
            )
        if face.id is None:
            raise PhotoError(path, "it is not in the library; run `mien sort` on it first")
        return face.id

    def rename(self, person: int | str, name: str) -> None:
        """Names a person. Naming a group confirms its sure faces."""
        with history.undoable(self.db, "rename"):
            corrections.rename(self.db, self._id(person), name)

    def merge(self, *people: int | str, into: int | str) -> None:
        """Makes several people one."""
        with history.undoable(self.db, "merge"):
            corrections.merge(self.db, [self._id(person) for person in people], self._id(into))

    def assign(self, *faces: int, to: int | str, with_group: bool = False) -> int:
        """Says who faces are, by `Face.id`, and gives that person's id. A new name makes one.

        `with_group` brings along the rest of any unnamed group that they are in.
        """
        with history.undoable(self.db, "assign"):
            person = corrections.person_called(self.db, to) if isinstance(to, str) else self._id(to)
            corrections.assign(self.db, faces, person, with_group)
        return person

    def confirm(self, *faces: int) -> None:
        """Says that faces are the people they are shown as."""
        with history.undoable(self.db, "confirm"):
            corrections.confirm(self.db, faces)

    def reject(self, *faces: int, person: int | str | None = None) -> None:
        """Says that faces are not a person: by default, the one that each is shown as."""
        with history.undoable(self.db, "reject"):
            corrections.reject(self.db, faces, None if person is None else self._id(person))

    def split(self, *faces: int) -> int:
        """Makes faces a new person with no name, and gives that person's id."""
        with history.undoable(self.db, "split"):
            return corrections.split(self.db, faces)

    def separate(self, person: int | str, other: int | str) -> None:
        """Says that two people are not the same."""
        with history.undoable(self.db, "separate"):
            corrections.separate(self.db, self._id(person), self._id(other))

    def dismiss(self, *faces: int) -> None:
        """Says that these are no faces at all."""
        with history.undoable(self.db, "dismiss"):
            corrections.dismiss(self.db, faces)

    def hide(self, person: int | str, hidden: bool = True) -> None:
        """Takes a person out of the people browser and its questions, or brings them back."""
        with history.undoable(self.db, "hide"):
            corrections.hide(self.db, self._id(person), hidden)

    def undo(self, step: int | None = None) -> str:
        """Takes back the latest enrolment or correction, and says which kind it was.

        With the id of a `step`, it refuses unless that is the latest.
        """
        return history.undo(self.db, step)

    def forget(self, person: int | str) -> list[Path]:
        """Erases a person's name, descriptors, thumbnails and history. This cannot be undone.

        It gives the XMP sidecars that still hold their name.
        """
        return forgetting.forget(self.db, self._id(person))

    def use(self, models: str, *, progress: Progress | None = None) -> None:
        """Describes every face again with another pack, and keeps every name."""
        switch(self.db, pack_named(models), progress)

    def apply(self, calibration: Calibration) -> None:
        """Uses a calibration's cutoff from now on, and its threshold for photos not yet scanned."""
        pack = pack_named(calibration.models)
        with self.db.transaction():
            self.db.set(f"cutoff {pack.name}", calibration.cutoff)
            if self.db.setting("pack") in (None, pack.name):
                self.db.commit_to(pack)
            elif not pack.is_own:  # `use` takes a user's own model only once it has a cutoff.
                raise LibraryError(f"{self.path}: it does not use the {pack.name} pack")
            if calibration.threshold is not None:
                self.db.set(f"threshold {calibration.models}", calibration.threshold)
            self.db.set("unsettled", True)

    def export_folders(
        self,
        folder: PathLike,
        *,
        only: Sorted | None = None,
        copy: bool = False,
        progress: Progress | None = None,
    ) -> Exported:
        """Makes a folder of links or copies for each person, from all photos or one sort's."""
        self.settle()
        photos = only.photo_ids if only else None
        return export_folders(self.db, Path(folder), photos, copy, progress)

    def export_csv(self, path: PathLike) -> int:
        """Writes a row for each face in each file, and gives the number of rows."""
        self.settle()
        return export_csv(self.db, Path(path))

    def export_xmp(self, *, guesses: bool = False, progress: Progress | None = None) -> Tagged:
        """Writes confirmed names, and on request the guesses, to a sidecar beside each photo."""
        self.settle()
        return export_xmp(self.db, guesses, progress)

    def settle(self) -> None:
        """Groups what a running or interrupted scan has saved. Readers otherwise never wait."""
        if self.db.setting("unsettled") and not self.db.setting("switching"):
            settle(self.db)

    def _id(self, person: int | str) -> int:
        self.settle()
        return persons.resolve(self.db, person)

    def _identified(self, image: ImageLike) -> PhotoResult:
        self.settle()
        return identified(self.db, matcher_of(self.db), self._read(image))

    def _read_files(self, files: Iterable[Found]) -> Iterator[Reading]:
        return read_files(files, partial(analyse, pack=self.db.pack, threshold=self.threshold))

    def _read(self, image: ImageLike) -> Reading:
        if not isinstance(image, str | os.PathLike):
            analysis = analyse(as_photo(image), self.db.pack, self.threshold)
            return Reading(Found("the picture"), analysis=analysis)
        if Path(image).is_dir():
            raise PhotoError(image, "this is a folder, where one photo is needed")
        work = partial(analyse, pack=self.db.pack, threshold=self.threshold)
        reading = next((read_here(file, work) for file in files_at(image, self.db.real_path)), None)
        if reading is None or reading.error:
            raise PhotoError(image, (reading and reading.error) or "this is not a photo")
        return reading
