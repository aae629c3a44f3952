"""Libraries of up to a million synthetic faces. Each step runs cold, in a process of its own."""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.family import NAMED, name_the_largest, synthetic_family
from benchmarks.processes import run
from mien import Library
from mien.models.catalogue import STANDARD
from mien.people.database import to_blob
from mien.people.labels import NOBODY, count_among, paired
from mien.people.mirror import mirror_of
from mien.people.settling import begin_sort, finish_sort

SIZES = (10_000, 100_000, 1_000_000)
LATE_PHOTOS, RARELY = 100, 5  # Someone is seen rarely who has two to five faces.
GEOMETRY = to_blob([0, 0, 100, 100, 30, 40, 70, 40, 50, 60, 35, 80, 65, 80])


def store(db, descriptors, doubtful, photos):
    """What a scan would have stored, but for the thumbnails."""
    first = db.value("SELECT count(*) + 1 FROM faces")
    ids, numbers = range(first, first + len(photos)), np.unique(photos).tolist()
    with db.transaction():
        db.commit_to(STANDARD)
        db.run_many(
            "INSERT INTO photos VALUES (?1, randomblob(32), 4032, 3024, zeroblob(144), 'standard')",
            zip(numbers),
        )
        paths = ((b"/photos/%d/%d.jpg" % (number // 500, number), number) for number in numbers)
        db.run_many("INSERT INTO files VALUES (?, ?, '', '')", paths)
        db.run_many(
            "INSERT INTO faces (id, scene, sure, side_view, pack) VALUES (?, ?, ?, 0, 'standard')",
            zip(ids, photos.tolist(), (~doubtful).tolist(), strict=True),
        )
        rows = zip(ids, map(to_blob, descriptors), strict=True)
        db.run_many("INSERT INTO descriptors VALUES (NULL, ?, ?)", rows)
        rows = ((photo, face, GEOMETRY) for photo, face in zip(photos.tolist(), ids, strict=True))
        db.run_many("INSERT INTO sightings VALUES (NULL, ?, ?, 1, ?)", rows)
        db.set("unsettled", True)


def fill(library, faces):
    family = synthetic_family(int(faces))
    columns, photos = (family.descriptors, family.doubtful, family.photos + 1), family.photos
    late = photos > photos[-1] - LATE_PHOTOS
    begin_sort(library.db)
    store(library.db, *(column[~late] for column in columns))
    np.savez(library.path.with_name("late.npz"), *(column[late] for column in columns))
    np.save(library.path.with_name("who.npy"), family.who)


def group(library):
    finish_sort(library.db)


def add_late_photos(library):
    begin_sort(library.db)
    store(library.db, *np.load(library.path.with_name("late.npz")).values())
    finish_sort(library.db)


def score(library):
    """BCubed precision and recall, and the recall for people who are seen rarely."""
    people = mirror_of(library.db).people
    who = np.load(library.path.with_name("who.npy"))[: len(people)]
    groups = np.where(people == NOBODY, people.max() + 1 + np.arange(len(people)), people)
    both, sizes = count_among(paired(groups, who), paired(groups, who)), count_among(who, who)
    recall, rare = both / sizes, (sizes > 1) & (sizes <= RARELY)
    return [(both / count_among(groups, groups)).mean(), recall.mean(), recall[rare].mean()]


def ask(library, folder):
    """Milliseconds for a portrait, with its detection, once the library is loaded."""
    photos, medians = sorted(Path(folder).glob("*/*_0001.jpg"))[:21], []
    for question in (library.identify, library.find_like):
        times = []
        for photo in photos:
            started = time.perf_counter()
            question(photo)
            times.append(1000 * (time.perf_counter() - started))
        medians.append(median(times[1:]))
    return medians


def step(function, path, *arguments):
    return run(sys.executable, "-m", __spec__.name, function.__name__, path, *arguments)


def report(data):
    rows = {}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "library.db")
            step(fill, path, size)
            grouped, scores = step(group, path), json.loads(step(score, path).output)
            unnamed = shutil.copy(path, Path(scratch, "unnamed.db"))
            step(name_the_largest, path)
            joined = [step(add_late_photos, each).seconds for each in (unnamed, path)]
            identify, find = json.loads(step(ask, path, data / "lfw").output)
        for label, cell in {
            "first grouping, seconds": f"{grouped.seconds:.1f}",
            "its peak MB": f"{grouped.megabytes:,.0f}",
            "precision / recall": "{:.4f} / {:.4f}".format(*scores),
            "recall for people seen 2-5 times": f"{scores[2]:.3f}",
            "100 new photos join, seconds": f"{joined[0]:.1f}",
            f"the same with {NAMED} people named": f"{joined[1]:.1f}",
            "`identify` once loaded, ms": f"{identify:.0f}",
            "`find PHOTO` once loaded, ms": f"{find:.0f}",
        }.items():
            rows.setdefault(label, []).append(cell)
    print(f"| faces | {' | '.join(f'{size:,}' for size in SIZES)} |")
    print("| --- " * (len(SIZES) + 1) + "|")
    for label, cells in rows.items():
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    _, name, path, *arguments = sys.argv
    with Library(path, models="standard") as opened:
        print(json.dumps(globals()[name](opened, *arguments)))
