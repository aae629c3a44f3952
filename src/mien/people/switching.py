"""Describing a library again with another pack. It can be stopped and run again."""

import io
import os

from PIL import Image

from mien.geometry import Floats
from mien.media.folders import walk
from mien.media.parallel import Progress
from mien.media.photo import Photo
from mien.models.catalogue import Pack
from mien.models.weights import prepare
from mien.people.database import Database, from_blob
from mien.people.records import remembered_digest, store_descriptor
from mien.people.scan import scan
from mien.people.settling import regroup, settle
from mien.vision.pipeline import describer_for

_FACES_A_SAVE = 100


def switch(db: Database, pack: Pack, progress: Progress | None = None) -> None:
    """Searches every photo within reach again, and describes the other faces from thumbnails."""
    db.cutoff_for(pack)
    prepare(pack)
    with db.transaction():
        if db.setting("pack") not in (None, pack.name) and not db.setting("switching"):
            settle(db)
            # The new pack might not make the same guesses, and no name is to be lost.
            db.run("UPDATE faces SET carried = guess")
            db.set("switching", True)
        db.set("pack", pack.name)
        db.set("fell_back", False)
    if not db.setting("switching"):
        return

    paths = db.column("SELECT path FROM files JOIN photos ON id = photo WHERE pack != ?", pack.name)
    # An edited file waits for the next sort, when its earlier version can be compared with it.
    files = [file for file in walk(map(os.fsdecode, paths)) if remembered_digest(db, file)]
    scan(db, files, progress)
    left = db.column("SELECT id FROM faces WHERE pack != ?", pack.name)
    for start in range(0, len(left), _FACES_A_SAVE):
        batch = [(_describe(db, face, pack), face) for face in left[start : start + _FACES_A_SAVE]]
        with db.transaction():
            for descriptor, face in batch:
                if db.run("UPDATE faces SET pack = ? WHERE id = ? RETURNING 1", pack.name, face):
                    store_descriptor(db, face, descriptor)
        if progress:
            progress(len(files) + start + len(batch), len(files) + len(left))
    with db.transaction():
        db.set("switching", False)
        regroup(db, after=0)


def _describe(db: Database, face: int, pack: Pack) -> Floats:
    jpeg, keypoints = db.run("SELECT jpeg, keypoints FROM thumbnails WHERE face = ?", face)[0]
    thumbnail = Photo(Image.open(io.BytesIO(jpeg), formats=["JPEG"]))
    return describer_for(pack)(thumbnail, [from_blob(keypoints).reshape(5, 2)])
