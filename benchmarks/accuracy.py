"""Accuracy at default settings. Each figure is for the whole set, then for its held-out half."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.processes import mien, mien_sort, peer_sort
from benchmarks.sets import tuning_half, wider_truth
from mien import cosine_distances
from mien.geometry import overlaps, pair_off

PACKS = ("standard", "offline")
OPENCV_CUTOFF = 1 - 0.363  # from its own sample
ENROLLED = 400


def central_face(photo):
    """The face that LFW and CFP label, or an empty record."""
    centre = np.array([photo["width"], photo["height"]] * 2) / 2
    offset = lambda face: np.linalg.norm((face["box"] - centre).reshape(2, 2).mean(axis=0))  # noqa: E731
    return min(photo["faces"], key=offset, default={})


def owner(photo):
    return Path(photo["path"]).parent.name


def bcubed(photos, counted=lambda name: True):
    """Precision and F over the central faces. One that is missed or in no group stands alone."""
    pairs = [(central_face(p).get("person"), p["path"], owner(p)) for p in photos]
    pairs = [(path if group is None else group, name) for group, path, name in pairs]
    both = Counter(pairs)
    groups, names = (Counter(column) for column in zip(*pairs, strict=True))
    shares = [(both[g, n] / groups[g], both[g, n] / names[n]) for g, n in pairs if counted(n)]
    precision, recall = np.mean(shares, axis=0)
    return precision, 2 * precision * recall / (precision + recall)


def naming(photos, names, enrolled, counted=lambda name: True):
    """The shares named right among enrolled people's other photos, and named among strangers."""
    tried = [
        (owner(photo), name)
        for photo, name in zip(photos, names, strict=True)
        if counted(owner(photo)) and photo["path"] != enrolled.get(owner(photo))
    ]
    right = np.mean([name == truth for truth, name in tried if truth in enrolled])
    return right, np.mean([name is not None for truth, name in tried if truth not in enrolled])


def detection(photos, truth, counted=lambda name: True):
    """Recall and precision for faces of 40 px and more. Finding a smaller one is no error."""
    found = wanted = false = 0
    for photo in photos:
        if counted(name := Path(photo["path"]).name):
            rows = truth[name]
            large = (rows[:, 2:4].min(axis=1) >= 40) & (rows[:, 7] == 0)
            boxes = np.reshape([face["box"] for face in photo["faces"]], (-1, 4))
            shared = overlaps(boxes, np.c_[rows[:, :2], rows[:, :2] + rows[:, 2:4]])
            pairs = pair_off(np.where(shared >= 0.4, -shared, np.inf))
            found, wanted = found + large[list(pairs.values())].sum(), wanted + large.sum()
            sides = (boxes[:, 2:] - boxes[:, :2]).min(axis=1)
            false += sum(side >= 40 and index not in pairs for index, side in enumerate(sides))
    return found / wanted, found / (found + false)


def choose_enrolled(photos):
    """The first photo of each of 400 people, drawn from those who have more than one."""
    paths = defaultdict(list)
    for photo in photos:
        paths[owner(photo)].append(photo["path"])
    able = sorted(name for name in paths if len(paths[name]) > 1)
    return {
        name: min(paths[name]) for name in np.random.default_rng(0).permutation(able)[:ENROLLED]
    }


def opencv_names(photos, enrolled):
    described = {p["path"]: central_face(p).get("descriptor", np.zeros(128)) for p in photos}
    distances = cosine_distances(
        list(described.values()), [described[p] for p in enrolled.values()]
    )
    names = list(enrolled)
    return photos, [names[row.argmin()] if row.min() < OPENCV_CUTOFF else None for row in distances]


def mien_names(folder, enrolled, pack):
    with tempfile.TemporaryDirectory() as scratch:
        for name, path in enrolled.items():
            Path(scratch, name).mkdir()
            Path(scratch, name, "1.jpg").symlink_to(path)
        options = ["--library", f"{scratch}/library.db", "--models", pack, "--json"]
        mien("enroll", "--from-folders", scratch, *options, allowed=(0, 1))
        photos = mien("identify", folder, *options).photos
    return photos, [central_face(photo).get("name") for photo in photos]


def row(label, measure, results, names):
    tuned = set(tuning_half(names))
    cells = [
        "{:.3f} / {:.3f} ({:.3f} / {:.3f})".format(
            *measure(*result), *measure(*result, counted=lambda name: name not in tuned)
        )
        for result in results
    ]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def report(data):
    def sorts(folder):
        runs = [peer_sort("opencv", folder), *(mien_sort(folder, pack) for pack in PACKS)]
        return [(run.photos,) for run in runs]

    print(
        "| whole set (held-out half) | OpenCV | mien | mien, offline |\n| --- | --- | --- | --- |"
    )
    lfw, cfp, truth = sorts(data / "lfw"), sorts(data / "cfp"), wider_truth(data)
    people = list(map(owner, lfw[0][0]))
    row("sorting `lfw`: precision / F", bcubed, lfw, people)
    row("sorting `cfp`: precision / F", bcubed, cfp, map(owner, cfp[0][0]))
    enrolled = choose_enrolled(lfw[0][0])
    named = [
        opencv_names(*lfw[0], enrolled),
        *(mien_names(data / "lfw", enrolled, p) for p in PACKS),
    ]
    row("named right / strangers named", naming, [(*each, enrolled) for each in named], people)
    crowds = [(*each, truth) for each in sorts(data / "wider")]
    row("`wider`: recall / precision", detection, crowds, truth)
