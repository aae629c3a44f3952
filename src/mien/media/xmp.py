"""Face regions in XMP, as the Metadata Working Group defines them. All else in it is left alone."""

import copy
import math
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import TypeAlias

from lxml import etree
from lxml.etree import _Element as Element

from mien.errors import XmpError
from mien.geometry import Size

Area: TypeAlias = tuple[float, float, float, float]  # centre x, y, width, height; shares of a side

MAX_BYTES = 16 * 2**20  # darktable's edits and masks reach a few MB
MAX_REGIONS = 5000
REGIONS = "http://www.metadataworkinggroup.com/schemas/regions/"
_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": REGIONS,
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "mien": "urn:mien:xmp:1/",
}
_RDF, _MWG, _AREA, _SIZE, _MIEN = (f"{{{address}}}" for address in _NAMESPACES.values())
_EMPTY = (
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}"/></x:xmpmeta>'
)
_PLACEHOLDERS = {"unknown", "unconfirmed", "ignored", "f" * 16}  # digiKam's and Picasa's
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_tag(name: str) -> str:
    """A name as it is written to XMP, and as it is compared with what is read."""
    return unicodedata.normalize("NFC", _NOT_XML.sub("\ufffd", " ".join(name.split())))


class Region:
    def __init__(self, item: Element) -> None:
        self.item, self._fields = item, _fields_of(item)

    @property
    def is_face(self) -> bool:
        return _get(self._fields, f"{_MWG}Type").strip().lower() in ("face", "")

    @property
    def name(self) -> str:
        name = as_tag(_get(self._fields, f"{_MWG}Name"))
        return "" if name.lower() in _PLACEHOLDERS else name

    @property
    def is_guess(self) -> bool:
        """Whether mien guessed the name, and nobody has changed it since."""
        guess = _get(_struct(self._fields, f"{_MWG}Extensions"), f"{_MIEN}Guess")
        return bool(guess) and as_tag(guess) == self.name

    def area(self, size: Size) -> Area | None:
        """Where it lies, unless it is a point, a circle or damaged. Some writers count pixels."""
        fields = _struct(self._fields, f"{_MWG}Area")
        width, height = size if _get(fields, f"{_AREA}unit").strip() == "pixel" else (1, 1)
        x, y, w, h = (_number(_get(fields, _AREA + part)) for part in "xywh")
        return (x / width, y / height, w / width, h / height) if w > 0 and h > 0 else None

    def set_name(self, name: str, *, guess: bool) -> None:
        _set(self._fields, f"{_MWG}Name", name or None)
        extensions = _struct(self._fields, f"{_MWG}Extensions")
        if guess:
            _set(_made(self._fields, f"{_MWG}Extensions"), f"{_MIEN}Guess", name)
        elif extensions is not None:
            _set(extensions, f"{_MIEN}Guess", None)
            if not len(extensions) and set(extensions.attrib) <= {f"{_RDF}parseType"}:
                _set(self._fields, f"{_MWG}Extensions", None)


class Xmp:
    """An XMP packet, from a sidecar or from inside a photo. By default an empty one."""

    def __init__(self, packet: bytes = b"") -> None:
        if len(packet) > MAX_BYTES:
            raise XmpError(f"it is larger than {MAX_BYTES // 2**20} MB")
        parser = etree.XMLParser(resolve_entities=False, strip_cdata=False)
        if not packet.startswith((b"\xff\xfe", b"<\0")):  # Writers pad packets in either way.
            packet = packet.rstrip(b"\0").lstrip()
        try:
            self._tree = etree.fromstring(packet or _EMPTY, parser).getroottree()
        except etree.XMLSyntaxError as error:
            cause = "".join(error.msg.splitlines())
            raise XmpError(f"it is no well-formed XML ({cause})") from None
        if self._tree.docinfo.doctype or (rdf := next(self._tree.iter(f"{_RDF}RDF"), None)) is None:  # type: ignore[union-attr]
            raise XmpError("it is XML, but no XMP")
        self._rdf = rdf
        if any(True for _ in islice(self._items, MAX_REGIONS, None)):
            raise XmpError(f"it has more than {MAX_REGIONS:,} regions")

    def __bytes__(self) -> bytes:
        return etree.tostring(self._tree, encoding="utf-8") + b"\n"

    @property
    def has_regions(self) -> bool:
        """Whether it speaks of regions, if only to say that there are none."""
        return self._regions is not None

    @property
    def size(self) -> Size | None:
        """The size of the picture that the regions were drawn on."""
        fields = _struct(self._regions, f"{_MWG}AppliedToDimensions")
        width, height = (round(_number(_get(fields, _SIZE + side))) for side in "wh")
        return (width, height) if min(width, height) > 0 else None

    @property
    def regions(self) -> list[Region]:
        return [Region(item) for item in self._items]

    def texts(self) -> Iterator[str]:
        """Every value in it."""
        for element in self._tree.iter(etree.Element):
            yield from map(str, [element.text or "", *element.attrib.values()])

    def set_size(self, size: Size) -> None:
        fields = _made(self._made_regions(), f"{_MWG}AppliedToDimensions")
        for field, value in zip(("w", "h", "unit"), (*size, "pixel"), strict=True):
            _set(fields, _SIZE + field, str(value))

    def add(self, area: Area) -> Region:
        """A new face region, with no name yet."""
        item = _child(self._list(), f"{_RDF}li", is_struct=True)
        fields = _made(item, f"{_MWG}Area")
        for part, value in zip("xywh", area, strict=True):
            _set(fields, _AREA + part, f"{value:.6f}")
        _set(fields, f"{_AREA}unit", "normalized")
        _set(item, f"{_MWG}Type", "Face")
        return Region(item)

    def remove(self, region: Region) -> None:
        self._list().remove(region.item)
        if not len(self._list()):
            self._list().text = None  # or exiftool takes the blanks for an item

    def take_regions_from(self, other: "Xmp") -> None:
        if other.size:
            self.set_size(other.size)
        for region in other.regions:
            self._list().append(copy.deepcopy(region.item))

    @property
    def _regions(self) -> Element | None:
        found = self._rdf.find(f"*/{_MWG}Regions")
        return None if found is None else _fields_of(found)

    @property
    def _items(self) -> Iterator[Element]:
        if self._regions is not None:
            yield from self._regions.iterfind(f"{_MWG}RegionList/*/{_RDF}li")

    def _made_regions(self) -> Element:
        if (regions := self._regions) is not None:
            return regions
        description = _child(self._rdf, f"{_RDF}Description", "mwg-rs", "stArea", "stDim")
        description.set(
            f"{_RDF}about", self._rdf.findall("*")[0].get(f"{_RDF}about", "")
        )  # All must agree.
        return _made(description, f"{_MWG}Regions")

    def _list(self) -> Element:
        regions = self._made_regions()
        if (holder := regions.find(f"{_MWG}RegionList")) is None:
            holder = _child(regions, f"{_MWG}RegionList")
        found = holder.find("*")
        return _child(holder, f"{_RDF}Bag") if found is None else found


# RDF lets a writer give a structure's fields as attributes or as elements, and either directly
# or inside a Description. These functions read all four forms, and keep the one that is there.


def _fields_of(struct: Element) -> Element:
    inner = struct.find(f"{_RDF}Description")
    return struct if inner is None else inner


def _struct(fields: Element | None, name: str) -> Element | None:
    found = None if fields is None else fields.find(name)
    return None if found is None else _fields_of(found)


def _made(fields: Element, name: str) -> Element:
    found = _struct(fields, name)
    return _child(_opened(fields), name, is_struct=True) if found is None else found


def _get(fields: Element | None, name: str) -> str:
    return "" if fields is None else fields.get(name) or fields.findtext(name) or ""


def _set(fields: Element, name: str, value: str | None) -> None:
    element = fields.find(name)
    if value is None:
        fields.attrib.pop(name, "")
        if element is not None:
            fields.remove(element)
    elif name in fields.attrib:
        fields.set(name, value)
    else:
        (_child(_opened(fields), name) if element is None else element).text = value


def _opened(fields: Element) -> Element:
    """Makes room for elements in a structure that is written as attributes alone."""
    if fields.tag != f"{_RDF}Description" and fields.get(f"{_RDF}parseType") != "Resource":
        attributes = fields.items()
        fields.attrib.clear()
        fields.set(f"{_RDF}parseType", "Resource")
        for name, value in attributes:
            _child(fields, str(name)).text = str(value)
    return fields


def _child(parent: Element, name: str, *prefixes: str, is_struct: bool = False) -> Element:
    """A new last child on a line of its own, which declares its usual prefix if need be."""
    indent = "\n" + " " * len(list(parent.iterancestors()))
    if len(parent):
        parent[-1].tail = f"{indent} "
    else:
        parent.text = f"{indent} "
    child = etree.SubElement(parent, name, nsmap=_declared(name, prefixes))
    child.tail = indent
    if is_struct:
        child.set(f"{_RDF}parseType", "Resource")
    return child


@lru_cache
def _declared(name: str, prefixes: tuple[str, ...]) -> dict[str, str]:
    own = [prefix for prefix, address in _NAMESPACES.items() if name.startswith(f"{{{address}}}")]
    return {prefix: _NAMESPACES[prefix] for prefix in (*own, *prefixes)}


def _number(text: str) -> float:
    """Some writers use their language's decimal comma. What is no number counts as 0."""
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        return 0
    return value if math.isfinite(value) else 0
