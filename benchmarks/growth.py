"""Whether mistakes climb as a library of real faces grows."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.accuracy import central_face
from benchmarks.scale import store
from mien import Library
from mien.models.catalogue import STANDARD
from mien.people import corrections, history
from mien.vision.quality import is_sure

SHARES = (27, 9, 3, 1)  # The people are dealt into so many libraries.
ENROLLED = (25, 100, 400, 1000)
# LFW files one man under two spellings, and has one photo each of two women in the other's folder.
SAME = {"Hasan_Wirayuda": "Hassan_Wirajuda", "Nora_Bendijo": "Flor_Montulo"}


def labelled_faces(data):
    """For each person in lfw, cfp and imm, their faces' descriptors, and which are doubtful."""
    people = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, Library(f"{scratch}/all.db") as library:
        for photo in library.sort(data / "lfw", data / "cfp", data / "imm").photos:
            if record := central_face(photo.record()):
                path = Path(photo.path)
                name = path.name[:2] if path.is_relative_to(data / "imm") else path.parent.name
                face = photo.faces[photo.record()["faces"].index(record)]
                doubtful = not is_sure(face, STANDARD.detector)
                people[SAME.get(name, name)].append((face.descriptor, doubtful))
    return people


def outcome(people, names, enrolled=()):
    """Each face's true name and the face as a new library has it. First photos are enrolled."""
    truth = [name for name in names for _ in people[name]]
    descriptors, doubtful = zip(*(face for name in names for face in people[name]), strict=True)
    with tempfile.TemporaryDirectory() as scratch, Library(f"{scratch}/some.db") as library:
        store(library.db, descriptors, np.array(doubtful), np.arange(1, len(truth) + 1))
        with history.undoable(library.db, "enroll"):
            ids = {truth.index(n) + 1: corrections.person_called(library.db, n) for n in enrolled}
            corrections.enroll(library.db, ids) if ids else None
        sql = """SELECT coalesce(person, -faces.id), name, confirmed
            FROM faces LEFT JOIN people ON people.id = person ORDER BY faces.id"""
        rows = zip(truth, library.db.run(sql), strict=True)
        return [(true, group, name) for true, (group, name, confirmed) in rows if not confirmed]


def report(data, people=None):
    people = people or labelled_faces(data)
    names = np.random.default_rng(0).permutation(sorted(people)).tolist()
    faces = sum(map(len, people.values()))
    print(f"{faces:,} faces of {len(names):,} people.\n")
    print(
        "| faces in a library | in someone else's group | outside their own |\n| --- | --- | --- |"
    )
    for libraries in SHARES:
        wrong = apart = 0
        for first in range(libraries):
            both = Counter(row[:2] for row in outcome(people, names[first::libraries]))
            largest = [dict(sorted((k[side], n) for k, n in both.items())) for side in (0, 1)]
            apart += both.total() - sum(largest[0].values())
            wrong += both.total() - sum(largest[1].values())
        print(f"| {faces // libraries:,} | {wrong} | {apart} |", flush=True)

    print("\n| people enrolled | named right | named wrongly | strangers named |")
    print("| --- " * 4 + "|")
    for count in ENROLLED:
        known, strangers = [], []
        for first in range(0, len(names) - count + 1, max(count, 100)):
            enrolled = set(names[first : first + count])
            for true, _, name in outcome(people, names, sorted(enrolled)):
                (known if true in enrolled else strangers).append((name == true, name is not None))
        (right, named), (_, taken) = np.mean(known, axis=0), np.mean(strangers, axis=0)
        print(f"| {count:,} | {right:.1%} | {named - right:.2%} | {taken:.2%} |", flush=True)
