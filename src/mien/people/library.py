"""The library: everything that mien knows about one collection of photos."""

import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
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
from mien.people.identifying import identified, identify_files
from mien.people.matching import Profile
from mien.people.persons import Person
from mien.people.reading import PhotoResult, Reading, analyse, files_at, read_files
from mien.people.records import stored_photo
from mien.people.scan import drop_vanished_files, scan
from mien.people.settling import matcher_of, settle
from mien.people.spreadsheet import export_csv
from mien.people.switching import switch
from mien.vision.quality import main_face


@dataclass(frozen=True)
class Sorted:
    """What `Library.sort` met."""

    photos: list[PhotoResult]
    photo_ids: list[int]
    searched: int  # photos that were new to the library
    skipped: Counter[Kind]
    cancelled: bool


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
        self._db = Database(self.path, models)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    @property
    def models(self) -> str:
        """The name of the pack that describes this library's faces."""
        return self._db.pack.name

    def uses(self, models: str) -> bool:
        """Whether this pack has described the library's faces. It never needs a download."""
        return bool(self._db.setting("pack") == models)

    @property
    def fell_back(self) -> bool:
        """Whether the pack is `offline` only because the default's weights could not be had."""
        return self._db.fell_back_to(self._db.pack)

    @property
    def cutoff(self) -> float:
        """The cosine distance below which two faces match."""
        return self._db.cutoff

    @property
    def threshold(self) -> float:
        """The least score of a face."""
        return self._db.threshold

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
        self._db.require_one_pack()
        files = [file for file in files_at(paths, self.path) if not file.exported]
        done = scan(self._db, files, progress, cancel, executor)
        if not done.cancelled:
            drop_vanished_files(self._db, paths, done, prune)
        settle(self._db)
        photos = []
        for file, outcome in done.outcomes:
            if isinstance(outcome, str):
                photos.append(PhotoResult(file.path, error=outcome))
            else:
                stored = stored_photo(self._db, outcome)
                photos.append(PhotoResult(file.path, stored.size, stored.remembered))
        ids = [outcome for _, outcome in done.outcomes if isinstance(outcome, int)]
        return Sorted(photos, ids, done.searched, done.skipped, done.cancelled)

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
        self._settle()
        counter = Counter[Kind]() if skipped is None else skipped
        return identify_files(self._db, files_at(paths, self.path), counter, progress)

    def enroll(self, name: str, image: ImageLike, face: Face | None = None) -> Face:
        """Adds a face to a person's profile, or makes the profile.

        Among several faces it takes `face`, or else the one that the profile matches or the
        clearly main one, or else raises.
        """
        persons.check_name(name)
        self._settle()
        (result,) = enrolling.enroll(self._db, [Candidate(name, self._read(image), face)], None)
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
        self._settle()
        labelled = [
            (name, file) for name, paths in people.items() for file in files_at(paths, self.path)
        ]
        readings = self._read_files(file for _, file in labelled)
        candidates = []
        for done, ((name, _), reading) in enumerate(zip(labelled, readings, strict=True), 1):
            if reading.kind is Kind.PHOTO:
                candidates.append(Candidate(name, reading))
            if progress:
                progress(done, len(labelled))
        return enrolling.enroll(self._db, candidates, ask)

    def people(self) -> list[Person]:
        """Everyone: named people first, then by their number of photos."""
        self._settle()
        return persons.list_people(self._db)

    def person(self, person: int | str) -> Person:
        """One person."""
        return persons.list_people(self._db, self._id(person))[0]

    def profile(self, person: int | str) -> Profile:
        """The descriptors of a person's confirmed faces, and their mean."""
        return self.person(person).profile

    def find(self, person: int | str) -> list[PhotoResult]:
        """The files that a person is in, each with that person's face alone."""
        faces = self._db.column("SELECT id FROM faces WHERE person = ?", self._id(person))
        return sorted(persons.photos_with(self._db, faces), key=lambda photo: photo.path)

    def find_like(self, image: ImageLike) -> list[PhotoResult]:
        """The files that show a photo's main face or, if it has none, any of its faces."""
        query = self._identified(image)
        if not query.faces or query.size is None:
            raise PhotoError(query.path, "no face was found in it")
        main = main_face(query.faces, query.size)
        alike = (
            each
            for face in ([main] if main else query.faces)
            for each in persons.faces_like(self._db, face)
        )
        return persons.photos_with(self._db, list(alike))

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
        with history.undoable(self._db, "rename"):
            corrections.rename(self._db, self._id(person), name)

    def merge(self, *people: int | str, into: int | str) -> None:
        """Makes several people one."""
        with history.undoable(self._db, "merge"):
            corrections.merge(self._db, [self._id(person) for person in people], self._id(into))

    def assign(self, *faces: int, to: int | str) -> None:
        """Says who faces are, by `Face.id`. A name that nobody has yet makes a new person."""
        with history.undoable(self._db, "assign"):
            person = (
                corrections.person_called(self._db, to) if isinstance(to, str) else self._id(to)
            )
            corrections.assign(self._db, faces, person)

    def reject(self, *faces: int) -> None:
        """Says that faces, by `Face.id`, are not the people they are shown as."""
        with history.undoable(self._db, "reject"):
            corrections.reject(self._db, faces)

    def undo(self) -> str:
        """Takes back the latest enrolment or correction, and says which kind it was."""
        return history.undo(self._db)

    def forget(self, person: int | str) -> None:
        """Erases a person's name, descriptors, thumbnails and history. This cannot be undone."""
        forgetting.forget(self._db, self._id(person))

    def use(self, models: str, *, progress: Progress | None = None) -> None:
        """Describes every face again with another pack, and keeps every name."""
        switch(self._db, pack_named(models), progress)

    def apply(self, calibration: Calibration) -> None:
        """Uses a calibration's cutoff from now on, and its threshold for photos not yet scanned."""
        with self._db.transaction():
            if self._db.setting("pack") not in (None, calibration.models):
                raise LibraryError(f"{self.path}: it does not use the {calibration.models} pack")
            self._db.commit_to(pack_named(calibration.models))
            self._db.set(f"cutoff {calibration.models}", calibration.cutoff)
            if calibration.threshold is not None:
                self._db.set(f"threshold {calibration.models}", calibration.threshold)
            self._db.set("unsettled", True)

    def export_folders(
        self,
        folder: PathLike,
        *,
        only: Sorted | None = None,
        copy: bool = False,
        progress: Progress | None = None,
    ) -> Exported:
        """Makes a folder of links or copies for each person, from all photos or one sort's."""
        self._settle()
        photos = only.photo_ids if only else None
        return export_folders(self._db, Path(folder), photos, copy, progress)

    def export_csv(self, path: PathLike) -> int:
        """Writes a row for each face in each file, and gives the number of rows."""
        self._settle()
        return export_csv(self._db, Path(path))

    def _settle(self) -> None:
        """Finishes what an interrupted scan left. Readers otherwise never wait for a writer."""
        if self._db.setting("unsettled") and not self._db.setting("switching"):
            settle(self._db)

    def _id(self, person: int | str) -> int:
        self._settle()
        return persons.resolve(self._db, person)

    def _identified(self, image: ImageLike) -> PhotoResult:
        self._settle()
        return identified(self._db, matcher_of(self._db), self._read(image))

    def _read_files(self, files: Iterable[Found]) -> Iterator[Reading]:
        return read_files(files, partial(analyse, pack=self._db.pack, threshold=self.threshold))

    def _read(self, image: ImageLike) -> Reading:
        if not isinstance(image, str | os.PathLike):
            analysis = analyse(as_photo(image), self._db.pack, self.threshold)
            return Reading(Found("the picture"), analysis=analysis)
        if Path(image).is_dir():
            raise PhotoError(image, "this is a folder, where one photo is needed")
        reading = next(self._read_files(files_at(image, self.path)), None)
        if reading is None or reading.error:
            raise PhotoError(image, (reading and reading.error) or "this is not a photo")
        return reading
