"""COCO keypoints JSON, which labelling tools export for a layout of the user's own."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mien.datasets.formats.photos import Photos, size_of
from mien.datasets.formats.text import check_points, check_rows, check_size, holds, number
from mien.datasets.labelled import Dataset, Example
from mien.errors import DataError
from mien.layouts import IBUG_68, IMM_58, KAGGLE_15, Layout, numbered
from mien.media.writing import atomically


def is_one(path: Path) -> bool:
    return holds(path, b'"annotations"', b'"keypoints"')


def read(path: Path, photos: Photos) -> Dataset:
    check_size(path)
    try:
        document = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, row {error.lineno}: broken JSON ({error.msg})") from None
    except UnicodeDecodeError:
        raise DataError(f"{path}: it is not UTF-8 text; save it as that") from None
    except MemoryError:
        raise DataError(f"{path}: it does not fit in memory; split it into several") from None
    except (RecursionError, ValueError):
        raise DataError(f"{path}: it nests too deeply, or holds an endless number") from None
    images = {str(each.get("id")): each for each in _records(document, "images", path)}
    if len(images) < len(document["images"]):
        raise DataError(f"{path}: two of its images have the same id")
    annotations = enumerate(_records(document, "annotations", path), 1)
    labelled = [
        (n, each) for n, each in annotations if each.get("keypoints") and not each.get("iscrowd")
    ]
    if not labelled:
        raise DataError(f"{path}: none of its annotations has keypoints")
    check_rows(len(labelled), path, "faces")
    layout = _layout(document, [each for _, each in labelled], path)
    examples = [
        _example(each, images, len(layout), f"{path}, annotation {n}", path, photos)
        for n, each in labelled
    ]
    names = (each.get("name") for each in _records(document, "licenses", path, needed=False))
    licences = tuple(name for name in names if isinstance(name, str) and name.strip())
    dataset = Dataset(path.name, "COCO keypoints", layout, examples, licences)
    if not all(map(str.isdecimal, layout.names)):
        return dataset
    # Some tools list numbered points as text sorts them: 1, 10, 11, 2.
    dataset = dataset.keeping(sorted(range(len(layout)), key=lambda k: layout.names[k].zfill(9)))
    return replace(dataset, layout=numbered(len(layout)))


def write(dataset: Dataset, path: Path) -> None:
    """Saves a model's labels, in a form that `read` and labelling tools take."""
    images, annotations = [], []
    for image_id, indices in enumerate(dataset.by_picture(), 1):
        faces = [dataset.examples[index] for index in indices]
        name = Path(os.path.relpath(str(faces[0].image), path.parent)).as_posix()
        width, height = faces[0].photo().size
        images.append({"id": image_id, "file_name": name, "width": width, "height": height})
        annotations += [_annotation(face) | {"image_id": image_id} for face in faces]
    skeleton = [[a + 1, b + 1] for a, b in dataset.layout.edges]
    document = {
        "info": {"description": "model-labelled by mien"},
        "licenses": [{"id": n, "name": name} for n, name in enumerate(dataset.licences, 1)],
        "categories": [
            {"id": 1, "name": "face", "keypoints": dataset.layout.names, "skeleton": skeleton}
        ],
        "images": images,
        "annotations": [{"id": n} | each for n, each in enumerate(annotations, 1)],
    }
    with atomically(path) as draft:
        draft.write_text(json.dumps(document), encoding="utf-8")


def _annotation(face: Example) -> dict[str, Any]:
    x1, y1, x2, y2 = face.box or (*face.points.min(0), *face.points.max(0))
    return {
        "category_id": 1,
        "bbox": [round(side, 2) for side in (x1, y1, x2 - x1, y2 - y1)],
        "area": round((x2 - x1) * (y2 - y1), 2),
        "iscrowd": 0,
        "keypoints": [value for x, y in face.points.round(2).tolist() for value in (x, y, 2)],
        "num_keypoints": len(face.points),
        "model_labelled": True,
    }


def _records(document: Any, key: str, path: Path, needed: bool = True) -> list[dict[str, Any]]:
    records = document.get(key) if isinstance(document, dict) else None
    if isinstance(records, list) and all(isinstance(each, dict) for each in records):
        return records
    if needed:
        raise DataError(f'{path}: COCO keypoints need "{key}", as a list of objects')
    return []


def _layout(document: Any, annotations: list[dict[str, Any]], path: Path) -> Layout:
    used = {str(each.get("category_id")) for each in annotations}
    categories = [c for c in _records(document, "categories", path, False) if c.get("keypoints")]
    categories = [each for each in categories if str(each.get("id")) in used] or categories
    if not categories:
        first = annotations[0]["keypoints"]
        count = max(len(first) // 3, 1) if isinstance(first, list) else 1
        check_points(count, path)
        return numbered(count)
    written = categories[0]["keypoints"]
    if any(each["keypoints"] != written for each in categories):
        raise DataError(f"{path}: its categories have different points; export one of them")
    names = [" ".join(str(name).split()) for name in written] if isinstance(written, list) else []
    if not names or len(set(names)) < len(names):
        raise DataError(f"{path}: a category's keypoints should be a list of distinct names")
    check_points(len(names), path)
    layout = Layout.named(names)
    if known := [each for each in (IBUG_68, IMM_58, KAGGLE_15) if each.names == layout.names]:
        return known[0]
    try:
        bones = np.array(categories[0].get("skeleton") or [], dtype=int).reshape(-1, 2)
    except (ValueError, TypeError, OverflowError):
        raise DataError(f"{path}: a skeleton should be a list of pairs of numbers") from None
    bones -= bones.min(initial=1) > 0  # COCO counts them from 1, some tools from 0.
    inside = ((bones >= 0) & (bones < len(names))).all(axis=1)
    return replace(layout, outlines=tuple(map(tuple, bones[inside].tolist())))


def _example(
    annotation: dict[str, Any],
    images: dict[str, dict[str, Any]],
    count: int,
    place: str,
    path: Path,
    photos: Photos,
) -> Example:
    image = images.get(str(annotation.get("image_id")))
    if image is None or not isinstance(image.get("file_name"), str):
        raise DataError(
            f"{place}: no image with a file_name has the id {annotation.get('image_id')}"
        )
    triples = _numbers(annotation, "keypoints", 3 * count, place).reshape(count, 3)
    points = np.where(triples[:, 2:] > 0, triples[:, :2], np.nan)
    box = None
    if annotation.get("bbox"):
        x, y, width, height = _numbers(annotation, "bbox", 4, place).tolist()
        box = (x, y, x + width, y + height) if width and height else None
    photo = photos.named(image["file_name"], path, place)
    example = Example(
        place, photo, points, box, model_labelled=bool(annotation.get("model_labelled"))
    )
    return example.checked(size_of(photo, (image.get("width"), image.get("height")), place))


def _numbers(annotation: dict[str, Any], key: str, count: int, place: str) -> Any:
    values = annotation[key]
    if not isinstance(values, list) or len(values) != count:
        found = f"{len(values)} values" if isinstance(values, list) else "no list"
        raise DataError(f'{place}: "{key}" should be {count} numbers, and is {found}')
    return np.array([number(value, place) for value in values])
