"""The faces in a video, tracked and named."""

from collections.abc import Iterator

from mien.media.sources import SourceLike, open_source
from mien.models.catalogue import pack_named
from mien.models.weights import choose_pack
from mien.people.library import Library
from mien.people.track_names import Namer, roster_of
from mien.vision.pipeline import search_for
from mien.vision.tracking import TrackedFrame, Tracker


def track(
    source: SourceLike,
    *,
    library: Library | None = None,
    models: str | None = None,
    fps: float = 30,
) -> Iterator[TrackedFrame]:
    """Each frame with its faces, which have a `track` id, 68 points and a pose.

    The source is a video's path or address, "camera" or a camera's number, or pictures at `fps`.
    A live one gives its newest frame. With a `library`, faces get their names.
    """
    frames = open_source(source, fps).frames
    tracker = Tracker(search_for(pack_named(library.models) if library else choose_pack(models)))
    namer = Namer(lambda: roster_of(library.db) if library else None)
    for number, frame in enumerate(frames):
        faces = namer(frame.pixels, frame.time, tracker(frame.pixels, frame.time))
        yield TrackedFrame(number, frame.time, faces, frame.pixels)
