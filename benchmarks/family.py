"""A large library of synthetic faces: LFW's spread of distances, and a family's skew."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.sets import made_once
from mien import Library
from mien.media.folders import walk
from mien.media.photo import Photo
from mien.models.catalogue import STANDARD
from mien.people import corrections, history, records
from mien.people.labels import NOBODY, by_label
from mien.people.mirror import mirror_of
from mien.people.reading import Reading, analyse
from mien.vision.descriptors import normalised

FACES, NAMED = 100_000, 200
ACQUAINTANCES, TYPES = 0.03, 500  # the first for each face
STRANGERS = 0.25  # of the faces; each is seen once, and every other one is doubtful


@dataclass(frozen=True)
class Family:
    """A row for each face."""

    descriptors: np.ndarray
    who: np.ndarray
    doubtful: np.ndarray
    photos: np.ndarray

    def by_photo(self):
        """For each photo, its descriptors and whether each is doubtful."""
        for rows in by_label(self.photos).values():
            yield self.descriptors[rows], self.doubtful[rows]


def synthetic_family(faces, seed=0):
    """The first person has 15% of the faces, and thousands of acquaintances have a few each."""
    random = np.random.default_rng(seed)

    def around(centres, similarity):
        similarity = np.broadcast_to(np.float32(similarity), len(centres))[:, None]
        noise = normalised(random.standard_normal(centres.shape, np.float32))
        return normalised(similarity * centres + np.sqrt(1 - similarity**2) * noise)

    acquaintances = int(ACQUAINTANCES * faces)
    shares = np.arange(1, acquaintances + 1) ** -1.15
    who = random.choice(acquaintances, faces, p=shares / shares.sum())
    strangers = random.random(faces) < STRANGERS
    who[strangers] = acquaintances + np.arange(strangers.sum())
    # Two photos of one person then lie at 0.34 ± 0.09, and strangers at 0.90 ± 0.09. People of one
    # type look alike, so that, as in LFW, three pairs of strangers in a million lie within 0.5.
    types = around(np.tile(normalised(np.ones(128)), (TYPES, 1)), 0.61)
    people = around(types[random.integers(TYPES, size=who.max() + 1)], 0.64)
    looks = np.empty((faces, 128), np.float32)
    for rows in np.array_split(np.arange(faces), 100):
        likeness = random.normal(0.815, 0.075, len(rows)).clip(0.4, 0.97)
        looks[rows] = around(people[who[rows]], likeness)
    doubtful = random.random(faces) < np.where(strangers, 0.5, 0.05)
    starts, present = random.random(faces) < 0.45, set()
    for row, person in enumerate(who.tolist()):
        starts[row] |= person in present
        present = {person} if starts[row] else present | {person}
    return Family(looks, who, doubtful, np.cumsum(starts))


def name_the_largest(library):
    with history.undoable(library.db, "rename"):
        homes = mirror_of(library.db).homes
        largest = np.argsort(-np.bincount(homes[homes != NOBODY]))[:NAMED]
        for number, person in enumerate(largest.tolist(), 1):
            corrections.rename(library.db, person, f"Relative {number}")


@made_once
def family(data, folder):
    """`library.db`, with its largest people named. Its files are links to the ten large photos."""
    sources = sorted((data / "camera").resolve().glob("*.jpg"))
    analyses = [analyse(Photo(path), STANDARD, None) for path in sources]
    final = folder.with_name("family").resolve()
    with Library(folder / "library.db", models="standard") as library:
        with library.db.transaction():
            for number, (looks, doubtful) in enumerate(synthetic_family(FACES).by_photo()):
                source, real = sources[number % len(sources)], analyses[number % len(sources)]
                name = f"{number // 500}/{number}.jpg"
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).symlink_to(source)
                faces = [
                    replace(real.faces[0], descriptor=look, score=0.1 if weak else 1.0)
                    for look, weak in zip(looks, doubtful, strict=True)
                ]
                analysis = replace(real, faces=faces, thumbnails=real.thumbnails[:1] * len(faces))
                file = replace(next(walk([source])), real=str(final / name))
                digest = hashlib.sha256(name.encode()).digest()
                records.store(library.db, Reading(file, digest=digest, analysis=analysis), STANDARD)
        name_the_largest(library)
