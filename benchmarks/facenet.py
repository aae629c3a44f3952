"""`python -m benchmarks.facenet DATA`: the facenet pack on LFW, with its sibling's weights."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import mien
from benchmarks import accuracy, sets
from benchmarks.processes import mien_sort
from mien.models.catalogue import FACENET_VGGFACE2 as MODEL
from mien.people.calibration import BIN_WIDTH

ROOT, data = Path(__file__).parents[1], Path(sys.argv[1]).resolve()

with tempfile.TemporaryDirectory() as scratch:
    os.environ.update(MIEN_MODELS=scratch, MIEN_CACHE=scratch)  # No real cache gets the stand-in.
    script, checkpoint = "benchmarks/peers/facenet_sibling.py", Path(scratch, MODEL.weights.file)
    subprocess.check_call([ROOT / ".venv-peers/bin/python", ROOT / script, checkpoint])
    measured = mien.calibrate(sets.tuning_people(data, Path(scratch)), models="facenet")
    for cutoff in (MODEL.grouping_share * MODEL.cutoff, MODEL.cutoff, measured.cutoff):
        bins, pairs = round(cutoff / BIN_WIDTH), (measured.same, measured.different)
        same, different = (f"{each[:bins].sum():,} of {each.sum():,}" for each in pairs)
        print(f"Below {cutoff:g}: {same} pairs of one person, {different} of strangers", flush=True)
    photos = mien_sort(data / "lfw", "facenet").photos
    people, enrolled = list(map(accuracy.owner, photos)), accuracy.choose_enrolled(photos)
    accuracy.row("sorting: precision / F", accuracy.bcubed, [(photos,)], people)
    named = accuracy.mien_names(data / "lfw", enrolled, "facenet")
    accuracy.row("named right / strangers named", accuracy.naming, [(*named, enrolled)], people)
