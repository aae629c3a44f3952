import numpy as np
import pytest

import mien
from benchmarks import blinks
from mien.face import Pose
from mien.vision.keypoints import keypoint_model


def face(right=0.1, left=0.1, mouth=0.0):
    """The average face, with gaps between its lids and lips in eye spans."""
    points = keypoint_model(68).card.shape.copy()
    span = points[45, 0] - points[36, 0]
    for upper, lower, gap in (
        ([37, 38], [41, 40], right),
        ([43, 44], [47, 46], left),
        ([61, 62, 63], [67, 66, 65], mouth),
    ):
        points[lower] = points[upper] + (0, gap * span)
    return mien.Face((0, 0, 1, 1), 1, points, pose=Pose(0, 0, 0), track=1)


def watched(script, fps):
    """The events for faces that are each held for so many seconds, and the alerts after each."""
    watcher, events, alerts, frame = mien.Watcher(), [], [], 0
    for shown, seconds in script:
        for _ in range(round(seconds * fps)):
            events += watcher(frame / fps, [shown] if shown else [])
            frame += 1
        alerts.append(watcher.alerts)
    return events + watcher.finish(), alerts


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize("usual", [0.055, 0.13])
def test_events_go_by_seconds_and_by_the_persons_own_eyes(fps, usual):
    awake, shut = face(usual, usual), face(0.3 * usual, 0.3 * usual)
    wink, gape = face(0, usual), face(usual, usual, 0.4)
    script = [
        (awake, 2),
        (shut, 0.2),
        (awake, 1),
        (wink, 0.5),
        (shut, 2),
        (gape, 0.3),
        (awake, 1),
        (gape, 2),
    ]
    events, alerts = watched(script, fps)
    assert [each.event for each in events] == ["blink", "eyes_closed", "closure", "yawn", "perclos"]
    spans = np.array([(each.time, each.duration) for each in events])
    assert spans == pytest.approx(
        np.array([(2, 0.2), (3.7, 1), (3.7, 2), (7, 2), (0, 9)]), abs=0.11
    )
    assert events[-1].perclos == pytest.approx(2.2 / 9, abs=0.01)
    assert alerts == [[], [], [], [], ["eyes_closed"], [], [], ["yawn"]]


def test_a_long_sleep_does_not_become_the_baseline_and_perclos_recovers():
    _, alerts = watched([(face(), 5), (face(0.05, 0.05), 200), (face(), 20), (face(), 60)], 10)
    assert alerts == [[], ["eyes_closed", "drowsy"], ["drowsy"], []]


def test_a_face_that_leaves_with_shut_eyes_ends_its_closure():
    events, alerts = watched([(face(), 1), (face(0, 0), 1.5), (None, 2)], 10)
    assert [each.event for each in events] == ["eyes_closed", "closure", "perclos"] and not alerts[
        -1
    ]


def test_real_blinks_are_found(shared, run):
    events = run("watch", shared / "data/video/portrait_d14.mp4", "--json").records
    starts = np.array([30 * each["time"] for each in events if each["event"] == "blink"])
    assert sum(abs(starts - first).min() < 3 for first, _ in blinks.BLINKS["portrait_d14"]) >= 9
    assert blinks.score(shared / "data", "portrait_d20") == (0, 0, 0)


def test_real_closures_are_timed(shared):
    assert blinks.score(shared / "data", "portrait_d18") == (2, 0, 2)
