"""A model's points for unlabelled faces: as a table, as a Kaggle submission, or as new labels."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mien.datasets import submission
from mien.datasets.formats import coco
from mien.datasets.labelled import Dataset, Example
from mien.datasets.labelling import careful_points
from mien.datasets.reading import label_files, read_dataset
from mien.errors import DataError, PhotoError
from mien.media.decoding import explained
from mien.media.folders import Found, PathLike, walk
from mien.media.kinds import Kind, kind_of
from mien.media.parallel import Progress, in_parallel
from mien.media.photo import Photo
from mien.media.spreadsheets import as_text, write_csv
from mien.models.weights import choose_pack
from mien.vision.keypoints import KeypointModel, ModelLike, keypoint_model
from mien.vision.pipeline import search_for
from mien.vision.search import Search

# Only mien's own tables are replaced. Its .json labels may have been corrected since.
_OWN_STARTS = ("\ufeffpath,face,", "RowId,Location")


@dataclass(frozen=True)
class Predictions:
    faces: Dataset  # with the model's points as their labels
    submission: bool = False  # whether the file is one for Kaggle
    errors: list[str] = field(default_factory=list)  # a line for each photo that could not be read


def predict(
    model: ModelLike,
    data: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    lookup: PathLike | None = None,
    models: str | None = None,
    progress: Progress | None = None,
) -> Predictions:
    """Marks every face in photos or in Kaggle's test.csv, and writes a .csv or .json file.

    With Kaggle's lookup table, beside the data or named, the .csv is a submission. A .json holds
    COCO labels to correct or to train on: slower, more exact, and only of faces that are clear.
    """
    paths = [Path(each) for each in ([data] if isinstance(data, str | os.PathLike) else data)]
    marker, out = keypoint_model(model), Path(out)
    _check_replaceable(out)
    as_labels = out.suffix.lower() == ".json"
    if pictures := submission.test_file(paths):
        if as_labels:
            raise DataError(f"{out}: labels need photos, and {pictures} has none; write a .csv")
        faces = submission.marked(marker, read_dataset(pictures), models, progress)
        if table := Path(lookup) if lookup else submission.lookup_beside(pictures):
            submission.write(faces, table, out)
        else:
            write_csv(out, _rows(faces, str(pictures)))
        return Predictions(faces, submission=table is not None)
    if lookup:
        raise DataError(
            f"{lookup}: a lookup table goes with Kaggle's test.csv, which was not given"
        )

    files = list(walk(photo for path in paths for photo in _photos_at(path)))
    mark = partial(_mark, marker, search_for(choose_pack(models)), as_labels)
    results = list(in_parallel(mark, files, progress))
    if all(result is None for result in results):
        raise DataError(f"{', '.join(map(str, paths))}: there is no photo there")
    examples = [each for result in results if isinstance(result, list) for each in result]
    faces = Dataset(out.name, "model-labelled", marker.layout, examples, marker.card.licences)
    if as_labels:
        coco.write(faces, out)
    else:
        write_csv(out, _rows(faces))
    return Predictions(faces, errors=[result for result in results if isinstance(result, str)])


def _check_replaceable(out: Path) -> None:
    if out.suffix.lower() not in (".csv", ".json"):
        raise DataError(f"{out}: predictions are written as .csv or .json; choose such a name")
    if out.exists():
        with out.open(encoding="utf-8", errors="replace") as file:
            start = file.read(100)
        if start and not start.startswith(_OWN_STARTS):
            is_table = out.suffix.lower() == ".csv"
            why = "is no earlier table of mien's" if is_table else "may hold your corrections"
            raise DataError(f"{out}: it exists and {why}; choose another name")


def _photos_at(path: Path) -> list[Path]:
    """A photo or a folder as it is, or the photos that a label file names."""
    if path.is_dir() or not label_files(path):
        return [path]
    return [each.image for each in read_dataset(path).examples if isinstance(each.image, Path)]


def _mark(
    marker: KeypointModel, search: Search, carefully: bool, file: Found
) -> list[Example] | str | None:
    """A photo's faces, or why it cannot be read, or None if the file is no photo."""
    if file.error:
        return f"{file.path}: {file.error}"
    path = Path(file.path)
    try:
        with explained(path):
            if kind_of(path) is not Kind.PHOTO:
                return None
        photo = Photo(path)
        faces = marker.subjects(photo, search)
        if carefully:
            faces = [face for face in faces if face.score >= search.sure_score]
        marks = [
            (
                face.box,
                careful_points(marker, photo, face) if carefully else marker(photo, face).keypoints,
            )
            for face in faces
        ]
    except PhotoError as error:
        return str(error)
    return [
        Example(file.path, path, points, box, model_labelled=True)
        for box, points in marks
        if points is not None
    ]


def _rows(faces: Dataset, path: str | None = None) -> Iterator[list[object]]:
    columns = (as_text(f"{name}_{axis}") for name in faces.layout.names for axis in "xy")
    yield ["path", "face", *columns]
    seen: Counter[str] = Counter()
    for each in faces.examples:
        file = path or each.source
        seen[file] += 1
        place = [as_text(file), each.id or seen[file]]
        yield [*place, *each.points.round(2).ravel().tolist()]
