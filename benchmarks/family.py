"""A large library of synthetic faces: LFW's spread of distances, and a family's skew."""

import hashlib
from dataclasses import replace

import numpy as np

from benchmarks.sets import made_once
from mien import Library
from mien.media.folders import walk
from mien.media.photo import Photo
from mien.models.catalogue import STANDARD
from mien.people import records
from mien.people.reading import Reading, analyse
from mien.vision.descriptors import normalised

FACES, ACQUAINTANCES, NAMED = 100_000, 3000, 200
STRANGERS = 0.25  # of the faces; each is seen once, and every other one is doubtful


def descriptors_by_photo(faces, seed=0):
    """For each photo, its descriptors and whether each is doubtful. The first person has 15%."""
    random = np.random.default_rng(seed)

    def around(centres, similarity):
        similarity = np.broadcast_to(similarity, len(centres))[:, None]
        noise = normalised(random.standard_normal(centres.shape))
        return normalised(similarity * centres + np.sqrt(1 - similarity**2) * noise)

    shares = np.arange(1, ACQUAINTANCES + 1) ** -1.15
    who = random.choice(ACQUAINTANCES, faces, p=shares / shares.sum())
    strangers = random.random(faces) < STRANGERS
    who[strangers] = ACQUAINTANCES + np.arange(strangers.sum())
    # Strangers then lie at 0.93 ± 0.09, and two photos of one person at 0.34 ± 0.09.
    people = around(np.tile(normalised(np.ones(128)), (who.max() + 1, 1)), 0.33)
    looks = around(people[who], random.normal(0.815, 0.075, faces).clip(0.4, 0.97))
    doubtful = random.random(faces) < np.where(strangers, 0.5, 0.05)
    photo = []
    for row in range(faces):
        if photo and (random.random() < 0.45 or who[row] in who[photo]):
            yield looks[photo], doubtful[photo]
            photo = []
        photo.append(row)
    yield looks[photo], doubtful[photo]


@made_once
def family(data, folder):
    """`library.db`, with its largest people named. Its files are links to the ten large photos."""
    sources = sorted((data / "camera").resolve().glob("*.jpg"))
    analyses = [analyse(Photo(path), STANDARD, None) for path in sources]
    final = folder.with_name("family").resolve()
    with Library(folder / "library.db", models="standard") as library:
        with library.db.transaction():
            for number, (looks, doubtful) in enumerate(descriptors_by_photo(FACES)):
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
        for number, person in enumerate(library.people()[:NAMED], 1):
            library.rename(person.id, f"Relative {number}")
