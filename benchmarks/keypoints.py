"""The shipped keypoint model: beside MediaPipe, and on faces that are made hard."""

import json
import os
import subprocess
import time
from contextlib import contextmanager
from dataclasses import replace
from statistics import median

import cv2
import numpy as np

import mien
from benchmarks.processes import MESH_PYTHON, PEERS
from mien.datasets.evaluation import Scores
from mien.datasets.placing import detections
from mien.geometry import fit_similarity, framing, resizing, scale_of, transform
from mien.media.photo import Photo
from mien.models.weights import choose_pack
from mien.vision.keypoints import keypoint_model
from mien.vision.pipeline import search_for
from mien.vision.pose import head_pose
from tools.profiles_from_cfp import TRAINING_PEOPLE, marked_points

RIDGES = (0.003, 0.01, 0.03, 0.1, 0.3, 1)
FRAMES = 10


@contextmanager
def face_mesh():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([MESH_PYTHON, PEERS / "face_mesh.py"], text=True, **pipes) as peer:

        def ask(**job):
            print(json.dumps(job), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        yield ask


def scored(points, truth):
    truth = np.array(truth)
    return Scores(np.array(points), truth, np.linalg.norm(truth[:, 36] - truth[:, 45], axis=1))


def cells(scores):
    return f"{len(scores.points)} | {scores.nme:.2f} | {scores.failure_rate:.1f}%"


def meshes(ask, faces):
    """For each face that MediaPipe finds: its mesh and the labels, with the mesh's eyes level."""
    inputs, truths = [], []
    for face in faces.examples:
        middle = face.points.mean(axis=0)
        found = [np.array(mesh) for mesh in ask(mark=str(face.image))]
        for mesh in [m for m in found if np.linalg.norm(m[:, :2].mean(axis=0) - middle) < 40][:1]:
            level = fit_similarity(mesh[[33, 263], :2], np.array([(-0.5, 0), (0.5, 0)]))
            inputs.append(np.append(transform(level, mesh[:, :2]), mesh[:, 2] * scale_of(level)))
            truths.append(transform(level, face.points))
    return np.array(inputs), np.array(truths)


def mediapipe_scores(ask, faces):
    """Its points become 68 by a linear map, fitted on the training faces, at its best ridge."""
    (x, y), (test_x, test_y) = meshes(ask, faces.training_part()), meshes(ask, faces.test_part())
    centred, maps = x - x.mean(axis=0), []
    for ridge in RIDGES:
        gram = centred.T @ centred + ridge * np.eye(x.shape[1])
        maps.append(np.linalg.solve(gram, centred.T @ y.reshape(len(y), -1)))
    guesses = (((test_x - x.mean(axis=0)) @ m).reshape(test_y.shape) + y.mean(axis=0) for m in maps)
    return min((scored(guess, test_y) for guess in guesses), key=lambda scores: scores.nme)


def race(ask, faces, rounds):
    """Median milliseconds for one face. The two take turns, photo by photo."""
    model, search, times = keypoint_model(68), search_for(choose_pack("standard")), ([], [], [])
    for example in faces.examples[::4] * rounds:
        pixels = example.photo().at_least(1)
        [face] = detections(Photo(pixels), [example], search)
        times[0].extend(filter(None, ask(time=str(example.image), frames=FRAMES)))
        points = model(pixels, face).keypoints
        for own, work, start in ((times[1], model, face), (times[2], model.follow, points)):
            for _ in range(FRAMES):
                started = time.perf_counter()
                work(pixels, start)
                own.append(time.perf_counter() - started)
    return [1000 * median(each) for each in times]


def turned(pixels, points, random):
    affine = framing(points.mean(axis=0), 1, np.radians(random.choice([-45, 45])), (400, 400))
    return Photo(pixels).warp(affine, (400, 400)), transform(affine, points)


def small(pixels, points, random):
    size = (58, 58)  # which leaves a face of 32 px
    shrunk = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return shrunk, transform(resizing(pixels.shape[1::-1], size), points)


def dim(pixels, points, random):
    return (0.15 * pixels + random.normal(0.5, 3, pixels.shape)).clip(0, 255).astype(
        np.uint8
    ), points


def covered(pixels, points, random):
    """A patch of the forehead's colour, which is no shape that training draws, hides the mouth."""
    hidden, span = pixels.copy(), np.linalg.norm(points[36] - points[45])
    x, y = points[48:].mean(axis=0)
    skin = pixels[round(points[27, 1]), round(points[27, 0])].tolist()
    cv2.rectangle(
        hidden,
        (round(x - span / 2), round(y - span / 4)),
        (pixels.shape[1], round(y + span / 3)),
        skin,
        -1,
    )
    return hidden, points


def as_it_is(pixels, points, random):
    return pixels, points


def rebox(factor=1.0, shift=0.0, upright=False):
    def change(face):
        half, centre = factor * face.size / 2, face.centre + shift * face.size
        box = (*(centre - half), *(centre + half))
        return mien.Face.upright(box) if upright else replace(face, box=box)

    return change


TRIALS = {
    "as they are": (as_it_is, rebox()),
    "rolled by 45°": (turned, rebox()),
    "rolled by 45°, from an upright box": (turned, rebox(upright=True)),
    "box 1.5 times too large": (as_it_is, rebox(1.5)),
    "box 0.7 of its size": (as_it_is, rebox(0.7)),
    "box off by a fifth, down and across": (as_it_is, rebox(shift=0.2)),
    "face of 32 px": (small, rebox()),
    "15% of the light, with noise": (dim, rebox()),
    "mouth covered": (covered, rebox()),
}


def report_trials(faces, model=68):
    model, search = keypoint_model(model), search_for(choose_pack("standard"))
    print("| faces | detected | NME | failures | held to be a face |\n" + "| --- " * 5 + "|")
    for name, (change, change_box) in TRIALS.items():
        random, marks, truths = np.random.default_rng(0), [], []
        for example in faces.examples:
            pixels, points = change(example.photo().at_least(1), example.points, random)
            for face in filter(
                None, detections(Photo(pixels), [replace(example, points=points)], search)
            ):
                marks.append(model.find(pixels, change_box(face)))
                truths.append(points)
        scores, held = (
            scored([m.points for m in marks], truths),
            np.mean([m.presence > 0.5 for m in marks]),
        )
        print(f"| {name} | {cells(scores)} | {held:.1%} |", flush=True)


def false_presence(folder):
    """The share of random views of photos without faces in which the model would follow one."""
    model, random, presences = keypoint_model(68), np.random.default_rng(0), []
    for photo in map(Photo, sorted(folder.iterdir())):
        for _ in range(10):
            side = min(photo.size) * random.uniform(0.15, 0.6)
            corner = random.uniform(0, np.subtract(photo.size, side))
            points = corner + side * model.card.shape / model.card.framing.size
            presences.append(model.follow(photo, points).presence)
    return np.mean(np.greater(presences, 0.5)), len(presences)


def report_profiles(cfp, model=68):
    """The error of CFP's hand-marked points, on the people whom training left out."""
    errors, yaws, presences = [], [], []
    for person in sorted(cfp.iterdir())[TRAINING_PEOPLE:]:
        for file in sorted(person.glob("profile_*.txt")):
            (truth, indices), photo = marked_points(file), Photo(file.with_suffix(".jpg"))
            for face in mien.detect(photo, models="standard")[:1]:
                points, presence = keypoint_model(model).find(photo, face)
                distances = np.linalg.norm(points[indices] - truth, axis=1)
                errors.append(100 * distances.mean() / face.size)
                yaws.append(abs(head_pose(points).yaw))
                presences.append(presence > 0.5)
    print(
        f"Profiles: {len(errors)} detected; error {np.mean(errors):.1f}% of the box's side; "
        f"median yaw {median(yaws):.0f}°; held to be a face {np.mean(presences):.0%}"
    )


def report(data, without_faces, rounds):
    faces, cores = mien.read_dataset(data / "300w"), os.sched_getaffinity(0)
    own = mien.evaluate(68, faces, models="standard")
    with face_mesh() as ask:
        theirs = mediapipe_scores(ask, faces)
    os.sched_setaffinity(0, {min(cores)})  # The peer inherits the one core.
    cv2.setNumThreads(1)
    with face_mesh() as ask:
        peer, marking, following = race(ask, faces.test_part(), rounds)
    os.sched_setaffinity(0, cores)
    print(
        "| program | faces | NME | failures | ms a face | against MediaPipe |\n"
        + "| --- " * 6
        + "|"
    )
    for name, scores, milliseconds in (
        ("MediaPipe Face Mesh, tracking", theirs, peer),
        ("mien, from a detection, with pose", own.model, marking),
        ("mien, from the last points", None, following),
    ):
        accuracy = cells(scores) if scores else "| |"
        print(f"| {name} | {accuracy} | {milliseconds:.2f} | {milliseconds / peer:.2f} |")
    print()
    report_trials(faces.test_part())
    print(
        "\nViews without a face that are held to be one: {:.1%} of {}".format(
            *false_presence(without_faces)
        )
    )
    report_profiles(data / "cfp")
