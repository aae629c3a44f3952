"""Video in and out, with FFmpeg's own programs as the independent reader and writer."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mien
from mien.errors import MienError, VideoError
from mien.media.encoding import save_video
from mien.media.frame import Frame
from mien.media.sources import Source
from mien.media.video import Video
from tests.clips import ffmpeg, probe, scene, write_clip

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
PICTURES, TONE = ("-f", "lavfi", "-i", "testsrc2=160x120:30:d=1"), ("-f", "lavfi", "-i", "sine=d=1")


def copied(source, name):
    video = Video(source)
    save_video(video, Path(name), video)
    return name


def times(path):
    return [float(each["pts_time"]) for each in probe(path, "frame=pts_time", "v")]


def first_frame(path):
    ffmpeg("-y", "-i", path, "-frames:v", 1, "first.png")
    return np.array(Image.open("first.png").convert("RGB"), float)


@pytest.mark.parametrize(
    ("source", "sound", "out", "codecs"),
    [
        ("in.mp4", "aac", "out.mp4", ("h264", "aac")),
        ("in.mov", "pcm_s16le", "out.mp4", ("h264", "aac")),
        ("in.mp4", "aac", "out.webm", ("vp9", "opus")),
        ("in.ts", "ac3", "out.mkv", ("h264", "aac")),
    ],
)
def test_sound_and_uneven_timing_are_kept(source, sound, out, codecs):
    uneven = ("-vf", "select='not(between(n,5,12)+eq(n,20))'", "-fps_mode", "vfr")
    ffmpeg(*PICTURES, *TONE, *uneven, "-c:v", "libx264", "-c:a", sound, source)
    copied(source, out)
    before, after = np.array(times(source)), np.array(times(out))
    assert len(before) == 21 and after - after[0] == pytest.approx(before - before[0], abs=0.0011)
    assert tuple(probe(out, "stream=codec_name", kind)[0]["codec_name"] for kind in "va") == codecs
    assert probe(out, "stream=pix_fmt", "v")[0]["pix_fmt"] == "yuv420p"
    ffmpeg("-i", out, "-ar", 8000, "-ac", 1, "-f", "s16le", "sound.raw")
    heard = np.fromfile("sound.raw", np.int16)
    assert len(heard) == pytest.approx(8000, abs=500) and heard.std() > 1500


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_phones_rotation_and_colours_are_kept(angle):
    colours = ("-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709")
    ffmpeg(*PICTURES, *colours, "-pix_fmt", "yuv420p", "plain.mp4")
    ffmpeg("-i", "plain.mp4", "-c", "copy", "-metadata:s:v", f"rotate={angle}", "phone.mp4")
    shown = first_frame("phone.mp4")
    assert shown.shape[0] == (120 if angle == 180 else 160)
    assert np.median(abs(next(iter(Video("phone.mp4"))).pixels - shown)) <= 2
    assert np.median(abs(first_frame(copied("phone.mp4", "out.mp4")) - shown)) <= 3


def test_odd_sizes_and_gifs():
    frames = [Frame(scene(("collins", 10 * n), size=(301, 271)), n / 10) for n in range(4)]
    save_video(frames, Path("a.gif"))
    with Image.open("a.gif") as gif:
        assert (gif.n_frames, gif.size, gif.info["duration"]) == (4, (301, 271), 100)
        gif.seek(3)
        assert abs(np.array(gif.convert("RGB"), float) - frames[3].pixels).mean() < 4
    assert times(copied("a.gif", "a.mp4")) == [0, 0.1, 0.2, 0.3]
    assert first_frame("a.mp4").shape == (272, 302, 3)


@pytest.mark.parametrize("name", ["out.mp4", "out.webm", "out.gif"])
def test_a_failure_leaves_the_earlier_result_and_nothing_else(name):
    def failing():
        yield from (Frame(scene(), n / 30) for n in range(5))
        raise VideoError("cut off")

    before = write_clip(Path(name), [scene()] * 2).read_bytes()
    with pytest.raises(VideoError, match="cut off"):
        save_video(failing(), Path(name))
    assert [each.name for each in Path().iterdir()] == [name] and Path(name).read_bytes() == before


def test_neither_the_input_nor_another_video_is_replaced():
    own = write_clip(Path("own.mp4"), [scene()] * 2)
    Path("link.mp4").symlink_to(own)
    ffmpeg(*PICTURES, "theirs.mp4")
    for out, cause in {
        "link.mp4": "the input",
        "theirs.mp4": "did not make",
        "a.avi": ".mp4",
    }.items():
        with pytest.raises(MienError, match=cause):
            mien.filter_video(own, "hat", out)


def test_a_path_through_a_missing_folder_replaces_nothing():
    ffmpeg(*PICTURES, "in.mp4")
    with pytest.raises(MienError, match="missing folder"):
        mien.filter_video("in.mp4", "hat", "new/../in.mp4")
    ffmpeg("-i", write_clip(Path("own.mp4"), [scene()] * 2), "-vf", "hflip", "edit.mp4")
    with pytest.raises(MienError, match="did not make"):
        mien.filter_video("in.mp4", "hat", "edit.mp4")


def test_joined_recordings_of_another_shape_and_sound_play_through():
    ffmpeg(*PICTURES, *TONE, "-ac", 2, "-c:a", "ac3", "-c:v", "libx264", "a.ts")
    ffmpeg(*PICTURES, *TONE, "-vf", "transpose", "-ac", 6, "-c:a", "ac3", "-c:v", "libx264", "b.ts")
    Path("in.ts").write_bytes(Path("a.ts").read_bytes() * 2 + Path("b.ts").read_bytes())
    *_, last = frames = list(Video(copied("in.ts", "out.mp4")))
    assert len(frames) == 90 and last.time == pytest.approx(3, abs=0.1)
    assert last.pixels[:, :30].max() < 20 < last.pixels[:, 40:120].mean()  # bars, not a stretch
    assert float(probe("out.mp4", "stream=duration", "a")[0]["duration"]) == pytest.approx(
        3, abs=0.15
    )


def test_a_cut_off_file_gives_what_it_has_and_says_so(run):
    ffmpeg(*PICTURES, "-movflags", "faststart", "whole.mp4")
    content = Path("whole.mp4").read_bytes()
    Path("cut.mp4").write_bytes(content[: len(content) * 2 // 3])
    done = run("track", "cut.mp4", "--json")
    assert 5 < len(done.records) < 30 and "cut-off" in done.stderr


def test_a_mirrored_video_is_shown_mirrored():
    content = bytearray(write_clip(Path("a.mp4"), [scene(("collins", 10))] * 2).read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 4] = (-(2**16)).to_bytes(4, signed=True)
    Path("mirror.mp4").write_bytes(content)
    plain, mirrored = (next(iter(Video(name))).pixels for name in ("a.mp4", "mirror.mp4"))
    assert np.array_equal(mirrored, plain[:, ::-1])


def test_a_live_recording_outlasts_its_camera():
    def camera():
        yield from (Frame(scene(), n / 30) for n in range(5))
        raise VideoError("unplugged")

    with pytest.raises(VideoError, match=r"unplugged.*out\.mp4"):
        mien.filter_video(Source(camera(), is_live=True), "hat", "out.mp4")
    assert len(times("out.mp4")) == 5
