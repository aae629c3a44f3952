import argparse
import compileall
import os
import tempfile
from pathlib import Path

from benchmarks import (
    accuracy,
    browser,
    doors,
    edge,
    growth,
    keypoints,
    live,
    questions,
    recall,
    rescan,
    scale,
    sets,
    speed,
)
from benchmarks.processes import mien
from mien.models.catalogue import STANDARD
from mien.models.weights import fetch

PARTS = (
    "accuracy",
    "speed",
    "keypoints",
    "browser",
    "live",
    "edge",
    "scale",
    "doors",
    "calibration",
)
CALIBRATION_RATES = {
    "standard": (),
    "offline": ("--false-face-rate", "0.005"),
}

parser = argparse.ArgumentParser("run.py benchmark", description="Prints Markdown tables.")
parser.add_argument("data", type=Path, help="the folder with lfw, cfp, wider, camera and 300w")
parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="for made photos")
options = parser.parse_args()
data, work = options.data, options.work

compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)  # as an installer would
# The peers read the same weight files, and no library of the user's is touched.
os.environ["MIEN_MODELS"] = str([fetch(weights) for weights in STANDARD.weights][0].parent)  # noqa: RUF015
with tempfile.TemporaryDirectory() as scratch:
    os.environ["MIEN_LIBRARY"] = f"{scratch}/library.db"
    for part in options.only:
        print(f"\n## {part.capitalize()}\n", flush=True)
        if part == "accuracy":
            accuracy.report(data)
        elif part == "speed":
            speed.report(data, work, options.rounds)
        elif part == "keypoints":
            keypoints.report(data, sets.without_faces(data, work), options.rounds)
        elif part == "browser":
            questions.report(data)
            browser.report(data, work, options.rounds)
        elif part == "live":
            live.report(data, options.rounds)
        elif part == "edge":
            edge.report(data, work, options.rounds)
        elif part == "scale":
            scale.report(data)
            rescan.report(data, work)
            recall.report()
            growth.report(data)
        elif part == "doors":
            doors.report(data, work)
        else:
            folders = (
                sets.tuning_people(data, work),
                "--without-faces",
                sets.without_faces(data, work),
            )
            for pack, rates in CALIBRATION_RATES.items():
                chosen = "--models", pack, "--draw", work / f"{pack}.png", *rates
                run = mien("calibrate", *folders, *chosen)
                print(f"{pack}:\n{run.output}")
