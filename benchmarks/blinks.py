"""`mien watch` against blinks that a model found by looking at each frame of the portrait clips."""

import mien
from mien.media.frame import Frame
from mien.media.video import Video

# First and last frame of each blink. Model-labelled.
BLINKS = {
    "portrait_d10": [(222, 226), (332, 336)],
    "portrait_d14": [
        *((16, 20), (51, 52), (66, 67), (94, 95), (108, 112), (211, 211)),
        *((284, 286), (347, 348), (371, 372), (457, 458)),
    ],
    "portrait_d18": [(94, 97), (185, 188)],
    "portrait_d19": [(99, 101)],
    "portrait_d20": [],
}
# Half blinks, and stretches of winking and fluttering, in which an event is neither right nor wrong
UNCLEAR = {"portrait_d14": [(79, 79), (122, 208), (388, 388), (474, 535)]}
STRETCH_SECONDS = 2


def events_of(frames):
    watcher = mien.Watcher()
    events = [event for frame in mien.track(frames) for event in watcher(frame.time, frame.faces)]
    return events + watcher.finish()


def _touches(event, span, frames):
    start, end = frames[span[0]].time - 0.1, frames[span[1]].time + 0.1
    return event.time <= end and event.time + event.duration >= start


def score(data, clip):
    """The blinks found, the false events, and the stretched closures that came within 0.3 s."""
    frames, blinks = list(Video(data / f"video/{clip}.mp4")), BLINKS[clip]
    events = [each for each in events_of(frames) if each.event in ("blink", "closure")]
    found = sum(any(_touches(each, span, frames) for each in events) for span in blinks)
    spans = blinks + UNCLEAR.get(clip, [])
    false = sum(not any(_touches(each, span, frames) for span in spans) for each in events)
    closures = 0
    for first, last in blinks:
        middle, more = (first + last) // 2, 30 * STRETCH_SECONDS
        order = [*range(middle), *[middle] * more, *range(middle, last + 8)]
        stretched = events_of([Frame(frames[i].pixels, n / 30) for n, i in enumerate(order)])
        length = STRETCH_SECONDS + (last - first + 1) / 30
        closures += any(
            each.event == "closure"
            and abs(each.time - first / 30) < 0.3
            and abs(each.duration - length) < 0.3
            for each in stretched
        )
    return found, false, closures


def report(data):
    print("\n| clip | blinks | found | false events | found when held for 2 s |")
    print("| --- | --- | --- | --- | --- |")
    for clip, blinks in BLINKS.items():
        print("| `{}` | {} | {} | {} | {} |".format(clip, len(blinks), *score(data, clip)))
