"""Every command, public function and route, timed once on a small input and once on a large."""

import time

from benchmarks.doors import commands, functions, routes
from benchmarks.doors.inputs import large, small

DOORS = {"command, cold": commands, "Python, loaded": functions, "route, loaded": routes}


def times(doors, inputs):
    """Milliseconds by label. `steps` yields a door's label once it has gone through it."""
    taken, started = {}, time.perf_counter()
    for label in doors.steps(inputs):
        taken[label], started = 1000 * (time.perf_counter() - started), time.perf_counter()
    taken.pop(None, None)  # after a step that only prepares the next
    if missed := [name for name in doors.names() if not any(name in label for label in taken)]:
        raise RuntimeError(f"these were not timed: {missed}")
    return taken


def report(data, work, only=DOORS):
    for title in only:
        columns = []
        for size in (small, large):
            with size(data, work) as inputs:
                columns.append(times(DOORS[title], inputs))
        print(f"\n| {title} | small, ms | large, ms |\n| --- | --- | --- |")
        for label in columns[0]:
            print(
                f"| `{label}` | {columns[0][label]:,.0f} | {columns[1][label]:,.0f} |", flush=True
            )
