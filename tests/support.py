"""Real photos to test with, and made-up descriptors where a test needs exact distances."""

import hashlib
import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from mien import Face
from mien.media.folders import Found
from mien.models.catalogue import OFFLINE
from mien.people import records
from mien.people.reading import Analysis, Reading, Thumbnail
from mien.people.settling import settle

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples/photos"
SHARED = Path(os.environ.get("MIEN_SHARED", ROOT.parent / "shared")).resolve()

_HEADS = {  # a square around each face
    "obama-1": (230, 20, 730, 520),
    "obama-2": (60, 140, 620, 700),
    "biden": (180, 30, 560, 410),
    "collins": (110, 0, 340, 230),
    "hopper": (70, 10, 470, 410),
}


def head(name, light=1.0, side=240):
    """A portrait of one of the example people. Another light makes it another photo."""
    photo = Image.open(EXAMPLES / f"{name}.jpg").crop(_HEADS[name]).resize((side, side))
    return ImageEnhance.Brightness(photo).enhance(light)


def in_a_row(*pictures):
    row = Image.new("RGB", (sum(p.width for p in pictures) + 80, 320), "grey")
    x = 40
    for picture in pictures:
        row.paste(picture, (x, (row.height - picture.height) // 2))
        x += picture.width
    return row


def save(picture, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, **options)
    return path


def fingerprint(folder):
    """Every file's content and time, to show that nothing touched them."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {p: (hashlib.sha256(p.read_bytes()).digest(), p.stat().st_mtime_ns) for p in files}


def left_to_right(faces):
    return sorted(faces, key=lambda face: face.box[0])


class Crowd:
    """Descriptors of made-up people. Two looks of one person lie about `spread` apart."""

    def __init__(self, seed=0, spread=0.3):
        self.random, self.spread = np.random.default_rng(seed), spread

    def person(self):
        vector = self.random.standard_normal(128)
        return (vector / np.linalg.norm(vector)).astype(np.float32)

    def near(self, vector, distance):
        """A descriptor at exactly this cosine distance."""
        other = self.person()
        other -= (other @ vector) * vector
        other /= np.linalg.norm(other)
        return ((1 - distance) * vector + (1 - (1 - distance) ** 2) ** 0.5 * other).astype("f4")

    def looks(self, person, count):
        return np.array([self.near(person, 1 - (1 - self.spread) ** 0.5) for _ in range(count)])


def add_photos(library, *photos):
    """Stores photos of made-up descriptors, with a cutoff of 0.5, and gives each one's face ids."""
    db, ids = library.db, []
    points = np.array([(30, 40), (70, 40), (50, 60), (35, 80), (65, 80)], float)
    with db.transaction():
        db.set("cutoff offline", 0.5)
        for descriptors in photos:
            rows = np.atleast_2d(descriptors)
            faces = [
                Face((200 * i, 0, 200 * i + 100, 100), 1.0, points, row)
                for i, row in enumerate(rows)
            ]
            analysis = Analysis(
                (2000, 200), faces, bytes(144), [Thumbnail(b"", points)] * len(faces)
            )
            digest = hashlib.sha256(rows.tobytes()).digest()
            file = Found("", f"/photos/{digest.hex()}.jpg", "stamp")
            photo = records.store(db, Reading(file, digest=digest, analysis=analysis), OFFLINE)
            ids += [face.id for face in records.stored_photo(db, photo).faces]
    settle(db)
    return ids


def faces_of(library):
    """Every face in the library, by id."""
    photos = library.db.column("SELECT id FROM photos")
    return {f.id: f for photo in photos for f in records.stored_photo(library.db, photo).remembered}
