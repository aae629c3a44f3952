"""`stopped.py SIGNAL N WORDS...` runs mien, which gets the signal at its Nth step.

A step is a statement to the library or a change to a folder. With 0 it prints their number.
"""

import atexit
import itertools
import os
import signal
import sys

from mien.cli.entry import main
from mien.people import scan
from mien.people.database import Database

CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.symlink", "shutil.copystat"}
_, name, last, *sys.argv[1:] = sys.argv
steps, run = itertools.count(1), Database.run


def step():
    if next(steps) == int(last):
        os.killpg(0, signal.Signals[name])  # as a terminal does


def counted(*arguments):
    step()
    return run(*arguments)


Database.run, scan._SAVE_EVERY_SECONDS = counted, 0
sys.addaudithook(lambda event, arguments: event in CHANGES and step())
atexit.register(lambda: print(next(steps) - 1))
main()
