"""Labelled pictures for `--draw`, and for questions about who is who."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer

from mien.cli.browser import open_file
from mien.cli.output import ask, say
from mien.errors import LibraryError
from mien.face import Face
from mien.layouts import Layout
from mien.media.kinds import PHOTO_SUFFIXES
from mien.media.names import UniqueNames
from mien.media.photo import ImageLike, as_photo
from mien.media.writing import check_picture_path, save_picture
from mien.people.library import Library
from mien.people.reading import PhotoResult
from mien.vision.drawing import draw

_CROWD = 8  # faces


class Drawings:
    """Where `--draw OUT` puts each picture: at OUT if it is named like one, or else inside it."""

    def __init__(self, out: Path, paths: Sequence[str]) -> None:
        self._out, self._names = out, UniqueNames()
        self._is_file = out.suffix.lower() in PHOTO_SUFFIXES and not out.is_dir()
        if self._is_file:
            if len(paths) > 1 or Path(paths[0]).is_dir():
                raise typer.BadParameter("give a folder for several photos", param_hint="--draw")
            check_picture_path(out)

    def write(
        self,
        image: ImageLike,
        result: PhotoResult,
        labels: Sequence[str],
        points: Layout | None = None,
    ) -> None:
        name = self._names.claim(Path(result.path).stem, "jpg")
        path = self._out if self._is_file else self._out / name
        # In a crowd, labels that say little would hide the faces.
        pairs = zip(result.faces, labels, strict=True)
        least = min(result.size or (0, 0)) / 30 if len(result.faces) > _CROWD else 0
        labels = [label if face.name or face.size > least else "" for face, label in pairs]
        save_picture(draw(as_photo(image), result.faces, labels, points), path)


@contextmanager
def opened(image: ImageLike, faces: Sequence[Face], labels: Sequence[str]) -> Iterator[None]:
    """Shows a labelled picture in the browser, from a private file that is then removed."""
    with tempfile.TemporaryDirectory(prefix="mien-") as folder:
        path = Path(folder, "faces.jpg")
        save_picture(draw(as_photo(image), faces, labels, points=None), path)
        failed = open_file(path).wait()
        say(f"Look at {path}" if failed else f"Opened {path}")
        yield


def ask_which(name: str, photo: PhotoResult) -> Face | None:
    """Asks which of a photo's faces is the person."""
    numbered = dict(zip(map(str, range(1, len(photo.faces) + 1)), photo.faces, strict=True))
    with opened(photo.path, photo.faces, list(numbered)):
        question = f"Which face in {photo.path} is {name}? (1-{len(numbered)}, or Enter for none)"
        while (answer := ask(question)) and answer not in numbered:
            pass
    return numbered.get(answer)


def ask_who(library: Library, image: ImageLike, result: PhotoResult) -> bool:
    """Asks for the name of each unknown face and enrols it. It says whether any was given."""
    unknown = [
        f for f in result.faces if not f.name and f.descriptor is not None and f.descriptor.any()
    ]
    if not unknown:
        return False
    numbers = {face: f"#{number}" for number, face in enumerate(unknown, 1)}
    labels = [face.name or numbers.get(face, "") for face in result.faces]
    answered = False
    with opened(image, result.faces, labels):
        for face, label in numbers.items():
            if name := ask(f"Who is {label} in {result.path}? (a name, or Enter to skip)"):
                library.enroll(as_spelt(library, name), image, face)
                answered = True
    return answered


def as_spelt(library: Library, name: str) -> str:
    """The name as the library has it, if it was typed in another letter case."""
    try:
        return library.person(name).name or name
    except LibraryError:
        return name
