"""Names to and from XMP, with exiftool as the other program."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

import mien
from mien.media.xmp import MAX_BYTES
from tests.support import fingerprint, head, in_a_row, left_to_right, save

pytestmark = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")

# Obama's and Hopper's faces in `pair()`, measured by eye: centre, width and height in px
PLACES = {"Obama": (163, 143, 110, 140), "Hopper": (396, 158, 112, 128)}
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def pair():
    return in_a_row(head("obama-1"), head("hopper"))


def stored(picture, orientation):
    return picture.transpose(TURNS[orientation]) if orientation > 1 else picture


def photo(name="photos/pair.jpg", orientation=1):
    exif = Image.Exif()
    exif[0x0112] = orientation
    pillow_heif.register_heif_opener()
    return save(stored(pair(), orientation), Path(name), exif=exif.tobytes(), quality=92)


def area(who, orientation=1):
    """Where a face lies on the stored pixels, found by turning a mask as the photo was."""
    x, y, w, h = PLACES[who]
    mask = Image.new("L", pair().size)
    mask.paste(255, (x - w // 2, y - h // 2, x + w // 2, y + h // 2))
    mask = stored(mask, orientation)
    low, high = np.reshape(mask.getbbox(), (2, 2)) / mask.size
    return dict(zip("XYWH", [*(low + high) / 2, *(high - low)], strict=True))


def exiftool(*arguments):
    command = ["exiftool", "-q", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def tags(path):
    return json.loads(exiftool("-j", "-n", "-struct", "-xmp:all", "-warning", path))[0]


def regions(path):
    return {each.get("Name"): each for each in tags(path)["RegionInfo"].get("RegionList", [])}


def tag(path, names, orientation=1, size=None, more=()):
    """Has exiftool write regions: a name for each of PLACES' people."""
    width, height = size or stored(pair(), orientation).size
    found = [
        {"Name": name, "Type": "Face", "Area": area(who, orientation) | {"Unit": "normalized"}}
        for who, name in names.items()
    ]
    info = {"AppliedToDimensions": {"W": width, "H": height}, "RegionList": [*found, *more]}
    Path("tags.json").write_text(json.dumps([{"SourceFile": "*", "RegionInfo": info}]))
    exiftool("-overwrite_original", "-json=tags.json", path)


def sort(library):
    """The first photo's faces from left to right, and what was wrong with any XMP."""
    result = library.sort("photos")
    return left_to_right(result.photos[0].faces), result.imported.problems


def names(library):
    return [face.name if face.confirmed else None for face in sort(library)[0]]


@pytest.fixture
def other(tmp_path):
    with mien.Library(tmp_path / "other.db", models="offline") as opened:
        yield opened


@pytest.mark.parametrize(
    ("orientation", "kind"),
    [*((each, "jpg") for each in range(1, 9)), (6, "heic"), (6, "tif"), (8, "png"), (5, "webp")],
)
def test_regions_lie_on_the_stored_pixels(library, other, orientation, kind):
    path = photo(f"photos/pair.{kind}", orientation)
    before = fingerprint(path.parent)
    for face, name in zip(sort(library)[0], PLACES, strict=True):
        library.assign(face.id, to=name)
    assert library.export_xmp().sidecars == 1
    assert before.items() < fingerprint(path.parent).items()

    width, height = stored(pair(), orientation).size
    written = tags(f"{path}.xmp")
    assert written["RegionInfo"]["AppliedToDimensions"] == {
        "W": width,
        "H": height,
        "Unit": "pixel",
    }
    assert "Warning" not in written
    for name, region in regions(f"{path}.xmp").items():
        assert region["Type"] == "Face" and region["Area"].pop("Unit") == "normalized"
        assert region["Area"] == pytest.approx(area(name, orientation), abs=0.06)
    assert names(other) == list(PLACES)


@pytest.mark.parametrize(
    ("orientation", "kind"),
    [*((each, "jpg") for each in range(1, 9)), (6, "heic"), (6, "tif"), (8, "png"), (5, "webp")],
)
def test_embedded_regions_are_imported(library, orientation, kind):
    path = photo(f"photos/pair.{kind}", orientation)
    tag(path, {"Obama": "Ærø", "Hopper": "葛麗絲"}, orientation)
    assert ImageOps.exif_transpose(Image.open(path)).size == pair().size
    assert names(library) == ["Ærø", "葛麗絲"]


def test_other_programs_real_files(shared):
    with mien.Library() as library:
        result = library.sort(shared / "data/awkward/regions")
    found = {
        Path(p.path).name: [f.name for f in left_to_right(p.faces) if f.confirmed]
        for p in result.photos
    }
    assert found.pop("Chars.jpg") == found.pop("picasa.jpg") == []  # These show no real face.
    assert not result.imported.problems
    assert list(found.values()) == [["Marie Curie", "Pierre Curie"]] * 8


@pytest.mark.parametrize("name", ["pair.jpg.xmp", "pair.xmp", "pair.jpg.XMP"])
def test_a_sidecar_that_comes_later_goes_before_embedded_names(library, name):
    path = photo()
    assert names(library) == [None, None]
    tag(path, {"Obama": "Old", "Hopper": "Taken back"})
    tag(path.with_name(name), {"Obama": "New"})
    assert names(library) == ["New", None]


def test_a_sidecar_that_could_be_either_photos_names_nobody(library):
    photo(), photo("photos/pair.png")
    tag("photos/pair.xmp", {"Obama": "Ada"})
    assert names(library) == [None, None]


def test_regions_drawn_upright_are_taken_but_not_those_from_before_a_crop(library, other):
    path = photo(orientation=6)
    tag(f"{path}.xmp", {"Obama": "A", "Hopper": "B"})
    assert names(library) == ["A", "B"]
    tag(f"{path}.xmp", {"Obama": "A", "Hopper": "B"}, 6, size=(500, 500))
    faces, (problem,) = sort(other)
    assert not any(face.name for face in faces) and "cropped or turned" in problem


@pytest.mark.parametrize(
    "correct",
    [
        lambda library, face: library.undo(),
        lambda library, face: library.reject(face.id),
        lambda library, face: library.rename("Ada", "Ada King"),
        lambda library, face: library.assign(face.id, to="Bea"),
        lambda library, face: library.forget("Ada"),
    ],
)
def test_a_sidecar_never_overrules_a_later_correction(library, correct):
    sidecar = Path(f"{photo()}.xmp")
    tag(sidecar, {"Obama": "Ada"})
    correct(library, sort(library)[0][0])
    sidecar.write_bytes(sidecar.read_bytes() + b"\n")
    assert "Ada" not in names(library)


def test_a_change_on_one_side_reaches_the_other_and_one_on_both_is_reported(library):
    sidecar = f"{photo()}.xmp"
    tag(sidecar, {"Obama": "Ada"})
    assert names(library)[0] == "Ada"
    tag(sidecar, {"Obama": "Bea"})
    assert names(library)[0] == "Bea"
    library.rename("Bea", "Cy")
    library.export_xmp()
    assert list(regions(sidecar)) == ["Cy"]

    library.rename("Cy", "Here")
    tag(sidecar, {"Obama": "There"})
    faces, (problem,) = sort(library)
    assert faces[0].name == "Here" and "'There'" in problem
    assert "'There'" in library.export_xmp().problems[0] and list(regions(sidecar)) == ["There"]


def test_a_guess_goes_out_on_request_and_never_comes_back_as_a_fact(library, other):
    sidecar = Path(f"{photo()}.xmp")
    library.enroll("Ada", head("obama-1", 0.9))
    guess = sort(library)[0][0]
    assert guess.name == "Ada" and library.export_xmp().sidecars == 0 and not sidecar.exists()
    library.export_xmp(guesses=True)
    assert list(regions(sidecar)) == ["Ada"]
    assert names(other) == [None, None]
    tag(sidecar, {"Obama": "Ada"})  # as a program would that drops what it does not know
    assert names(library) == [None, None]

    library.export_xmp()
    assert regions(sidecar) == {}
    library.export_xmp(guesses=True)
    library.confirm(guess.id)
    library.export_xmp()
    assert b"mien" not in sidecar.read_bytes() and names(other) == ["Ada", None]


COMPACT = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- kept -->
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="uuid:1" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"
 xmp:Label="two&#xA;lines" xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:a="http://ns.adobe.com/xmp/sType/Area#" xmlns:d="http://ns.adobe.com/xap/1.0/sType/Dimensions#">
<r:Regions><rdf:Description><r:AppliedToDimensions d:w="1120" d:h="640"/><r:RegionList><rdf:Seq>
<rdf:li><rdf:Description r:Name="Bo" r:Type="Pet"><r:Area a:x=".29" a:y=".45" a:w=".2" a:h=".4"/>
</rdf:Description></rdf:li>
<rdf:li><rdf:Description r:Name="Grace" r:Type="Face">
<r:Area a:x="0,71" a:y="0,5" a:w="0,2" a:h="0,4"/>
</rdf:Description></rdf:li>
</rdf:Seq></r:RegionList></rdf:Description></r:Regions>
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_merge_loses_nothing(library, encoding):
    sidecar = Path(f"{photo()}.xmp")
    sidecar.write_text(COMPACT, encoding=encoding, newline="\r\n")
    sidecar.chmod(0o640)
    before = {name: value for name, value in tags(sidecar).items() if name != "Warning"}
    obama, hopper = sort(library)[0]
    assert (obama.name, hopper.name) == (None, "Grace")
    library.assign(obama.id, to='</rdf:li> & "<b>\x07')
    assert library.export_xmp().sidecars == 1

    after = tags(sidecar)
    assert after["RegionInfo"]["RegionList"].pop()["Name"] == '</rdf:li> & "<b>\ufffd'
    assert after == before and b"<!-- kept -->" in sidecar.read_bytes()
    assert sidecar.stat().st_mode & 0o777 == 0o640
    assert library.export_xmp().sidecars == 0 and not sort(library)[1]


def test_a_new_sidecar_hides_no_embedded_region(library):
    path = photo()
    pet = {"Name": "Bo", "Type": "Pet", "Area": {"X": 0.9, "Y": 0.9, "W": 0.1, "H": 0.1}}
    tag(path, {}, more=[pet])
    library.assign(sort(library)[0][0].id, to="Ada")
    library.export_xmp()
    assert list(regions(f"{path}.xmp")) == ["Bo", "Ada"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (COMPACT[:400].encode(), "well-formed"),
        (b"<html/>", "no XMP"),
        (b'<!DOCTYPE x [<!ENTITY e "Eve">]>' + COMPACT.split("?>", 1)[1].encode(), "no XMP"),
        (b" " * (MAX_BYTES + 1), "larger than"),
    ],
    ids=["cut off", "other", "entities", "large"],
)
def test_a_bad_sidecar_is_named_and_left_alone(library, run, content, cause):
    sidecar = Path(f"{photo()}.xmp")
    sidecar.write_bytes(content)
    faces, (problem,) = sort(library)
    assert cause in problem and sidecar.name in problem
    library.assign(faces[0].id, to="Ada")
    assert cause in run("export", "--xmp", status=1).stderr
    assert sidecar.read_bytes() == content


def test_another_photo_at_the_path_gets_no_names(library):
    path = photo()
    library.assign(sort(library)[0][0].id, to="Ada")
    save(head("biden"), path)
    assert "changed" in library.export_xmp().problems[0] and not Path(f"{path}.xmp").exists()


def test_forget_lists_the_sidecars_that_hold_any_of_their_names(library, run):
    path = photo()
    for name, keyword in {"x": "People/Ada", "y": "Adam"}.items():
        exiftool(f"-subject={keyword}", f"{save(head('biden'), path.with_name(name + '.png'))}.xmp")
    library.assign(sort(library)[0][0].id, to="Ada")
    run("export", "--xmp")
    library.rename("Ada", "The Countess")
    listed = run("people", "forget", "The Countess", "--yes").stdout.splitlines()
    assert [Path(each).name for each in listed] == ["pair.jpg.xmp", "x.png.xmp"]


def test_a_name_can_be_changed_back_in_another_program(library):
    sidecar = f"{photo()}.xmp"
    for name in ("Ada", "Bea", "Ada"):
        tag(sidecar, {"Obama": name})
        assert names(library)[0] == name


def test_another_programs_region_loses_only_the_name_that_mien_put_in(library):
    sidecar = f"{photo()}.xmp"
    tag(sidecar, {"Obama": "Unknown"})
    face = sort(library)[0][0]
    library.assign(face.id, to="Ada")
    assert not library.export_xmp().problems and list(regions(sidecar)) == ["Ada"]
    library.reject(face.id)
    assert not library.export_xmp().problems and list(regions(sidecar)) == [None]


def test_renaming_a_person_elsewhere_confirms_no_guess(library):
    paths = photo(), save(pair(), Path("photos/second.png"))
    library.enroll("Ada", paths[0], sort(library)[0][0])
    assert library.export_xmp(guesses=True).sidecars == 2
    for path in paths:
        tag(f"{path}.xmp", {"Obama": "Ada King"})
    faces = [left_to_right(each.faces)[0] for each in library.sort("photos").photos]
    assert [(face.name, face.confirmed) for face in faces] == [
        ("Ada King", True),
        ("Ada King", False),
    ]


def test_names_that_differ_within_a_group_of_the_users_are_each_kept(library):
    sidecar = f"{photo()}.xmp"
    library.split(*(face.id for face in sort(library)[0]))
    tag(sidecar, {"Obama": "Ada", "Hopper": "Bea"})
    assert names(library) == ["Ada", "Bea"]


def test_regions_from_before_a_crop_are_not_made_to_look_current(library):
    sidecar = Path(f"{photo()}.xmp")
    tag(sidecar, {"Hopper": "Carl"}, size=(300, 400))
    before = sidecar.read_bytes()
    library.assign(sort(library)[0][0].id, to="Ada")
    assert "cropped" in library.export_xmp().problems[0] and sidecar.read_bytes() == before
