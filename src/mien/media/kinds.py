"""What a file is, judged by its first bytes and, only where those do not tell, by its name."""

import re
from enum import StrEnum
from pathlib import Path

HEADER_BYTES = 64
SIGNATURE = "Drawn by mien"  # a comment in the header of each picture that mien writes


class Kind(StrEnum):
    PHOTO = "photo"
    RAW = "camera RAW file"
    VIDEO = "video"
    DRAWING = "picture drawn by mien"
    OTHER = "other"


def _signatures(*patterns: bytes) -> re.Pattern[bytes]:
    return re.compile(b"|".join(patterns), re.DOTALL)


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


HEIF = _signatures(rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)")
_TIFF = _signatures(rb"II[*+]\0", rb"MM\0[*+]")
_PHOTO = _signatures(
    rb"\xff\xd8\xff",
    rb"\x89PNG",
    rb"GIF8[79]a",
    rb"RIFF....WEBP",
    rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    rb"....ftypavi[fs]",
    HEIF.pattern,
)
_RAW = _signatures(
    rb"II\*\0....CR",  # Canon CR2
    rb"....ftypcrx ",  # Canon CR3
    rb"II....HEAPCCDR",  # Canon CRW
    rb"FUJIFILMCCD-RAW",
    rb"IIR[OS]\x08\0|MMOR\0\0",  # Olympus
    rb"IIU\0",  # Panasonic
)
_VIDEO = _signatures(
    rb"....ftyp(?!M4[ABP] )", rb"\x1a\x45\xdf\xa3", rb"RIFF....AVI ", rb"\0\0\x01\xba"
)

PHOTO_SUFFIXES = _suffixes("avif bmp gif heic heif hif jfif jpe jpeg jpg mpo png tif tiff webp")
_RAW_SUFFIXES = _suffixes(
    "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf "
    "srw x3f"
)
_VIDEO_SUFFIXES = _suffixes("3gp avi dv flv m2ts m4v mkv mov mp4 mpeg mpg mts ogv vob webm wmv")


def kind_of(path: Path) -> Kind:
    """A file's kind. One that is named like a photo but unreadable counts as a (broken) photo."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES)
    suffix = path.suffix.lower()
    if _PHOTO.match(header):
        return Kind.DRAWING if SIGNATURE.encode() in header else Kind.PHOTO
    if _RAW.match(header) or suffix in _RAW_SUFFIXES:
        return Kind.RAW
    if _TIFF.match(header):
        return Kind.RAW if _holds_sensor_data(path) else Kind.PHOTO
    if _VIDEO.match(header) or suffix in _VIDEO_SUFFIXES:
        return Kind.VIDEO
    return Kind.PHOTO if suffix in PHOTO_SUFFIXES else Kind.OTHER


def _holds_sensor_data(tiff: Path) -> bool:
    """Whether a TIFF is a RAW file, whose first picture would be a thumbnail or a mosaic."""
    from PIL import ExifTags, Image

    tags, names = Image.Exif(), ExifTags.Base
    try:
        with tiff.open("rb") as file:
            tags.load_from_fp(file)
            return (
                names.DNGVersion in tags
                or tags.get(names.PhotometricInterpretation) in (32803, 34892)  # mosaic, linear
                or (names.SubIFDs in tags and tags.get(names.NewSubfileType) == 1)  # a preview
            )
    except Exception:  # The loader names what is wrong with a damaged TIFF.
        return False
