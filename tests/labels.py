"""Small labelled datasets in every format, made from the example photos."""

import json
from functools import cache

import numpy as np
from PIL import Image

import mien
from mien.geometry import framing, transform
from mien.layouts import IBUG_68, KAGGLE_15
from mien.media.photo import Photo
from tests.support import head, save

PEOPLE = ("obama-1", "obama-2", "biden", "collins", "hopper")
KAGGLE_COLUMNS = [f"{name}_{axis}" for name in KAGGLE_15.names for axis in "xy"]


@cache
def portrait(name):
    """The pixels of a portrait, and the shipped model's 68 points on it."""
    pixels = np.asarray(head(name).convert("RGB"))
    return pixels, mien.detect(pixels, keypoints=68, models="offline")[0].keypoints


def faces(count, size=(240, 240), zoom=1.0, seed=0):
    """Pictures and their 68 points: the portraits, each turned, scaled and shifted a little."""
    random = np.random.default_rng(seed)
    for index in range(count):
        pixels, points = portrait(PEOPLE[index % len(PEOPLE)])
        centre = points.mean(axis=0) + random.uniform(-14, 14, 2) / zoom
        scale = zoom * random.uniform(0.8, 1) * min(size) / 240
        affine = framing(centre, scale, random.uniform(-0.25, 0.25), size)
        yield Photo(pixels).warp(affine, size), transform(affine, points).round(2)


def pts_text(points):
    rows = "".join(f"{x + 1:.2f} {y + 1:.2f}\n" for x, y in points)
    return f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n"


def write_pts(folder, count=4, **how):
    made = list(faces(count, **how))
    for index, (pixels, points) in enumerate(made):
        save(Image.fromarray(pixels), folder / f"face{index:02}.jpg", quality=95)
        (folder / f"face{index:02}.pts").write_text(pts_text(points))
    return np.array([points for _, points in made])


def write_asf(folder, people=(1, 2, 33)):
    made = [(pixels, points[:58]) for pixels, points in faces(len(people), (320, 240))]
    for person, (pixels, points) in zip(people, made, strict=True):
        name = f"{person:02}-1m"
        save(Image.fromarray(pixels), folder / f"{name}.jpg")
        rows = [
            f"0 \t4 \t{x / 320:.8f} \t{y / 240:.8f} \t{i} \t0 \t0"
            for i, (x, y) in enumerate(points)
        ]
        text = [
            "# AAM Shape File",
            "",
            "58",
            "# model points",
            *rows,
            "# host image",
            f"{name}.jpg",
        ]
        (folder / f"{name}.asf").write_text("\n".join(text))
    return np.array([points for _, points in made])


def write_xml(path, count=3):
    made, lines = list(faces(count)), ["<?xml version='1.0'?>", "<dataset><images>"]
    for index, (pixels, points) in enumerate(made):
        save(Image.fromarray(pixels), path.parent / f"photos/face{index}.jpg")
        lines += [
            f"<image file='photos/face{index}.jpg'>",
            "<box top='-5' left='40' width='160' height='200'>",
        ]
        lines += [f"<part name='{k:02}' x='{x}' y='{y}'/>" for k, (x, y) in enumerate(points)]
        lines.append("</box></image>")
    path.write_text("\n".join([*lines, "</images></dataset>"]))
    return np.array([points for _, points in made])


OWN_POINTS = {
    "Left ear": 16,
    "Right ear": 0,
    "Chin": 8,
    "Nose": 33,
    "Left lip": 54,
    "Right lip": 48,
}


def write_coco(path, count=3, **how):
    """A layout of the user's own. The first face lacks its chin."""
    made = [(pixels, points[list(OWN_POINTS.values())]) for pixels, points in faces(count, **how)]
    made[0][1][2] = np.nan
    category = {"id": 1, "keypoints": list(OWN_POINTS), "skeleton": [[1, 3], [3, 2]]}
    document = {"images": [], "annotations": [], "categories": [category]}
    for index, (pixels, points) in enumerate(made):
        save(Image.fromarray(pixels), path.parent / f"images/face{index}.jpg")
        image = {"id": index, "file_name": f"face{index}.jpg", "width": 240, "height": 240}
        triples = [v for x, y in points.tolist() for v in ((0, 0, 0) if np.isnan(x) else (x, y, 2))]
        document["images"].append(image)
        document["annotations"].append({"image_id": index, "category_id": 1, "keypoints": triples})
    path.write_text(json.dumps(document, indent=1))
    return np.array([points for _, points in made])


def write_kaggle(folder, count=4, tests=2):
    """training.csv, where every other row has four points; test.csv; IdLookupTable.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    made = list(faces(count + tests, (96, 96), zoom=1.4))
    images = [" ".join(map(str, pixels[..., 1].ravel())) for pixels, _ in made]
    points = (IBUG_68.weights_for(KAGGLE_15.names) @ np.array([each for _, each in made])).round(2)
    points[1:count:2, [2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13]] = np.nan
    cells = [",".join("" if np.isnan(v) else str(v) for v in each.ravel()) for each in points]
    wanted = [
        (n, column) for n in range(1, tests + 1) for column in KAGGLE_COLUMNS[: 30 if n > 1 else 4]
    ]
    for name, lines in {
        "training.csv": [",".join([*KAGGLE_COLUMNS, "Image"])]
        + [f"{cells[i]},{images[i]}" for i in range(count)],
        "test.csv": ["ImageId,Image"] + [f"{n},{each}" for n, each in enumerate(images[count:], 1)],
        "IdLookupTable.csv": ["RowId,ImageId,FeatureName,Location"]
        + [f"{row},{n},{column}" for row, (n, column) in enumerate(wanted, 1)],
    }.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return points
