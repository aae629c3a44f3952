"""Damaged photos, XMP, manifests and filters are read, or refused with a message."""

import shutil
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from mien import Face
from mien.effects.filter_files import ARTWORK, FILE, read_filter
from mien.media.decoding import PhotoFile
from mien.media.folders import walk
from mien.media.manifest import MANIFEST
from mien.media.photo import Photo
from mien.media.sidecars import Sidecars
from mien.media.xmp import Xmp
from mien.vision.keypoints import keypoint_model
from tests.fuzzing import damaged_json, fuzz
from tests.support import head, save

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")  # about the damaged tags


def packet(size, face):
    xmp = Xmp()
    xmp.set_size(size)
    xmp.add(face).set_name("Ada", guess=False)
    xmp.add((0.1, 0.1, 0.05, 0.05)).set_name("Bea", guess=True)
    return bytes(xmp)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "gif", "bmp", "heic", "avif"])
def test_a_photo_and_the_xmp_inside_it(suffix):
    pillow_heif.register_heif_opener()
    exif, xmp = Image.Exif(), packet((32, 32), (0.5, 0.5, 0.5, 0.5))
    exif[0x0112] = 6
    path = save(head("hopper", side=32), Path(f"a.{suffix}"), exif=exif.tobytes(), xmp=xmp)

    def read():
        photo = Photo(path)
        assert photo.resized(min(8 / max(photo.size), 1)).shape[2:] == (3,)
        PhotoFile(path).decode(2)
        return [(each.name, each.area(photo.size)) for each in regions_in(path)]

    fuzz(path, read, 100)


def regions_in(path):
    return Sidecars().regions_of(PhotoFile(path)).regions


def test_a_sidecar_on_import_and_export(library):
    photo = save(head("hopper"), Path("photos/a.jpg"))
    (sidecar := Path("photos/a.jpg.xmp")).write_bytes(packet((240, 240), (0.5, 0.5, 0.5, 0.55)))
    assert library.sort(photo).imported.faces == 1
    library.rename("Ada", "Grace")
    library.db.run("PRAGMA synchronous = OFF")
    fuzz(sidecar, lambda: (library.sort(photo), library.export_xmp(guesses=True)), 150)


@pytest.mark.parametrize("copy", [False, True])
def test_an_exports_manifest(library, copy):
    library.sort(save(head("hopper"), Path("photos/a.jpg")))
    library.export_folders("out", copy=copy)
    shutil.copytree("out", "good", symlinks=True)

    def read():
        shutil.rmtree("out/Seen once", ignore_errors=True)
        shutil.copytree("good/Seen once", "out/Seen once", symlinks=True)
        return list(walk(["out"])), library.export_folders("out")

    fuzz(Path("out", MANIFEST), read, 100, damaged_json)


@pytest.mark.parametrize("name", ["glasses", "beard"])
def test_a_filter(name):
    folder = Path(shutil.copytree(ARTWORK / name, name))
    Image.new("RGBA", (64, 64), "red").save(folder / f"{name}.png")  # which is quick to read
    face = Face((0, 0, 112, 112), 1.0, keypoint_model(68).card.shape)

    def draw():
        for layer in read_filter(folder):
            layer.draw(np.zeros((112, 112, 3), np.uint8), face.keypoints)

    fuzz(folder / FILE, draw, 200)
