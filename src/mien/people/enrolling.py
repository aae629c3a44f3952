"""Adding photos of a named person to their profile."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from mien.face import Face
from mien.geometry import Floats, Size
from mien.people import corrections, records
from mien.people.database import Database, from_blob
from mien.people.guessing import matcher_of
from mien.people.history import undoable
from mien.people.identifying import identified
from mien.people.matching import MARGIN_SHARE, Matcher, Profile
from mien.people.persons import person_named
from mien.people.reading import Analysis, PhotoResult, Reading
from mien.people.versions import same_places
from mien.vision.quality import LEAST_DESCRIBED_SIZE, main_face

# Given a name and a photo, it says which of the photo's faces is that person, or None.
Chooser: TypeAlias = Callable[[str, PhotoResult], Face | None]


@dataclass(frozen=True)
class Candidate:
    """A photo that the user says shows this person and, if they pointed at it, which face."""

    name: str
    reading: Reading
    face: Face | None = None


def enroll(db: Database, candidates: Sequence[Candidate], ask: Chooser | None) -> list[PhotoResult]:
    """For each candidate, the face that was enrolled or why none was. One undo takes all back."""
    results = [PhotoResult(each.reading.file.path, error=each.reading.error) for each in candidates]
    analysed = {i: c.reading.analysis for i, c in enumerate(candidates) if c.reading.analysis}
    looks = {name: _confirmed_looks(db, name) for name in {each.name for each in candidates}}
    matcher, chosen = matcher_of(db), dict[int, int]()
    # Photos with one face go first, since they help to find the person in the others.
    for index, analysis in sorted(analysed.items(), key=lambda item: len(item[1].faces)):
        candidate = candidates[index]
        choice = _choose(db, matcher, candidate, looks[candidate.name], ask)
        if isinstance(choice, str):
            results[index] = replace(results[index], size=analysis.size, error=choice)
        else:
            chosen[index] = choice
            looks[candidate.name].append(np.asarray(analysis.faces[choice].descriptor))
    if not chosen:
        return results

    with undoable(db, "enroll"):
        stored = {
            i: _store(db, candidates[i].reading, analysed[i], chosen[i]) for i in sorted(chosen)
        }
        names = {face: candidates[index].name for index, (_, face) in stored.items()}
        corrections.enroll(
            db, {f: corrections.person_called(db, name) for f, name in names.items()}
        )
    for index, (photo, face) in stored.items():
        faces = [each for each in records.stored_photo(db, photo).faces if each.id == face]
        results[index] = replace(results[index], size=analysed[index].size, faces=faces)
    return results


def _confirmed_looks(db: Database, name: str) -> list[Floats]:
    sql = "SELECT descriptor FROM faces JOIN descriptors USING (id) WHERE confirmed AND home = ?"
    return [from_blob(blob) for blob in db.column(sql, person_named(db, name))]


def _choose(
    db: Database, matcher: Matcher, candidate: Candidate, looks: list[Floats], ask: Chooser | None
) -> int | str:
    """The index of the person's face, or why it cannot be told."""
    analysis = candidate.reading.analysis
    assert analysis is not None
    faces = [face for face in analysis.faces if face.size >= LEAST_DESCRIBED_SIZE]
    if not faces:
        return "no face was found in it" if not analysis.faces else "its faces are too small"
    face: Face | None
    if candidate.face is not None:
        if not (pointed_at := same_places([candidate.face], faces)):
            return "it has no face of a useful size at the place that was given"
        face = faces[pointed_at[0]]
    elif len(faces) == 1:
        face = faces[0]
    else:
        # A face that the library already knows as someone else is never taken without asking.
        known = identified(db, matcher, candidate.reading).faces
        others = [
            each for each in known if each.name and each.person != person_named(db, candidate.name)
        ]
        face = _evident_face(faces, analysis.size, looks, db.cutoff)
        if face and same_places([face], others):
            face = None
    if face is None and ask is not None:
        face = ask(candidate.name, PhotoResult(candidate.reading.file.path, analysis.size, faces))
    if face is None:
        return (
            f"it has {len(faces)} faces, and none is clearly the one; "
            "enroll a photo of them alone first, or crop this one"
        )
    return analysis.faces.index(face)


def _evident_face(faces: list[Face], size: Size, looks: list[Floats], cutoff: float) -> Face | None:
    """The one face that the profile matches or, if it matches none, the main face."""
    if looks:
        examples = Profile(np.array(looks)).examples(cutoff)
        distances = (1 - np.array([face.descriptor for face in faces]) @ examples.T).min(axis=1)
        best, runner_up = np.argsort(distances)[:2].tolist()
        if distances[best] < cutoff:
            clear = distances[runner_up] >= distances[best] + MARGIN_SHARE * cutoff
            return faces[best] if clear else None
    return main_face(faces, size)


def _store(db: Database, reading: Reading, analysis: Analysis, index: int) -> tuple[int, int]:
    """The ids of a photo and one of its faces, which is added anew if it had been forgotten."""
    face, thumbnail = analysis.faces[index], analysis.thumbnails[index]
    if reading.digest is None:  # No file will ever show a snapshot's other faces.
        reading = replace(reading, analysis=replace(analysis, faces=[face], thumbnails=[thumbnail]))
    photo = records.stored_photo(db, records.store(db, reading, db.pack))
    for place in same_places([face], photo.faces).values():
        if (face_id := photo.faces[place].id) is not None:
            return photo.id, face_id
        db.run("DELETE FROM sightings WHERE id = ?", photo.sightings[place])
    return photo.id, records.add_face(db, photo, face, thumbnail, db.pack)
