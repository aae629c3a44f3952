#!/usr/bin/env python3
"""Sets mien up in .venv, then does one thing. It needs Python 3.11 or newer and nothing else.

python3 run.py example              sort the example photos
python3 run.py test [PYTEST ARGS]   run the tests
python3 run.py lint                 run ruff, mypy and import-linter
python3 run.py peers                install other face libraries in .venv-peers, to compare with
python3 run.py benchmark DATA ...   measure mien beside them
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV, PEERS_VENV = ROOT / ".venv", ROOT / ".venv-peers"
EVERY_EXTRA = "offline,train,edge,cluster,dev"


def program(environment, name):
    return environment / ("Scripts" if os.name == "nt" else "bin") / name


def call(*command):
    if status := subprocess.call([str(word) for word in command], cwd=ROOT):
        sys.exit(status)


def install(environment, sources, *pip_calls):
    """Runs pip in an environment, unless it has done so since the source files last changed."""
    wanted = repr((pip_calls, str(ROOT), [(ROOT / name).read_bytes() for name in sources]))
    stamp = environment / f"installed-{hashlib.sha256(wanted.encode()).hexdigest()[:16]}"
    if not stamp.exists():
        print(f"Installing into {environment.name}; this takes a few minutes.", file=sys.stderr)
        venv.create(environment, with_pip=True, symlinks=os.name != "nt")
        for arguments in pip_calls:
            call(program(environment, "python"), "-m", "pip", "install", "-q", *arguments)
        stamp.touch()


def install_mien(extras):
    # The pins are for the oldest Python that mien supports, and need not exist for newer ones.
    pins = ["-c", "constraints.txt"] if sys.version_info[:2] == (3, 11) else []
    install(VENV, ["pyproject.toml", "constraints.txt"], [*pins, "-e", f".[{extras}]"])


def install_peers():
    lists = ["benchmarks/peers/requirements.txt", "benchmarks/peers/requirements-bare.txt"]
    install(PEERS_VENV, lists, ["-r", lists[0]], ["--no-deps", "-r", lists[1]])


def main(verb=None, *arguments):
    python = program(VENV, "python")
    if verb == "example":
        install_mien("offline")
        places = ["examples/photos", "--out", "examples/sorted", "--library", "examples/library.db"]
        call(python, "-m", "mien", "sort", *places, *arguments)
    elif verb == "test":
        install_mien(EVERY_EXTRA)
        if not arguments:  # A process for each core; torch's threads would wait for each other.
            arguments = "-n", "auto", "--maxprocesses", "4", "--dist", "loadfile"
            os.environ["OMP_NUM_THREADS"] = "1"
        call(python, "-m", "pytest", *arguments)
    elif verb == "lint":
        install_mien(EVERY_EXTRA)
        call(python, "-m", "ruff", "check")
        call(python, "-m", "ruff", "format", "--check")
        call(python, "-m", "mypy")
        call(program(VENV, "lint-imports"))
    elif verb == "peers":
        install_peers()
    elif verb == "benchmark" and arguments:
        install_mien(EVERY_EXTRA)
        install_peers()
        compilers = "benchmarks/peers/requirements-compilers.txt"
        install(ROOT / ".venv-compilers", [compilers], ["-r", compilers])
        mesh = "benchmarks/peers/requirements-mesh.txt"  # MediaPipe needs an older numpy still.
        install(ROOT / ".venv-mesh", [mesh], ["-r", mesh])
        faiss = "benchmarks/peers/requirements-faiss.txt"
        install(ROOT / ".venv-faiss", [faiss], ["-r", faiss])
        call(python, "-m", "benchmarks", Path(arguments[0]).resolve(), *arguments[1:])
    else:
        print(__doc__, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is what tells an older Python's user)
        sys.exit("mien needs Python 3.11 or newer")
    main(*sys.argv[1:])
