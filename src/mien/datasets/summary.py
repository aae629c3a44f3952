"""What a dataset holds, and what it lacks."""

from dataclasses import dataclass

import numpy as np

from mien.datasets.labelled import Dataset, Example
from mien.datasets.splits import groups


@dataclass(frozen=True)
class Summary:
    format: str
    faces: int
    pictures: int
    points: int
    complete: int  # faces with every point
    partial: int
    unlabelled: int
    missing: dict[str, int]  # for each point with gaps, how many labelled faces lack it
    test: int
    model_labelled: int
    boxes_outside: int
    groups: int
    mirrored: bool
    licences: tuple[str, ...]


def summarise(dataset: Dataset) -> Summary:
    faces, known = dataset.examples, np.isfinite(dataset.points[..., 0])
    complete, labelled = int(known.all(axis=1).sum()), known.any(axis=1)
    gaps = zip(dataset.layout.names, (~known[labelled]).sum(axis=0).tolist(), strict=True)
    return Summary(
        format=dataset.format,
        faces=len(faces),
        pictures=sum(faces[indices[0]].image is not None for indices in dataset.by_picture()),
        points=len(dataset.layout),
        complete=complete,
        partial=int(labelled.sum()) - complete,
        unlabelled=int((~labelled).sum()),
        missing={name: number for name, number in gaps if number},
        test=sum(each.test for each in faces),
        model_labelled=sum(each.model_labelled for each in faces),
        boxes_outside=sum(map(_box_reaches_outside, faces)),
        groups=len(groups(dataset)),
        mirrored=dataset.layout.mirror is not None,
        licences=dataset.licences,
    )


def _box_reaches_outside(example: Example) -> bool:
    box = example.box
    return box is not None and (
        min(box[:2]) < 0 or bool(np.greater(box[2:], example.photo().size).any())
    )
