import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from mien.errors import PhotoError
from mien.media.decoding import PhotoFile, upright_pixels
from mien.media.kinds import Kind, kind_of
from mien.media.photo import Photo
from tests.support import head, save

pillow_heif.register_heif_opener()

PICTURE = head("obama-1").crop((0, 0, 240, 160))


def difference(photo, picture=PICTURE):
    return np.abs(photo.at_least(1).astype(int) - np.asarray(picture.convert("RGB"))).mean()


@pytest.mark.parametrize(
    "kind", ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "GIF", "BMP", "MPO"]
)
def test_formats_are_told_by_content(kind, tmp_path):
    more = {"save_all": True, "append_images": [PICTURE.rotate(90)]} if kind == "MPO" else {}
    assert difference(Photo(save(PICTURE, tmp_path / "photo.txt", format=kind, **more))) < 6


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(kind, orientation, tmp_path):
    stored = PICTURE.copy()
    stored.getexif()[274] = {6: 8, 8: 6}.get(orientation, orientation)
    stored = Image.fromarray(np.asarray(ImageOps.exif_transpose(stored)))
    exif = Image.Exif()
    exif[274] = orientation
    photo = Photo(save(stored, tmp_path / "photo", format=kind, exif=exif.tobytes()))
    assert photo.size == (240, 160)
    assert photo.at_least(0.25).shape == (40, 60, 3)
    assert difference(photo) < 6


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("L", "JPEG"), ("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG"), ("LA", "PNG"), ("1", "TIFF")],
)
def test_colour_modes(mode, kind, tmp_path):
    picture = PICTURE.convert(mode)
    assert difference(Photo(save(picture, tmp_path / "photo", format=kind)), picture) < 4


@pytest.mark.parametrize(("bits", "kind"), [(16, "PNG"), (16, "TIFF"), (12, "TIFF")])
def test_deep_grey_is_scaled_not_clipped(bits, kind, tmp_path):
    grey = PICTURE.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) << bits - 8)
    assert difference(Photo(save(deep, tmp_path / "scan", format=kind)), grey) == 0


def test_transparency_lies_on_white(tmp_path):
    photo = Photo(save(Image.new("RGBA", (4, 4), (255, 0, 0, 0)), tmp_path / "clear.png"))
    assert (photo.at_least(1) == 255).all()


@pytest.mark.parametrize("name", ["é 漢字 #?%.jpg", "-dash.jpg", "line\nbreak.jpg", "\udcff.jpg"])
def test_any_path(name, tmp_path):
    assert Photo(save(PICTURE, tmp_path / name)).size == (240, 160)


def test_images_and_arrays_equal_the_file(tmp_path):
    for source in (PICTURE, np.asarray(PICTURE), np.asarray(PICTURE.convert("RGBA"))):
        assert difference(Photo(source)) == 0
    assert difference(Photo(np.asarray(PICTURE.convert("L"))), PICTURE.convert("L")) == 0


@pytest.mark.parametrize(
    "array", [np.zeros((4, 4, 3)), np.zeros((0, 4, 3), "u1"), np.zeros(5, "u1")]
)
def test_unusable_arrays_are_refused(array):
    with pytest.raises(PhotoError, match="RGB uint8"):
        Photo(array)


def encoded(kind):
    file = io.BytesIO()
    PICTURE.save(file, kind)
    return file.getvalue()


def png_claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return (
        encoded("PNG")[:12] + header + struct.pack(">I", zlib.crc32(header)) + encoded("PNG")[33:]
    )


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>not found</html>", "no photo despite its name"),
        (encoded("JPEG")[:3000], "ends early"),
        (encoded("PNG")[:3000], "ends early"),
        (encoded("HEIF")[:1500], "ends early|damaged"),
        (png_claiming(20_000, 15_000), "more than 260 megapixels"),
        (png_claiming(10**5, 10**5), "more than 260 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_named_with_its_cause(content, cause, tmp_path):
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(PhotoError, match=f"bad.jpg: .*({cause})"):
        Photo(tmp_path / "bad.jpg").at_least(1)


def test_a_200_megapixel_photo_is_within_the_limit(tmp_path):
    photo = Photo(save(Image.new("L", (16320, 12240)), tmp_path / "large.jpg"))
    assert photo.size == (16320, 12240)
    assert photo.at_least(1).shape == (3060, 4080, 3)


def test_raw_files_and_videos_do_not_pass_for_photos(tmp_path):
    save(PICTURE, tmp_path / "thumbnail.nef", format="TIFF")
    save(PICTURE, tmp_path / "renamed.tif", tiffinfo={50706: b"\1\4\0\0"})
    save(PICTURE, tmp_path / "scan.tif")
    (tmp_path / "clip.jpg").write_bytes(b"\0\0\0\x14ftypqt  " + bytes(40))
    (tmp_path / "notes.txt").write_text("BMW service notes, and nothing more")
    assert {path.name: kind_of(path) for path in tmp_path.iterdir()} == {
        "thumbnail.nef": Kind.RAW,
        "renamed.tif": Kind.RAW,
        "scan.tif": Kind.PHOTO,
        "clip.jpg": Kind.VIDEO,
        "notes.txt": Kind.OTHER,
    }


def test_every_awkward_file_opens(shared):
    files = [path for path in (shared / "data/awkward").rglob("*") if path.is_file()]
    others = [path for path in files if kind_of(path) is not Kind.PHOTO]
    assert {path.suffix for path in others} == {".xmp", ".README", ""}
    for path in set(files) - set(others):
        photo = Photo(path)
        assert photo.at_least(1).shape == (photo.size[1], photo.size[0], 3), path


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "LA"])
def test_a_png_shrunk_by_strips_is_the_png_shrunk_whole(mode, monkeypatch):
    monkeypatch.setattr("mien.media.decoding._STRIP_PIXELS", 5000)
    picture, exif = head("hopper", side=403).convert("RGBA"), Image.Exif()
    picture.putalpha(Image.linear_gradient("L").resize(picture.size))
    exif[0x0112] = 6
    path = save(picture := picture.convert(mode), Path("a.png"), exif=exif)
    assert np.array_equal(PhotoFile(path).decode(4), upright_pixels(picture, 6, 4))
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(PhotoError, match="ends early"):
        PhotoFile(path).decode(4)
