"""Results go to standard output. Progress, messages and questions go to standard error."""

import json
import re
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from mien.media.kinds import Kind

if TYPE_CHECKING:
    from mien.face import Face
    from mien.people.reading import PhotoResult

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: object) -> str:
    """Text that cannot move the cursor or restyle the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], str(text))


def show(line: object) -> None:
    print(plain(line))


def say(line: object = "") -> None:
    sys.stdout.flush()
    print(plain(line), file=sys.stderr)


def show_json(record: dict[str, Any]) -> None:
    print(json.dumps(record), flush=True)


def ask(question: str) -> str:
    """One line from the user. The end of input counts as an empty answer."""
    print(plain(question), end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def command(words: str, library: object | None) -> str:
    """A command to suggest, on the library that the user chose."""
    return f"mien {words}" + (f" --library {shlex.quote(str(library))}" if library else "")


def show_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Columns padded to their widest cell. Put text of any width last."""
    cells = [list(header), *([plain(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A callback that draws a bar in a terminal, or else prints a line every ten seconds."""
    if not sys.stderr.isatty():
        yield _progress_lines(label)
        return
    from rich import console, progress

    columns = label, progress.BarColumn(), progress.MofNCompleteColumn()
    with progress.Progress(
        *columns,
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(label, total=None)

        def update(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if done == total:  # A question may follow, which the bar would draw over.
                bar.stop()

        yield update


def _progress_lines(label: str) -> Callable[[int, int], None]:
    from time import monotonic

    last = monotonic()

    def update(done: int, total: int) -> None:
        nonlocal last
        if monotonic() > last + 10:
            say(f"{label}: {done:,} of {total:,}")
            last = monotonic()

    return update


def where(face: "Face") -> str:
    return "[{:.0f}, {:.0f}, {:.0f}, {:.0f}]".format(*face.box)


class Tally:
    """Counts photos as they are shown, names the unreadable ones, and sets the exit status."""

    def __init__(self, as_json: bool, *, people: bool = True) -> None:
        self._as_json, self._people = as_json, people
        self.photos = self.faces = self.failed = 0
        self.skipped: Counter[Kind] = Counter()

    def add(self, photo: "PhotoResult") -> None:
        if self._as_json:
            show_json(photo.record(people=self._people))
        if photo.error:
            self.failed += 1
            say(f"{photo.path}: {photo.error}")
        else:
            self.photos += 1
            self.faces += len(photo.faces)

    def report(self, more: str = "") -> None:
        say(f"{count(self.faces, 'face')} in {count(self.photos, 'photo')}{more}.")
        kinds = [kind for kind in (Kind.RAW, Kind.VIDEO) if self.skipped[kind]]
        if kinds:
            say(f"Skipped {' and '.join(count(self.skipped[kind], kind) for kind in kinds)}.")
        if self.failed:
            say(f"{count(self.failed, 'file')} could not be read; see above.")

    def finish(self) -> None:
        if self.failed:
            raise typer.Exit(1)
