"""From the shared options to a library or a pack, and from the user's words to a person."""

from dataclasses import dataclass
from pathlib import Path

from mien.cli.output import command, say
from mien.errors import LibraryError
from mien.models.catalogue import STANDARD, Pack, pack_named
from mien.models.weights import choose_pack
from mien.people.library import Library, default_path


@dataclass(frozen=True)
class Settings:
    pack: Pack
    threshold: float
    library: Path | None
    calibrated: float | None = None

    @property
    def cutoff(self) -> float:
        return self.pack.cutoff(self.calibrated, self.library)


def has_library(path: Path | None) -> bool:
    return (path or default_path()).exists()


def existing_library(path: Path | None, models: str | None) -> Library:
    """The library, for a command that could do nothing with a new one."""
    if not has_library(path):
        start = command("sort FOLDER", path)
        raise LibraryError(f"{path or default_path()}: there is no library yet; run `{start}`")
    return Library(path, models=models)


def scanning_library(path: Path | None, models: str | None) -> Library:
    """The library, made if need be, for a command that looks at photos."""
    library = Library(path, models=models)
    if library.fell_back:
        _say_fallback(f"`{command('models use standard', path)}` upgrades this library")
    return library


def settings_for(path: Path | None, models: str | None) -> Settings:
    """For a command that needs no library: the library's settings unless another pack is named."""
    if has_library(path):
        with Library(path) if models else scanning_library(path, None) as library:
            pack, setting = pack_named(models or library.models), library.db.setting
            if models is None or library.uses(models) or pack.is_own:
                threshold = setting(f"threshold {pack.name}") or pack.detector.threshold
                return Settings(pack, threshold, path, setting(f"cutoff {pack.name}"))
    pack = choose_pack(models)
    if models is None and pack != STANDARD:
        _say_fallback("`mien models download standard` tries again")
    return Settings(pack, pack.detector.threshold, path)


def _say_fallback(way_out: str) -> None:
    say(f"Using the less accurate offline pack, as standard could not be downloaded; {way_out}.")


def reference(library: Library, words: str) -> int | str:
    """A person's id or name. `id:7` and `name:7` tell them apart if someone is called 7."""
    if words.startswith("name:"):
        return words.removeprefix("name:")
    digits = words.removeprefix("id:").removeprefix("Person ")
    if not (digits.isascii() and digits.isdecimal() and len(digits) < 19):
        return words
    by_name = _id_of(library, words)
    if words.startswith("id:") or by_name is None:
        return int(digits)
    if str(int(digits)) == digits and _id_of(library, int(digits)) not in (None, by_name):
        raise LibraryError(f"{words} is both a name and an id; write name:{words} or id:{digits}")
    return words


def _id_of(library: Library, person: int | str) -> int | None:
    try:
        return library.person(person).id
    except LibraryError:
        return None
