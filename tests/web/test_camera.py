"""The camera page, in Chromium with a clip as its camera."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.live import clip, write_camera_clip
from benchmarks.processes import launch_chromium, served
from mien.media.video import Video
from tests.clips import scene


@pytest.fixture
def camera_page(playwright, server, tmp_path):
    browsers = []

    def open_with(frames):
        browsers.append(
            launch_chromium(playwright, write_camera_clip(frames, tmp_path / "a.mjpeg"))
        )
        page = browsers[-1].new_page()
        page.goto(f"{server}#/camera")
        return page

    yield open_with
    for browser in browsers:
        browser.close()


def downloaded(page, key):
    with page.expect_download() as download:
        page.keyboard.press(key)
    download.value.save_as(download.value.suggested_filename)
    return Path(download.value.suggested_filename)


def has_red_hat(pixels):
    return np.count_nonzero((pixels[..., 0] > 150) & (pixels[..., 1] < 50)) > 1500


def test_enrolling_filters_snapshots_and_recording(camera_page, library):
    page = camera_page([scene(("obama-1", 220 + x % 4), size=(640, 480)) for x in range(8)])
    page.get_by_role("button", name="Name this person").click(force=True)
    page.get_by_role("combobox").press_sequentially("Barack\n")
    expect(page.locator("#toast")).to_contain_text("Enrolled Barack")
    expect(page.locator(".target")).to_have_count(0)
    assert len(library.profile("Barack")) == 1 and not library.db.run("SELECT * FROM files")

    assert not has_red_hat(np.array(Image.open(downloaded(page, "s"))))
    page.get_by_role("button", name="santa").click()
    page.keyboard.press("r")
    for _ in range(12):
        page.wait_for_event("requestfinished")
    assert has_red_hat(np.array(Image.open(downloaded(page, "s"))))
    assert has_red_hat(list(Video(downloaded(page, "r")))[-1].pixels)


def test_shut_eyes_raise_the_alert(shared, camera_page):
    frames = clip(shared / "data", "d14", 19)
    page = camera_page(frames[:15] * 6 + frames[18:] * 90)
    page.get_by_label("Alert when drowsy").check()
    expect(page.get_by_role("alert")).to_have_text("Eyes closed")


def test_a_missing_camera_is_named(page, server):
    page.goto(f"{server}#/camera")
    expect(page.locator(".notice")).to_contain_text("No camera was found")


def test_the_command_chooses_filters_and_a_request_names_no_path(api, browser, tmp_path):
    run, frame = api.post("camera").json()["id"], io.BytesIO()
    Image.fromarray(scene()).save(frame, "JPEG")
    for filters, content, status in (
        ("hat", frame.getvalue(), 200),
        ("./hat", frame.getvalue(), 400),
        ("hat", b"?", 400),
    ):
        answer = api.post(f"camera/{run}", params={"time": 0, "with": filters}, content=content)
        assert answer.status_code == status
    verb = ("filter", "camera", "--with", "cat", "blur")
    with served(tmp_path / "library.db", verb=verb) as address, browser.new_page() as page:
        page.goto(address)
        expect(page.locator("[aria-pressed=true]")).to_have_text(["cat", "blur"])
