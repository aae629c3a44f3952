"""Sorting a folder again when its library is large and nothing, or little, is new."""

import hashlib
import io
import os
import shutil
import tempfile
from statistics import median

import numpy as np
from PIL import Image

from benchmarks.processes import mien
from benchmarks.sets import made_once
from mien import Library
from mien.media.folders import stamp_of
from mien.people.database import to_blob
from mien.vision.descriptors import normalised

FILES, FILES_A_FOLDER, FACES_A_PHOTO, PEOPLE, NEW = 100_000, 200, 2.2, 3000, 100


@made_once
def rescan(data, folder):
    """`photos/` of tiny distinct JPEGs, and a `library.db` that holds synthetic faces for them."""
    jpeg, final = io.BytesIO(), folder.with_name("rescan").resolve()
    Image.new("L", (8, 8)).save(jpeg, "JPEG")
    photos, files = [], []
    for photo in range(1, FILES + 1):
        name = f"photos/{photo // FILES_A_FOLDER:03}/IMG_{photo:06}.jpg"
        content = jpeg.getvalue() + name.encode()
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        photos.append((photo, hashlib.sha256(content).digest(), bytes(144)))
        files.append((os.fsencode(final / name), photo, stamp_of((folder / name).stat())))

    random, count = np.random.default_rng(0), round(FILES * FACES_A_PHOTO)
    ids, shares = range(1, count + 1), np.arange(1, PEOPLE + 1) ** -1.15
    scenes = np.sort(random.integers(1, FILES + 1, count)).tolist()
    who = random.choice(PEOPLE, count, p=shares / shares.sum())
    centres = random.standard_normal((PEOPLE, 128), np.float32)
    looks = normalised(centres[who] + 0.7 * random.standard_normal((count, 128), np.float32))
    geometry = to_blob(random.uniform(0, 3000, 14))
    rows = {
        "people (id) VALUES (?)": zip(range(1, PEOPLE + 1)),
        "photos VALUES (?, ?, 4032, 3024, ?, 'standard')": photos,
        "files VALUES (?, ?, ?, '')": files,
        "faces (id, scene, home, sure, side_view, pack) VALUES (?, ?, ?, 1, 0, 'standard')": zip(
            ids, scenes, (who + 1).tolist(), strict=True
        ),
        "descriptors VALUES (NULL, ?, ?)": zip(ids, map(to_blob, looks), strict=True),
        "sightings VALUES (NULL, ?, ?, 0.9, ?)": zip(scenes, ids, [geometry] * count, strict=True),
    }
    with Library(folder / "library.db", models="standard") as library, library.db.transaction():
        library.db.commit_to(library.db.pack)
        for table, values in rows.items():
            library.db.run_many(f"INSERT INTO {table}", values)
        library.db.set("unsettled", True)


def report(data, work):
    folder = rescan(data, work)
    photos, library = folder / "photos", folder / "library.db"
    mien("sort", photos, "--library", library)  # This settles it, and warms the system's caches.
    print(f"| `sort` into a library of {FILES:,} photos | seconds | peak MB |")
    print("| --- | --- | --- |")
    for label, options in (("all of them, unchanged", []), ("the same, with `--json`", ["--json"])):
        _row(label, [mien("sort", photos, "--library", library, *options) for _ in range(3)])
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        new = sorted((data / "lfw").glob("*/*.jpg"))[:NEW]
        _row(f"{NEW} new photos", [mien("sort", *new, "--library", shutil.copy(library, scratch))])


def _row(label, runs):
    seconds, memory = median(run.seconds for run in runs), max(run.megabytes for run in runs)
    print(f"| {label} | {seconds:.1f} | {memory:.0f} |", flush=True)
