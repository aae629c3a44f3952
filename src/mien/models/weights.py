"""Finding weights (in `MIEN_MODELS`, the cache, a package or the hub), and converting them."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from mien.errors import WeightsError
from mien.media.writing import atomically
from mien.models.catalogue import OFFLINE, STANDARD, Pack, Weights, pack_named

_CONVERSION = 2  # raise it when an importer or a pass changes what it writes
_INSTALL_OFFLINE = "install the offline extra (`pip install '.[offline]'` in mien's folder)"


def cache_folder() -> Path:
    """Where downloaded and converted models are kept."""
    return Path(os.environ.get("MIEN_CACHE") or platformdirs.user_cache_path("mien"))


def converted_path(weights: Weights) -> Path:
    """Where the network made from these weights is cached."""
    return cache_folder() / f"{Path(weights.file).stem}-{weights.sha256[:12]}-{_CONVERSION}.onnx"


def is_at_hand(pack: Pack) -> bool:
    """Whether a pack can run without a download."""
    return all(converted_path(each).exists() or _on_disk(each) for each in pack.weights)


def prepare(pack: Pack) -> None:
    """Fetches and converts whatever of a pack is not cached yet."""
    for weights in pack.weights:
        if not converted_path(weights).exists():
            convert(weights)


def choose_pack(name: str | None) -> Pack:
    """The named pack. With no name, `standard`, or `offline` if only that can be had."""
    return _default_pack() if name is None else pack_named(name)


@cache
def _default_pack() -> Pack:
    try:
        prepare(STANDARD)
    except WeightsError:
        # Damaged files in the user's own folder are an error, not a reason for a weaker pack.
        if is_at_hand(STANDARD) or not is_at_hand(OFFLINE):
            raise
        return OFFLINE
    return STANDARD


def convert(weights: Weights) -> bytes:
    """The optimised ONNX network, which is also written to the cache."""
    source = fetch(weights)

    from mien.models import importers, passes

    graph = getattr(importers, weights.importer)(source)
    passes.optimise(graph)
    network: bytes = graph.serialise()
    with suppress(OSError), atomically(converted_path(weights)) as draft:  # A cache is optional.
        draft.write_bytes(network)
    return network


def fetch(weights: Weights) -> Path:
    """The published file, with its checksum verified."""
    path = _on_disk(weights) or _download(weights)
    with path.open("rb") as file:
        intact = hashlib.file_digest(file, "sha256").hexdigest() == weights.sha256
    if intact:
        return path
    if path.parent == _downloads():
        path.unlink()
        raise WeightsError(f"{weights.file}: the download was damaged or altered; try again")
    raise WeightsError(f"{path}: its SHA-256 is not {weights.sha256}; get the file again")


def _downloads() -> Path:
    return cache_folder() / "downloads"


def _on_disk(weights: Weights) -> Path | None:
    from importlib import metadata

    folders = [Path(folder)] if (folder := os.environ.get("MIEN_MODELS")) else []
    folders.append(_downloads())
    if weights.package:
        # Importing either package would pull in TensorFlow or pkg_resources.
        with suppress(metadata.PackageNotFoundError):
            package = metadata.distribution(weights.package)
            folders.append(Path(str(package.locate_file(weights.folder_in_package))))
    return next((f / weights.file for f in folders if (f / weights.file).is_file()), None)


def _download(weights: Weights) -> Path:
    by_hand = "put the file in a folder and set MIEN_MODELS to that folder"
    if weights.repository is None:
        raise WeightsError(f"{weights.file} is missing; {_INSTALL_OFFLINE}, or {by_hand}")

    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    name = weights.name_on_hub or weights.file
    try:
        # With no network this fails at once, where the download would retry for half a minute.
        get_hf_file_metadata(hf_hub_url(weights.repository, name), token=False, timeout=10)
        folder = _downloads() / weights.repository  # Many repositories use the same names.
        path = hf_hub_download(weights.repository, name, local_dir=folder, token=False)
    except Exception as error:  # The hub's client passes on those of its HTTP library and disk.
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:160]
        other = (
            f"{_INSTALL_OFFLINE} and use that pack" if weights.importer else "use --from-scratch"
        )
        raise WeightsError(
            f"{weights.file} could not be downloaded from huggingface.co/{weights.repository} "
            f"({cause}). Try again; or {by_hand}; or {other}"
        ) from error
    return Path(path).replace(_downloads() / weights.file)
