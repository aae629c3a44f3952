"""Kaggle's side of predicting: test.csv in, and a row for each line of IdLookupTable.csv out."""

from dataclasses import replace
from pathlib import Path

from mien.datasets.formats import kaggle
from mien.datasets.formats.text import column_name, header_of, records_of
from mien.datasets.labelled import Dataset, Example
from mien.datasets.reading import label_files
from mien.errors import DataError
from mien.media.parallel import Progress, in_parallel
from mien.media.spreadsheets import write_csv
from mien.models.weights import choose_pack
from mien.vision.keypoints import KeypointModel
from mien.vision.pipeline import search_for

_LOOKUP_COLUMNS = ("rowid", "imageid", "featurename")


def test_file(paths: list[Path]) -> Path | None:
    """The table of pictures that was named, or that lies unlabelled in the folder that was."""
    if len(paths) > 1 or not paths[0].exists():
        return None
    tables = [file for file in label_files(paths[0]) if file.suffix.lower() in kaggle.SUFFIXES]
    if paths[0].is_dir():
        tables = list(filter(_has_ids, tables))
    return tables[0] if tables else None


def _has_ids(pictures: Path) -> bool:
    return header_of(pictures, "imageid".__eq__) is not None


def lookup_beside(pictures: Path) -> Path | None:
    """The lookup table in the folder of test.csv. That of training.csv is not meant for it."""
    if not _has_ids(pictures):
        return None
    tables = sorted(path for path in pictures.parent.iterdir() if "lookup" in path.name.lower())
    return next((path for path in tables if path.suffix.lower() in kaggle.SUFFIXES), None)


def marked(
    marker: KeypointModel,
    pictures: Dataset,
    models: str | None,
    progress: Progress | None,
) -> Dataset:
    """The pictures with a model's points: Kaggle's 15 if it can give them, or else its own."""
    weights = marker.card.layout.weights_for(pictures.layout.names)
    framing = marker.card.framing
    find = None if framing.whole_picture else search_for(choose_pack(models))

    def mark(example: Example) -> Example:
        photo = example.photo()
        faces = find(photo) if find else []
        view = framing.around(faces[0]) if faces else framing.of_picture(photo.size)
        points = marker.settle(photo, view).points
        points = points if weights is None else weights @ points
        return replace(example, points=points, model_labelled=True)

    examples = list(in_parallel(mark, pictures.examples, progress))
    layout = marker.card.layout if weights is None else pictures.layout
    return replace(pictures, layout=layout, examples=examples)


def write(faces: Dataset, lookup: Path, out: Path) -> None:
    header = header_of(lookup, "featurename".__eq__)
    if header is None or not set(_LOOKUP_COLUMNS) <= set(header[2]):
        raise DataError(f"{lookup}: its header should have RowId, ImageId and FeatureName")
    pictures = {each.id: each.points.ravel() for each in faces.examples}
    if len(pictures) < len(faces):
        raise DataError(f"{faces.name}: a submission needs an ImageId in each row, and none twice")
    features = [f"{name}_{axis}" for name in faces.layout.names for axis in "xy"]
    rows: list[tuple[object, object]] = [("RowId", "Location")]
    for place, cells in records_of(lookup, header):
        picture, feature = (
            kaggle.identifier(cells["imageid"], place),
            column_name(cells["featurename"]),
        )
        if picture not in pictures:
            raise DataError(f"{place}: {faces.name} has no ImageId {picture}")
        if feature not in features:
            raise DataError(
                f"{place}: the model does not mark {feature}; use one for Kaggle's points"
            )
        # Kaggle rejects a submission with a point outside the picture.
        location = pictures[picture][features.index(feature)].clip(0, kaggle.SIDE)
        rows.append((kaggle.identifier(cells["rowid"], place), f"{location:.4f}"))
    if len(rows) == 1:
        raise DataError(f"{lookup}: it has a header but no rows")
    write_csv(out, rows, for_excel=False)
