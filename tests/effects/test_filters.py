import sys
import types
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mien
from mien.effects.filter_files import ARTWORK, shipped
from mien.effects.filters import Filters, filter_names
from mien.effects.layers import Layer
from mien.errors import FilterError, VideoError
from mien.geometry import framing, shifting
from mien.layouts import IBUG_68
from mien.media import virtual_camera
from mien.media.decoding import PhotoFile
from mien.media.frame import Frame
from mien.media.video import Video
from mien.models.weights import choose_pack
from mien.vision.pipeline import search_for
from tests.clips import scene, write_clip
from tests.support import ROOT, head, save

GOOD = """[[layer]]
picture = "a.png"
[layer.pins]
right_eye_center = [5, 10]
left_eye_center = [15, 10]
"""


@pytest.fixture(scope="module")
def face():
    return mien.detect(scene(("obama-1", 140)), keypoints=68)[0]


def drawn(names, faces, size=(480, 320)):
    return Filters(names, search_for(choose_pack(None)))(
        np.zeros((*size[::-1], 3), np.uint8), faces
    )


def middle_of(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


@pytest.mark.parametrize("name", filter_names())
def test_each_filter_changes_the_face_and_nothing_far_from_it(name):
    before = scene(("obama-1", 40), size=(640, 320))
    changed = (mien.filter_photo(before, name) != before).any(axis=2)
    assert changed[:, :300].sum() > 400 and not changed[:, 300:].any()
    assert f"`{name}`" in (ROOT / "docs/filters.md").read_text(encoding="utf-8")


def test_each_picture_has_its_source():
    assert len(shipped()) == 8
    assert {p.with_suffix(".svg") for p in ARTWORK.glob("*/*.png")} == set(ARTWORK.glob("*/*.svg"))


@pytest.mark.parametrize("bends", [False, True])
@pytest.mark.parametrize(("scale", "roll"), [(1, 0), (0.4, 0.7), (2, -2.5)])
def test_a_pinned_pixel_lands_on_its_point(face, bends, scale, roll):
    names = ["right_eye_outer_corner", "left_eye_outer_corner", *["chin"] * bends]
    picture = np.zeros((400, 400, 4), np.uint8)
    picture[92:109, 292:309] = 255
    layer = Layer(
        picture, names, np.array([(100, 100), (300, 100), (200, 350)])[: len(names)], bends=bends
    )
    moved = face.moved(framing(face.centre, scale, roll, (500, 500)))
    layer.draw(frame := np.zeros((500, 500, 3), np.uint8), moved.keypoints)
    assert middle_of(frame[..., 0] > 20) == pytest.approx(moved.keypoints[45], abs=1)


def test_clear_pixels_leave_no_fringe_and_half_clear_ones_blend(face):
    picture = np.zeros((300, 300, 4), np.uint8)
    picture[..., 1] = 255  # green, but clear
    picture[100:200, 50:250] = (255, 0, 0, 128)
    layer = Layer(picture, IBUG_68.names[36:46:9], np.array([(50, 150), (250, 150)]), bends=False)
    layer.draw(frame := np.full((320, 480, 3), (0, 0, 200), np.uint8), face.keypoints)
    x, y = face.keypoints[27].astype(int)
    assert not frame[..., 1].any() and frame[y, x] == pytest.approx([128, 0, 100], abs=1)


def test_the_beard_opens_with_the_mouth(face):
    points = face.keypoints.copy()
    points[[*range(5, 12), *range(55, 60), 65, 66, 67], 1] += 20
    shut, gaping = (
        drawn(["beard"], [replace(face, keypoints=p)]) for p in (face.keypoints, points)
    )
    x, y = (face.keypoints[57] + (0, 12)).astype(int)
    assert shut[y, x].min() > 150 and gaping[y, x].max() == 0


def test_faces_at_and_past_the_edge_are_cut_cleanly(face):
    whole = drawn(["santa"], [face]).astype(int)
    part = drawn(["santa"], [face.moved(shifting(-240, -100))]).astype(int)
    assert abs(part[:220, :240] - whole[100:, 240:]).mean() < 0.5
    assert not drawn(["santa", "keypoints"], [face.moved(shifting(5000, -900))]).any()


def test_the_nearer_face_is_on_top(face):
    far = face.moved(shifting(0, 30) @ framing(face.centre, 0.6, 0, (480, 320)))
    near = drawn(["beard"], [face])
    solid = near.min(axis=2) > 250
    for order in ([face, far], [far, face]):
        assert abs(drawn(["beard"], order).astype(int) - near)[solid].max() < 5


def test_blur_leaves_nobody_to_recognise(library):
    library.enroll("Barack", head("obama-1"))
    picture = scene(("obama-1", 10), ("collins", 270))
    assert "Barack" in [face.name for face in library.identify(picture)]
    assert not any(face.name for face in library.identify(mien.filter_photo(picture, "blur")))
    for turns in (1, 2):
        turned = np.rot90(picture, turns)
        assert not any(face.name for face in library.identify(mien.filter_photo(turned, "blur")))


def test_blur_covers_a_face_just_before_and_after_it_can_be_found(face):
    there = scene(("obama-1", 140))
    lost = there.copy()
    lost[60:260, 140:340] = 255 * (np.indices((200, 200)).sum(axis=0) // 6 % 2)[..., None]
    mien.filter_video([lost] * 25 + [there] * 2 + [lost] * 25, "blur", "out.mp4")
    x, y = face.centre.astype(int)
    covered = [
        each.pixels[y - 20 : y + 20, x - 20 : x + 20, 0].std() < 30 for each in Video("out.mp4")
    ]
    assert all(covered[12:40]) and not any(covered[:8] + covered[44:])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("left_eye_center", "left_eye_centre", "did you mean left_eye_center"),
        ("[15, 10]", "[15]", "left_eye_center must be a place"),
        ("[15, 10]", "[nan, 1]", "must be a place"),
        ("[15, 10]", "[5, 10]", "same place"),
        ("[15, 10]", "[0, 10]", "upside down"),
        ("[15, 10]", "(15, 10)", "line 5"),
        ("left_eye_center = [15, 10]", "", "two pins"),
        ('"a.png"', '"b.png"', "b.png: no such file"),
        ('"a.png"', '"filter.toml"', "damaged"),
        ('"a.png"', '"../a.png"', "in the filter's folder"),
        ('"a.png"', '"a.png"\nbend = "yes"', "true or false"),
        ("picture", "pictrue", "did you mean picture"),
        ("[[layer]]", "[layer]", "two brackets"),
        ("[[layer]]", "format = 2\n[[layer]]", "upgrade mien"),
        ("[[layer]]", 'include = ["mine"]\n[[layer]]', "no filter to include"),
    ],
)
def test_a_mistake_in_a_filter_is_named(old, new, cause):
    save(Image.new("RGBA", (20, 20), "red"), Path("mine/a.png"))
    Path("mine/filter.toml").write_text(GOOD.replace(old, new), "utf-8-sig", newline="\r\n")
    with pytest.raises(FilterError, match=f"filter.toml: .*{cause}"):
        mien.filter_photo(scene(), "mine")


def test_a_new_filter_works_at_once_on_photos_and_videos(run, face):
    save(Image.new("RGBA", (90, 30), "red"), Path("visor.png"))
    run("filter", "--new", "visor.png")
    assert "exists" in run("filter", "--new", "visor.png", status=1).stderr
    save(Image.fromarray(picture := scene(("obama-1", 140))), Path("me.png"))
    write_clip(Path("me.mp4"), [picture] * 3)
    run("filter", "me.png", "--with", "hat", "visor")
    run("filter", "--with", "hat,visor", "me.mp4", "-o", "out.gif")
    x, y = face.keypoints[27].astype(int)
    for name in ("me-filtered.png", "out.gif"):
        assert Image.open(name).convert("RGB").getpixel((x, y)) == pytest.approx(
            (255, 0, 0), abs=20
        )
    assert "no filter 'hatt'" in run("filter", "me.png", "--with", "hatt", status=1).stderr
    assert (
        "the input" in run("filter", "out.gif", "--with", "hat", "-o", "out.gif", status=1).stderr
    )


def test_frames_reach_the_virtual_camera(monkeypatch):
    """A stand-in for pyvirtualcam, whose driver is a kernel module."""
    sent = []

    class Camera:
        device, send, __enter__, __exit__ = "Fake", sent.append, lambda _: _, lambda *_: None

        def __init__(self, width, height, fps):
            if sent:
                raise RuntimeError("in use")
            assert (width, height) == (480, 320)

    monkeypatch.setitem(sys.modules, "pyvirtualcam", types.SimpleNamespace(Camera=Camera))
    virtual_camera.send([Frame(scene(), 0)] * 3, print)
    assert len(sent) == 3
    with pytest.raises(VideoError, match="v4l2loopback"):
        virtual_camera.send([Frame(scene(), 0)], print)


def test_a_morph_goes_from_one_person_to_the_other(library, run):
    for name in ("obama-1", "collins"):
        library.enroll(name, save(head(name, side=400), Path(f"{name}.png")))
    run("morph", "obama-1.png", "collins.png", "-o", "out.mp4", "--seconds", 0.44)
    first, *_, last = frames = [each.pixels for each in Video("out.mp4")]
    assert [library.identify(each)[0].name for each in (first, last)] == ["obama-1", "collins"]
    a, between, b = (mien.detect(each, keypoints=68)[0].keypoints for each in frames[::5])
    assert np.linalg.norm(between - (a + b) / 2, axis=1).mean() < 4
    save(Image.new("RGB", (99, 99)), Path("none.png"))
    assert (
        "none.png: no face"
        in run("morph", "none.png", "collins.png", "-o", "a.gif", status=1).stderr
    )


@pytest.mark.parametrize("name", ["me.webp", "me.png"])
def test_an_animated_picture_is_filtered_as_a_video(name, run):
    first, *others = (head("hopper", light) for light in (1, 0.9, 0.8))
    first.save(name, save_all=True, append_images=others, duration=100)
    run("filter", name, "--with", "hat", "--models", "offline")
    assert [frame.time for frame in Video(Path("me-filtered.mp4"))] == pytest.approx([0, 0.1, 0.2])


def test_names_on_a_photo_take_one_decode_and_follow_the_users_word(library, monkeypatch):
    path = save(head("hopper", side=1400), Path("me.jpg"))
    library.enroll("Grace", head("hopper"))
    library.assign(library.sort(path).photos[0].faces[0].id, to="Her twin")
    decodes, names, decode = [], [], PhotoFile.decode
    monkeypatch.setattr(PhotoFile, "decode", lambda *given: decodes.append(1) or decode(*given))
    monkeypatch.setattr("mien.effects.filters.draw_name", lambda _, face: names.append(face.name))
    mien.filter_photo(path, "names", library=library)
    assert (len(decodes), names) == (1, ["Her twin"])
