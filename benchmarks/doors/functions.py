"""Each public function and method, with the models and the library loaded."""

from itertools import starmap

from distributed import LocalCluster

import mien
from benchmarks.family import synthetic_family
from mien.people.settling import warm_up

# Each line is its own label. `_` is the result of the line before.
_CALLS = """
    mien.detect(photo)
    mien.describe(photo, _)
    mien.KeypointModel()
    mien.detect(photo, keypoints=68)
    mien.cosine_distances(looks[:100], looks)
    mien.whispers(looks)
    library.identify(photo)
    list(library.identify_all(folder))
    library.find_like(photo)
    library.find(named)
    library.people()
    library.person(named)
    library.profile(named)
    library.hide(group)
    library.separate(group, named)
    library.rename(group, "Ada")
    library.merge(other_group, into="Ada")
    library.undo()
    library.confirm(face)
    library.reject(face)
    library.assign(face, to="Grace")
    library.split(face)
    library.dismiss(face)
    library.enroll("Edith", photo)
    library.enroll_all({"Edith": other_photo})
    library.export_csv(scratch / "faces.csv")
    library.export_folders(scratch / "sorted")
    library.export_xmp()
    library.forget("Ada")
    library.sort(folder)
    mien.calibrate(people)
    library.apply(_)
    library.use("standard")
    [(each.time, each.faces) for each in mien.track(video)]
    list(starmap(mien.Watcher(), _))
    mien.filter_photo(photo, "santa")
    mien.filter_video(video, "santa", scratch / "santa.mp4")
    mien.morph(photo, other_photo, scratch / "morph.mp4")
    mien.read_dataset(labelled)
    mien.train(_, scratch / "run", epochs=1)
    mien.evaluate(_.model, labelled)
    mien.predict("68", folder, scratch / "points.csv")
    mien.compile("68", scratch / "build")
"""
_RECORDS = {"Face", "Library", "MienError", "Profile"}


def names():
    return [f"mien.{name}(" for name in {*mien.__all__, "train", "compile"} - _RECORDS]


def steps(inputs):
    for name in names():
        getattr(mien, name.removeprefix("mien.").rstrip("("))  # Imports are timed by the commands.
    with mien.Library(inputs.library) as library:
        looks = synthetic_family(inputs.descriptors, seed=1).descriptors
        scope = vars(inputs) | {"mien": mien, "library": library, "looks": looks}
        scope["starmap"] = starmap
        warm_up(library.db)
        library.identify(inputs.other_photo)
        yield None
        for line in map(str.strip, _CALLS.strip().splitlines()):
            scope["_"] = eval(line, scope)
            yield line
    options = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=1, processes=False, **options) as local,
        mien.Library(inputs.scratch / "new.db") as library,
    ):
        yield None
        with mien.Cluster(local.scheduler_address) as cluster:
            library.sort(inputs.folder, executor=cluster)
        yield "new.sort(folder, executor=mien.Cluster(address))"
