"""Storing photos and their faces in the library, and reading them back."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from mien.face import Face
from mien.geometry import Floats, Size
from mien.media.folders import Found, digest_of, stamp_of
from mien.models.catalogue import Pack
from mien.people.database import LISTED, Database, from_blob, listed, to_blob
from mien.people.reading import Analysis, Reading, Thumbnail
from mien.people.versions import same_faces, same_places
from mien.vision.quality import is_side_view, is_sure

Known: TypeAlias = tuple[int, str | None]  # a file's photo, and its `tags_read`

_PATHS_A_QUERY = 900  # below the least limit that SQLite has had on a statement's values


@dataclass(frozen=True)
class StoredPhoto:
    id: int
    size: Size
    sketch: bytes
    pack: str
    sightings: list[int]
    faces: list[Face]  # one for each sighting; a forgotten one has a place but no id

    @property
    def remembered(self) -> list[Face]:
        return [face for face in self.faces if face.id is not None and not is_dismissed(face)]


def is_dismissed(face: Face) -> bool:
    """Whether the user said that this is no face."""
    return face.confirmed and face.person is None


def stored_photo(db: Database, photo: int) -> StoredPhoto:
    """A photo with all that is known of its faces."""
    return stored_photos(db, [photo])[photo]


def stored_photos(
    db: Database,
    photos: Sequence[int],
    *,
    described: bool = True,
    only: Sequence[int] | None = None,
) -> dict[int, StoredPhoto]:
    """Photos by id, with all their faces or `only` some, and with or without descriptors."""
    ids, sql = listed(photos), "SELECT id, width, height, sketch, pack FROM photos"
    stored = {
        photo: StoredPhoto(photo, (width, height), sketch, pack, [], [])
        for photo, width, height, sketch, pack in db.run(f"{sql} WHERE id IN {LISTED}", ids)
    }
    descriptor = "(SELECT descriptor FROM descriptors WHERE id = face)" if described else "NULL"
    for photo, sighting, blob, score, vector, person, name, confirmed, face in db.run(
        f"""SELECT photo, sightings.id, geometry, score, {descriptor}, person, name, confirmed, face
        FROM sightings LEFT JOIN faces ON faces.id = face LEFT JOIN people ON people.id = person
        WHERE photo IN {LISTED} AND (?2 IS NULL OR +face IN (SELECT value FROM json_each(?2)))
        ORDER BY photo, sightings.id""",
        ids,
        None if only is None else listed(only),
    ):
        geometry, vector = from_blob(blob), vector and from_blob(vector)
        box, keypoints = tuple(geometry[:4].tolist()), geometry[4:].reshape(5, 2)
        stored[photo].sightings.append(sighting)
        stored[photo].faces.append(
            Face(box, score, keypoints, vector, person, name, bool(confirmed), face)
        )
    return stored


def photo_with(db: Database, digest: bytes | None) -> int | None:
    """The photo with this content."""
    photo: int | None = db.value("SELECT id FROM photos WHERE digest = ?", digest)
    return photo


def photo_at(db: Database, file: Found) -> int | None:
    """The photo that was at this path when it was last scanned."""
    path = os.fsencode(file.real)
    photo: int | None = db.value("SELECT photo FROM files WHERE path = ?", path) or db.value(
        "SELECT photo FROM erased_paths WHERE digest = ?", hashlib.sha256(path).digest()
    )
    return photo


def erase_paths_if_forgotten(db: Database, photo: int) -> None:
    """Keeps only digests of a photo's paths, if all its faces have been forgotten."""
    if db.value("SELECT count(*) AND NOT count(face) FROM sightings WHERE photo = ?", photo):
        paths = db.column("DELETE FROM files WHERE photo = ? RETURNING path", photo)
        digests = [(hashlib.sha256(path).digest(), photo) for path in paths]
        db.run_many("REPLACE INTO erased_paths VALUES (?, ?)", digests)


def remembered_digest(db: Database, file: Found) -> bytes | None:
    """The digest of a file that has not changed since it was scanned."""
    digest: bytes | None = db.value(
        "SELECT digest FROM files JOIN photos ON id = photo WHERE path = ? AND stamp = ?",
        os.fsencode(file.real),
        file.stamp,
    )
    return digest


def unchanged_files(db: Database, files: Sequence[Found], pack: Pack) -> Iterator[Known | None]:
    """For each file, what is known of it if this pack has searched it as it is now."""
    for start in range(0, len(files), _PATHS_A_QUERY):
        batch = files[start : start + _PATHS_A_QUERY]
        paths = [os.fsencode(file.real) for file in batch]
        rows = db.run(
            f"""SELECT path, stamp, photo, tags_read FROM files CROSS JOIN photos ON id = photo
            WHERE pack = ? AND path IN ({",".join("?" * len(paths))})""",
            pack.name,
            *paths,
        )
        known = {row[:2]: row[2:] for row in rows}
        yield from map(known.get, zip(paths, [file.stamp for file in batch], strict=True))


def paths_of(db: Database, photo: int) -> list[Path]:
    paths = db.column("SELECT path FROM files WHERE photo = ? ORDER BY path", photo)
    return [Path(os.fsdecode(path)) for path in paths]


def is_unchanged(db: Database, path: Path) -> bool:
    """Whether the file at a scanned path is there, with the content that it had."""
    sql = "SELECT stamp, digest FROM files JOIN photos ON id = photo WHERE path = ?"
    for stamp, digest in db.run(sql, os.fsencode(path)):
        with suppress(OSError):
            return path.is_file() and (stamp_of(path.stat()) == stamp or digest_of(path) == digest)
    return False


def store(db: Database, reading: Reading, pack: Pack) -> int:
    """Records a photo's faces, if they are new, and where its file is. It gives the photo's id."""
    db.commit_to(pack)
    photo = photo_with(db, reading.digest)
    if photo is None:
        assert reading.analysis is not None
        photo = db.value(
            "INSERT INTO photos VALUES (NULL, ?, ?, ?, ?, '') RETURNING id",
            reading.digest,
            *reading.analysis.size,
            reading.analysis.sketch,
        )
    if reading.analysis is not None and (stored := stored_photo(db, photo)).pack != pack.name:
        _store_faces(db, stored, reading.analysis, pack)
    lasting = reading.file.real and not reading.file.exported
    if lasting and remembered_digest(db, reading.file) != reading.digest:
        # Content that the library knew before has only been moved here, as in a renumbering.
        is_new = photo > (db.setting("last settled photo") or 0)
        if is_new and (earlier := photo_at(db, reading.file)) not in (None, photo):
            _inherit(db, stored_photo(db, photo), stored_photo(db, earlier))
        path = os.fsencode(reading.file.real)
        db.run("REPLACE INTO files VALUES (?, ?, ?, NULL)", path, photo, reading.file.stamp)
        erase_paths_if_forgotten(db, photo)
    return photo


def _store_faces(db: Database, photo: StoredPhoto, analysis: Analysis, pack: Pack) -> None:
    """Adds a photo's faces. Those that another pack had found keep their id and their person."""
    known = same_places(analysis.faces, photo.faces) if photo.faces else {}
    for index, (face, thumbnail) in enumerate(
        zip(analysis.faces, analysis.thumbnails, strict=True)
    ):
        if index not in known:
            add_face(db, photo, face, thumbnail, pack)
        elif (face_id := photo.faces[known[index]].id) is not None:
            db.run("DELETE FROM sightings WHERE id = ?", photo.sightings[known[index]])
            _write_face(db, photo, face, thumbnail, pack, face_id)
    db.run("UPDATE photos SET pack = ? WHERE id = ?", pack.name, photo.id)


def add_face(db: Database, photo: StoredPhoto, face: Face, thumbnail: Thumbnail, pack: Pack) -> int:
    """Adds a face that belongs to nobody yet, and gives its id."""
    return _write_face(db, photo, face, thumbnail, pack, None)


def _write_face(
    db: Database, photo: StoredPhoto, face: Face, thumbnail: Thumbnail, pack: Pack, id_: int | None
) -> int:
    face_id: int = db.value(
        """INSERT INTO faces (id, scene, sure, side_view, pack)
        VALUES (?1, coalesce(
            (SELECT scene FROM sightings JOIN faces ON faces.id = face WHERE photo = ?2), ?2
        ), ?3, ?4, ?5)
        ON CONFLICT (id) DO UPDATE SET sure = ?3, side_view = ?4, pack = ?5
        RETURNING id""",
        id_,
        photo.id,
        is_sure(face, pack.detector),
        is_side_view(face),
        pack.name,
    )
    store_descriptor(db, face_id, face.descriptor)
    geometry = to_blob(np.append(face.box, face.keypoints))
    db.run(
        "INSERT INTO sightings VALUES (NULL, ?, ?, ?, ?)", photo.id, face_id, face.score, geometry
    )
    keypoints = to_blob(thumbnail.keypoints)
    db.run("REPLACE INTO thumbnails VALUES (?, ?, ?)", face_id, keypoints, thumbnail.jpeg)
    db.set("unsettled", True)
    return face_id


def store_descriptor(db: Database, face: int, descriptor: Floats | None) -> None:
    db.run("REPLACE INTO descriptors VALUES (NULL, ?, ?)", face, to_blob(descriptor))


def _inherit(db: Database, new: StoredPhoto, old: StoredPhoto) -> None:
    """Makes an edited photo share its earlier version's faces, and so every correction to them."""
    scene = None
    for i, j in same_faces(new, old, db.cutoff).items():
        fresh, earlier = new.faces[i], old.faces[j]
        corrected = fresh.confirmed or db.value("SELECT 1 FROM rejections WHERE face = ?", fresh.id)
        if fresh.id in (None, earlier.id) or corrected:
            continue
        db.run("UPDATE sightings SET face = ? WHERE face = ?", earlier.id, fresh.id)
        db.run("DELETE FROM faces WHERE id = ?", fresh.id)
        scene = db.value("SELECT scene FROM faces WHERE id = ?", earlier.id) or scene
        db.set("unsettled", True)
    db.run(
        """UPDATE faces SET scene = ?1
        WHERE ?1 AND id IN (SELECT face FROM sightings WHERE photo = ?2)""",
        scene,
        new.id,
    )
