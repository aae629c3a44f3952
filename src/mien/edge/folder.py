"""The files that a compile leaves in the user's folder. It replaces only its own."""

import os
import shutil
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Self

from mien.edge.source import SIGNATURE, Source
from mien.errors import CompileError
from mien.media.writing import atomically

_EXECUTABLE_STARTS = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe")  # Linux, Windows and macOS


@dataclass(frozen=True)
class Files:
    source: Path
    header: Path
    weights: Path
    executable: Path

    @classmethod
    def free_in(cls, folder: Path, name: str, is_native: bool) -> Self:
        """Raises if any of them is the user's."""
        if folder.exists() and not folder.is_dir():
            raise CompileError(f"{folder}: it is no folder; choose another")
        suffixes = (".c", ".h", ".weights", ".exe" if is_native and os.name == "nt" else "")
        files = cls(*(folder / f"{name}{suffix}" for suffix in suffixes))
        for path in astuple(files):
            if os.path.lexists(path) and not _is_ours(path):
                cause = "it exists and mien did not write it"
                raise CompileError(f"{path}: {cause}; choose another folder")
        return files

    def write(self, source: Source, executable: Path) -> None:
        with atomically(self.executable) as draft:
            shutil.copy(executable, draft)
        contents = {self.source: source.code.encode(), self.header: source.header.encode()}
        if source.weights:
            contents[self.weights] = source.weights
        else:
            self.weights.unlink(missing_ok=True)
        for path, data in contents.items():
            with atomically(path) as draft:
                draft.write_bytes(data)


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    data, signature = path.read_bytes(), SIGNATURE.encode()
    if data.startswith(_EXECUTABLE_STARTS):
        return signature + b". Licence:" in data  # The user's own may hold the weights' notice.
    return data.startswith(b"/* " + signature)
