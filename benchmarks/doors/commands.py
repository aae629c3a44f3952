"""Each command, as a whole process."""

import shlex

import typer

from benchmarks.processes import mien, served
from mien.cli.app import app

_COMMANDS = """
    identify {photo}
    detect {photo}
    detect {photo} --keypoints 68 --draw {scratch}/marked.jpg
    compare {photo} {other_photo}
    find {photo}
    find {named}
    people list
    people show {named}
    people rename {group} Ada
    people merge {other_group} Ada
    people undo
    people reject {face}
    people assign {face} Grace
    enroll Edith {photo}
    export --csv {scratch}/faces.csv
    export --folders {scratch}/sorted
    export --xmp
    people forget Ada --yes
    sort {folder}
    calibrate {people} --draw {scratch}/calibration.png
    models list
    models download standard
    models use standard
    track {video}
    watch {video}
    filter {photo} --with santa -o {scratch}/santa.jpg
    filter {video} --with santa -o {scratch}/santa.mp4
    morph {photo} {other_photo} -o {scratch}/morph.mp4
    dataset {labelled} --draw {scratch}/samples.jpg
    train {labelled} --epochs 1 -o {scratch}/run
    evaluate {scratch}/run {labelled}
    predict 68 {folder} -o {scratch}/points.csv
    compile 68 -o {scratch}/build
"""


def names():
    for name, command in typer.main.get_command(app).commands.items():
        inner = getattr(command, "commands", None)
        yield from (f"{name} {each}" for each in inner) if inner else [name]


def steps(inputs):
    mien("--help")
    yield "--help"
    with served(inputs.library):
        yield "serve"
    yield None
    values = {name: shlex.quote(str(value)) for name, value in vars(inputs).items()}
    for line in map(str.strip, _COMMANDS.strip().splitlines()):
        mien(*shlex.split(line.format(**values)), "--library", inputs.library)
        words = [word for word in line.split() if "{scratch}" not in word and word != "-o"]
        yield " ".join(word.strip("{}").upper() if "{" in word else word for word in words)
