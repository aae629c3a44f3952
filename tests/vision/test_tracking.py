import itertools
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mien
from benchmarks.live import EYE_CORNERS, jitter, lag, noisy, panned
from mien.media.frame import Frame
from mien.media.sources import newest
from tests.clips import scene, write_clip
from tests.support import head


def ids(frames, **options):
    return [[face.track for face in each.faces] for each in mien.track(frames, **options)]


@pytest.mark.parametrize("fps", [12, 30])
def test_faces_keep_their_ids_arrive_soon_and_leave_at_once(pack, fps):
    alone, both = scene(("obama-1", 10)), scene(("obama-1", 10), ("collins", 270))
    for wait in (1, 4, 7):
        seen = ids([alone] * wait + [both] * fps + [scene(("collins", 270))], models=pack, fps=fps)
        assert seen[:wait] == [[1]] * wait and seen[-1] == [2]
        assert all(each == [1, 2] for each in seen[wait + fps // 3 : -1])


def test_a_face_that_walks_out_is_let_go_and_one_hidden_for_a_moment_returns():
    seen = ids(scene(("obama-1", x)) for x in range(140, 500, 10))
    assert seen[:18] == [[1]] * 18 and seen[-6:] == [[]] * 6 and {*itertools.chain(*seen)} == {1}
    there = scene(("obama-1", 140), size=(1280, 720))
    hidden = there.copy()
    hidden[90:250, 170:310] = 128
    assert ids([there] * 3 + [hidden] * 3 + [there] * 6)[3::8] == [[], [1]]


def test_a_cut_to_someone_in_the_same_place_starts_a_new_track(shared):
    from benchmarks.live import clip

    one, other = (clip(shared / "data", name, 10) for name in ("d18", "d19"))
    assert ids(one + other) == [[1]] * 10 + [[2]] * 10


def test_points_are_steady_and_keep_up():
    still = np.array(head("obama-1", side=400))
    moving, shifts = panned(still)
    at_rest, in_motion = (
        [f.faces[0].keypoints for f in mien.track(e)] for e in (noisy(still, 40), moving)
    )
    assert jitter(at_rest, EYE_CORNERS) < 0.15 and lag(in_motion, EYE_CORNERS, shifts) < 2


def test_a_rolling_head_is_followed():
    picture = Image.fromarray(scene(("obama-1", 140)))
    frames = list(mien.track(picture.rotate(-angle, Image.BILINEAR) for angle in range(0, 91, 3)))
    (first,), (last,) = frames[0].faces, frames[-1].faces
    assert last.track == 1 and last.pose.roll - first.pose.roll == pytest.approx(90, abs=4)


def test_a_track_is_named_after_several_frames_and_a_stranger_never(library):
    library.enroll("Barack", head("obama-1", 0.9))
    frames = [scene(("obama-1", 10), ("collins", 270))] * 20 + [scene(("biden", 10))] * 20
    names = [[face.name for face in each.faces] for each in mien.track(frames, library=library)]
    assert not any(names[0] + names[1]) and set(names[19]) == {"Barack", None}
    assert names[20:] == [[None]] * 20


def test_a_slow_reader_gets_the_newest_frame():
    def camera():
        for number in range(40):
            time.sleep(0.002)
            yield Frame(None, number)

    frames = newest(camera())
    next(frames)
    time.sleep(1)
    assert [frame.time for frame in frames] == [39]


def test_the_command_prints_a_line_a_frame(run, library):
    library.enroll("Barack", head("obama-1", 0.9))
    clip = write_clip(Path("a:b %d.mp4"), [scene(("obama-1", 140))] * 15, fps=25)
    lines = run("track", clip, "--json").records
    assert [(line["frame"], line["time"]) for line in lines] == [(n, n / 25) for n in range(15)]
    (first,), (last,) = lines[0]["faces"], lines[-1]["faces"]
    assert len(first["keypoints"]) == 68 and set(first["pose"]) == {"yaw", "pitch", "roll"}
    assert (first["track"], first["name"], last["name"]) == (1, None, "Barack")
    assert "track 1 appears" in run("track", "camera", "--camera", clip.rename("camera.mp4")).stdout


def test_what_cannot_be_tracked_is_named(run):
    Path("cut.mp4").write_bytes(write_clip(Path("a.mp4"), [scene()] * 3).read_bytes()[:300])
    assert "cut.mp4: " in run("track", "cut.mp4", status=1).stderr
    assert "no such file" in run("track", "none.mp4", status=1).stderr
    assert "no other program" in run("watch", "camera", "--camera", "none", status=1).stderr


@pytest.mark.parametrize(("light", "blended"), [(0.3, 0), (1, 5)])
def test_a_name_does_not_pass_to_the_next_person_in_the_dark_or_a_dissolve(library, light, blended):
    library.enroll("Barack", head("obama-1", 0.9))
    one, other = scene(("obama-1", 140)), scene(("biden", 140))
    shares = [0] * 15 + [(n + 1) / (blended + 1) for n in range(blended)] + [1] * 10
    frames = [(light * (one * (1.0 - s) + other * float(s))).astype(np.uint8) for s in shares]
    names = [[face.name for face in each.faces] for each in mien.track(frames, library=library)]
    assert names[14] == ["Barack"] and "Barack" not in itertools.chain(*names[-10:])
