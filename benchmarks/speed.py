"""Whole-process times on every core. The contenders take turns, and each keeps its median."""

from functools import partial
from statistics import median

from benchmarks import sets
from benchmarks.processes import mien, mien_sort, peer_sort

OPENCV = ("opencv", "opencv-linear")
SLOW_PEERS = ("face_recognition", "facenet-pytorch")


def race(label, folder, peers, rounds):
    contenders = {"mien": partial(mien_sort, folder)}
    contenders |= {name: partial(peer_sort, name, folder) for name in peers}
    if set(SLOW_PEERS) <= set(peers):
        contenders["mien, offline"] = partial(mien_sort, folder, "offline")
    runs = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, start in contenders.items():
            runs[name].append(start())
    own = median(run.seconds for run in runs["mien"])
    for name, results in runs.items():
        seconds = median(run.seconds for run in results)
        with_faces = sum(bool(photo["faces"]) for photo in results[0].photos)
        memory = f"{max(run.megabytes for run in results):.0f}" if name.startswith("mien") else ""
        cells = label, name, f"{seconds:.1f}", f"{seconds / own:.2f}x", str(with_faces), memory
        print(f"| {' | '.join(cells)} |", flush=True)


def report(data, work, rounds):
    for pack in ("standard", "offline"):
        mien("models", "download", pack)
    print("| photos | program | seconds | against mien | photos with a face | peak MB |")
    print("| --- " * 6 + "|")
    for label, folder, peers in (
        ("`camera`", sets.camera(data, work), OPENCV + SLOW_PEERS),
        ("phone JPEG", sets.phone_jpeg(data, work), OPENCV),
        ("phone HEIC", sets.phone_heic(data, work), OPENCV),
        ("`wider`", data / "wider", OPENCV[1:]),
        ("`lfw`", data / "lfw", OPENCV[1:]),
    ):
        race(label, folder, peers, rounds)
