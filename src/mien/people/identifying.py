"""Saying who is in photos, without adding them to the library."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from mien.media.folders import Found
from mien.media.kinds import Kind
from mien.media.parallel import Progress
from mien.people import records
from mien.people.database import Database
from mien.people.guessing import matcher_of
from mien.people.labels import NOBODY
from mien.people.matching import Matcher
from mien.people.persons import name_of
from mien.people.reading import PhotoResult, Reading, analyse, photos_among, read_files
from mien.people.versions import same_faces


def identify_files(
    db: Database, files: Sequence[Found], skipped: Counter[Kind], progress: Progress | None
) -> Iterator[PhotoResult]:
    """A result for each photo among the files. The others are counted in `skipped`."""
    pack, matcher = db.pack, matcher_of(db)

    def wanted(digest: bytes) -> bool:
        # A forgotten face has no descriptor left, but is still a face to report.
        return not db.value(
            """SELECT 1 FROM photos WHERE digest = ?
            AND NOT EXISTS (SELECT 1 FROM sightings WHERE photo = photos.id AND face IS NULL)""",
            digest,
        )

    work = partial(analyse, pack=pack, threshold=db.threshold)
    remembered = partial(records.remembered_digest, db)
    with closing(read_files(files, work, remembered=remembered, wanted=wanted)) as readings:
        for reading in photos_among(readings, len(files), progress, skipped):
            yield identified(db, matcher, reading)


def identified(db: Database, matcher: Matcher, reading: Reading) -> PhotoResult:
    """A photo's faces with their people. What the library knows of a face goes before a guess."""
    if reading.error:
        return PhotoResult(reading.file.path, error=reading.error)
    photo = records.photo_with(db, reading.digest) or records.photo_at(db, reading.file)
    stored = None if photo is None else records.stored_photo(db, photo)
    if reading.analysis is None:
        assert stored is not None
        return PhotoResult(reading.file.path, stored.size, stored.remembered)

    size, faces = reading.analysis.size, list(reading.analysis.faces)
    if stored:
        for new, old in same_faces(reading.analysis, stored, db.cutoff).items():
            if (known := stored.faces[old]).id is not None:
                faces[new] = replace(known, box=faces[new].box, keypoints=faces[new].keypoints)
    unknown = [index for index, face in enumerate(faces) if face.id is None]
    if unknown:
        people = matcher.match(
            np.array([faces[index].descriptor for index in unknown]),
            taken=[face.person for face in faces if face.person is not None],
        )
        for index, person in zip(unknown, people.tolist(), strict=True):
            if person != NOBODY:
                faces[index] = replace(faces[index], person=person, name=name_of(db, person))
    return PhotoResult(reading.file.path, size, [f for f in faces if not records.is_dismissed(f)])
