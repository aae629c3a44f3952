import json
import re
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from mien import MienError, read_dataset
from mien.datasets.shapes import mirror_of, with_mirror
from mien.datasets.summary import summarise
from mien.layouts import IBUG_68, IMM_58, KAGGLE_15, Layout
from tests import labels


@pytest.fixture
def written(tmp_path):
    """For a format: the path to read, one of its label files, and the points that it holds."""

    def write(kind):
        folder = tmp_path / "faces"
        if kind == "csv":
            return (folder / "training.csv",) * 2 + (labels.write_kaggle(folder)[:4],)
        if kind in ("xml", "json"):
            writer = labels.write_xml if kind == "xml" else labels.write_coco
            return (folder / f"labels.{kind}",) * 2 + (writer(folder / f"labels.{kind}"),)
        points = labels.write_pts(folder) if kind == "pts" else labels.write_asf(folder)
        return folder, min(folder.glob(f"*.{kind}")), points

    return write


def edit(path, change):
    before = path.read_text()
    after = change(before)
    assert after != before
    path.write_bytes(after if isinstance(after, bytes) else after.encode())


@pytest.mark.parametrize(
    ("kind", "name", "layout"),
    [
        ("csv", "Kaggle CSV", KAGGLE_15),
        ("pts", "iBUG .pts", IBUG_68),
        ("asf", "IMM .asf", IMM_58),
        ("xml", "dlib XML", IBUG_68),
        ("json", "COCO keypoints", None),
    ],
)
def test_each_format_is_recognised_in_its_folder(written, kind, name, layout):
    _, file, points = written(kind)
    dataset = read_dataset(file.parent)
    assert dataset.format == name
    assert layout is None or dataset.layout == layout
    assert_allclose(dataset.points, points, atol=0.01)


EVERYWHERE = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
}
AS_SAVED = [
    (kind, *each) for kind in ("csv", "pts", "asf", "xml", "json") for each in EVERYWHERE.items()
]
AS_SAVED += [
    ("csv", "semicolons", lambda text: text.replace(",", ";")),
    ("csv", "decimal commas", lambda text: text.replace(",", ";").replace(".", ",")),
    ("csv", "tabs", lambda text: text.replace(",", "\t")),
    ("csv", "capitals", str.upper),
    ("csv", "title", lambda text: "sep=,\nMy faces, 2024\n" + text),
    ("csv", "empty cells", lambda text: text.replace("\n", ",,\n") + ",,,\n"),
    ("csv", "NA", lambda text: re.sub(r"(?<=,)(?=,)", "NA", text)),
    ("csv", "quotes", lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text)),
    ("csv", "row numbers", lambda text: re.sub(r"(?m)^(?=\d)", "7,", "," + text)),
    ("pts", "no header", lambda text: text.partition("{")[2].replace("}", "")),
    ("pts", "capitals", str.upper),
    ("pts", "commas", lambda text: re.sub(r"(?<=\d) ", ",", text)),
    ("pts", "semicolons", lambda text: re.sub(r"(?<=\d) ", ";", text).replace(".", ",")),
    ("asf", "decimal commas", lambda text: text.replace("0.", "0,")),
    ("asf", "latin-1", lambda text: ("# Nordstrøm\n" + text).encode("latin-1")),
    ("asf", "another host", lambda text: text.replace(".jpg", ".BMP")),
    ("xml", "windows paths", lambda text: text.replace("photos/face", "C:\\Data\\Photos\\FACE")),
    ("xml", "unpadded names", lambda text: text.replace("name='0", "name='")),
    ("json", "utf-16", lambda text: text.encode("utf-16")),
]


@pytest.mark.parametrize(
    ("kind", "what", "change"), AS_SAVED, ids=[f"{k} {w}" for k, w, _ in AS_SAVED]
)
def test_a_file_as_people_save_it_reads_the_same(written, kind, what, change):
    path, file, points = written(kind)
    edit(file, change)
    assert_allclose(read_dataset(path).points, points, atol=0.01)


def on_row(row, pattern, replacement):
    def change(text):
        lines = text.split("\n")
        lines[row - 1] = re.sub(pattern, replacement, lines[row - 1], count=1)
        return "\n".join(lines)

    return change


def in_json(change):
    def changed(text):
        change(document := json.loads(text))
        return json.dumps(document)

    return changed


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("csv", on_row(2, r"^[\d.]+", "6o.1"), r"row 2, left_eye_center_x: '6o.1' is not a number"),
        ("csv", on_row(2, r"^[\d.]+", ""), r"row 2: left_eye_center has only one of x and y"),
        ("csv", on_row(2, r"^[\d.]+", "66033"), r"row 2: .* far outside .* decimal mark"),
        ("csv", on_row(3, r" \d+$", ""), r"row 3: Image has 9,215 values, not 9,216"),
        ("csv", on_row(3, r"\d+$", "256"), r"row 3: .* between 0 and 255"),
        ("csv", on_row(3, r"\d+$", "x"), r"row 3: Image should be whole numbers"),
        ("csv", on_row(4, r",", ",,"), r"row 4: it has 32 cells, but the header has 31"),
        ("csv", on_row(1, "nose_tip_y", "nose"), r"row 1: the column nose_tip_y is missing"),
        (
            "csv",
            on_row(1, "Image", "nose_tip_x,Image"),
            r"row 1: the column nose_tip_x stands twice",
        ),
        ("csv", lambda text: text.encode("utf-16"), r"UTF-16.*save it as UTF-8"),
        ("csv", lambda text: text.partition("\n")[0], r"a header but no rows"),
        ("pts", on_row(5, r".*", "12 inf"), r"face00.pts, row 5: 'inf' is not a number"),
        ("pts", on_row(5, r".*", "1 2 3"), r"row 5: '1 2 3' should be two numbers"),
        ("pts", on_row(5, r".*", ""), r"face00.pts: its header says 68 points, but it has 67"),
        ("pts", lambda text: "1 2\n3 4\n", r"face00.pts: it has 2 points where the rest has 68"),
        ("pts", lambda text: "", r"face00.pts: it ends early"),
        ("asf", on_row(6, r".*", ""), r"01-1m.asf, row 3: it says 58 points, but 57 follow"),
        ("asf", on_row(6, r"0\.\d+", "left"), r"row 6: 'left' is not a number"),
        ("xml", on_row(6, r" y='[^']*'", ""), r"labels.xml, row 6: this <part> has no y"),
        ("xml", on_row(6, r"'01'", "'00'"), r"row 6: this box already has a part 0"),
        ("xml", on_row(6, r"/>", ""), r"row 7: broken XML"),
        ("xml", on_row(3, r"face0", "gone"), r"row 3: the photo photos/gone.jpg is missing"),
        ("xml", on_row(4, r"160", "-3"), r"row 4: its box has no area"),
        ("json", lambda text: text[:-9], r"labels.json, row \d+: broken JSON"),
        ("json", lambda text: "[" * 100_000, r"nests too deeply"),
        ("json", in_json(lambda d: d["annotations"][1]["keypoints"].pop()), r"annotation 2: .* 18"),
        (
            "json",
            in_json(lambda d: d["annotations"][1].update(image_id=9)),
            r"annotation 2: .* id 9",
        ),
        (
            "json",
            in_json(lambda d: d["images"][0].update(width=480)),
            r"480x240, but .* is 240x240",
        ),
        ("json", in_json(lambda d: d.pop("images")), r'need "images"'),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(written, kind, change, message):
    path, file, _ = written(kind)
    edit(file, change)
    with pytest.raises(MienError, match=message) as refusal:
        read_dataset(path)
    assert file.name in str(refusal.value)


def test_photos_are_found_in_any_letter_case_and_missed_by_name(written):
    folder, file, points = written("pts")
    file.with_suffix(".jpg").rename(folder / "FACE00.JPEG")
    file.rename(file.with_suffix(".PTS"))
    assert_allclose(read_dataset(folder).points, points, atol=0.01)
    (folder / "FACE00.JPEG").unlink()
    with pytest.raises(MienError, match=r"face00.PTS: its photo .* is missing"):
        read_dataset(folder)


def test_a_coco_file_gives_its_own_names_mirror_and_lines(written, tmp_path):
    _, file, _ = written("json")
    (file.parent / "annotations").mkdir()
    layout = read_dataset(file.rename(file.parent / "annotations/faces.json")).layout
    assert layout.names == tuple(labels.OWN_POINTS)
    assert layout.mirror == (1, 0, 2, 3, 5, 4)
    assert layout.edges == [(0, 2), (2, 1)]


def test_what_is_named_test_or_val_is_set_aside_only_inside_a_folder(tmp_path):
    labels.write_pts(tmp_path / "set/train", 3)
    labels.write_pts(tmp_path / "set/val", 2, seed=1)
    labels.write_pts(tmp_path / "set/festival", 1, seed=2)
    whole = read_dataset(tmp_path / "set")
    assert (len(whole.training_part()), len(whole.test_part())) == (4, 2)
    assert len(read_dataset(tmp_path / "set/val").training_part()) == 2
    assert len(read_dataset(tmp_path / "set/train", tmp_path / "set/val").test_part()) == 2


def test_a_face_in_both_a_full_list_and_a_test_list_is_never_trained_on(written):
    _, file, points = written("xml")
    file.rename(file.with_name("labels_test.xml"))
    for index, each in enumerate(points):
        (file.parent / f"photos/face{index}.pts").write_text(labels.pts_text(each + 0.4))
    dataset = read_dataset(file.parent)
    assert (len(dataset.training_part()), len(dataset.test_part())) == (0, 3)


def test_a_missing_photo_is_not_replaced_by_its_namesake(tmp_path):
    for part in ("train", "val"):
        labels.write_pts(tmp_path / "set" / part, 2)
    (tmp_path / "set/train/face00.jpg").unlink()
    with pytest.raises(MienError, match="is missing"):
        read_dataset(tmp_path / "set")
    labels.write_xml(tmp_path / "dlib/labels.xml")
    (tmp_path / "dlib/other").mkdir()
    (tmp_path / "dlib/photos/face0.jpg").rename(tmp_path / "dlib/other/face0.jpg")
    with pytest.raises(MienError, match="is missing"):
        read_dataset(tmp_path / "dlib")


def test_labels_may_have_a_folder_of_their_own_among_stray_files(written):
    folder, _, points = written("pts")
    (folder / "labels").mkdir()
    for file in folder.glob("*.pts"):
        shutil.move(file, folder / "labels")
    (folder / "boxes.xml").write_text("<dataset><images><image file='a.jpg'/></images></dataset>")
    (folder / "ages.csv").write_text("image,age\nface00.jpg,41\n")
    (folder / "notes.csv").write_text("who,when", encoding="utf-16")
    assert_allclose(read_dataset(folder).points, points, atol=0.01)


def test_dlibs_points_on_a_photo_that_a_tag_turns_are_ambiguous(written):
    _, file, _ = written("xml")
    photo, tags = file.parent / "photos/face0.jpg", Image.Exif()
    tags[0x0112] = 6
    Image.open(photo).copy().save(photo, exif=tags)
    with pytest.raises(MienError, match=r"row 3: an EXIF tag turns face0\.jpg"):
        read_dataset(file)


def test_numbered_coco_points_are_put_in_their_order(written):
    _, file, points = written("json")
    edit(file, in_json(lambda d: d["categories"][0].update(keypoints=[1, 10, 11, 2, 3, 4])))
    assert_allclose(read_dataset(file).points, points[:, [0, 3, 4, 5, 1, 2]])


def test_names_that_do_not_fit_the_shapes_give_no_mirror():
    shapes = np.array([points for _, points in labels.faces(40)])
    eyes = Layout.named(
        ["left_eye_0", "left_eye_1", "right_eye_0", "right_eye_1", "jaw_0", "jaw_1"]
    )
    assert with_mirror(eyes, shapes[:, [42, 45, 36, 39, 0, 16]]).mirror in (
        None,
        (3, 2, 1, 0, 5, 4),
    )
    one_eye = Layout.named(f"right_eye_{n}" for n in range(6))
    assert with_mirror(one_eye, shapes[:, 36:42]).mirror is None


@pytest.mark.parametrize("name", ["nowhere", "empty", "photo.jpg"])
def test_a_path_without_labels_says_so(tmp_path, name):
    (tmp_path / "empty").mkdir()
    Image.new("RGB", (8, 8)).save(tmp_path / "photo.jpg")
    with pytest.raises(MienError, match=r"no such file|mien reads Kaggle's"):
        read_dataset(tmp_path / name)


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("300w", {"faces": 2236, "test": 224, "points": 68}),
        ("imm", {"faces": 240, "test": 48, "groups": 40, "points": 58}),
        ("dlib-xml", {"faces": 43, "pictures": 9, "test": 25}),
        ("kaggle", {"faces": 705, "pictures": 0, "complete": 214, "partial": 491}),
    ],
)
def test_the_public_sets_are_counted(shared, folder, expected):
    summary = summarise(read_dataset(shared / "data" / folder))
    assert {name: getattr(summary, name) for name in expected} == expected


@pytest.mark.parametrize("folder", ["300w/train", "imm", "kaggle"])
def test_a_layouts_mirror_is_the_one_that_its_real_labels_show(shared, folder):
    dataset = read_dataset(shared / "data" / folder)
    found = mirror_of(dataset.points)
    assert found == dataset.layout.mirror
    left = np.array(["left" in name for name in dataset.layout.names])
    across = np.nanmean(dataset.points[..., 0], axis=0)
    assert (across[left] > across[np.array(found)[left]]).all()  # The subject's left is our right.


def test_points_on_one_side_only_have_no_mirror():
    shapes = np.array([points for _, points in labels.faces(10)])
    assert mirror_of(shapes[:, [0, 3, 8, 17, 36, 48]]) is None
