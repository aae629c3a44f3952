"""Names of files and people: safe for every file system, fit to show, and easy to search."""

import os
import re
import unicodedata

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]')
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # on Windows
_MAX_BYTES = 200  # leaves room for a number and a suffix within the usual 255


def safe_name(text: str) -> str:
    """The text without whatever would make it a path, hide it or be refused."""
    name = _UNSAFE.sub("_", text).encode(errors="replace")[:_MAX_BYTES].decode(errors="ignore")
    name = name.replace("?", "_").strip(" .")
    return f"_{name}" if not name or _RESERVED.match(name) else name


def folded(name: str) -> str:
    """What two names share if some file system would take them for one."""
    return unicodedata.normalize("NFC", name).casefold()


def plain_letters(text: str) -> str:
    """What a name shares with the ways to type it: no case, accents or spare blanks."""
    letters = unicodedata.normalize("NFKD", " ".join(text.casefold().split()))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def legible(path: str | os.PathLike[str]) -> str:
    """A path as valid text, with a mark for each byte that is none."""
    return re.sub("[\ud800-\udfff]", "\ufffd", os.fspath(path))


class UniqueNames:
    """Hands out safe names for one folder, numbering those that would clash."""

    def __init__(self, taken: list[str] | None = None) -> None:
        self._taken = {folded(name) for name in taken or ()}
        self._next_number: dict[str, int] = {}

    def claim(self, stem: str, suffix: str = "") -> str:
        stem, suffix = safe_name(stem), suffix and f".{safe_name(suffix)[:12]}"
        name, key = stem + suffix, folded(stem + suffix)
        while folded(name) in self._taken:
            number = self._next_number[key] = self._next_number.get(key, 1) + 1
            name = f"{stem} ({number}){suffix}"
        self._taken.add(folded(name))
        return name
