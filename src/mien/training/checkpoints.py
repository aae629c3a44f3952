"""A run's saved state, from which it goes on after being stopped."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from mien.errors import ModelError
from mien.media.writing import atomically


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    settings: dict[str, object]  # what must be the same for a run to be the same

    def load(self) -> dict[str, Any] | None:
        """The saved state, or None if the run is new."""
        if not self.path.exists():
            return None
        way_out = "choose another folder, or delete checkpoint.pt, model.onnx and report.html"
        try:
            state: dict[str, Any] = torch.load(self.path, "cpu", weights_only=True, mmap=False)
            saved = dict(state["settings"])
        except Exception:  # What torch raises depends on where the file is broken.
            raise ModelError(f"{self.path}: it is damaged or not mien's; {way_out}") from None
        if other := [name for name, value in self.settings.items() if saved.get(name) != value]:
            raise ModelError(
                f"{self.path.parent}: it holds a run that differs in its {' and '.join(other)}; "
                f"repeat that run's command to go on with it, or {way_out}"
            )
        return state

    def save(self, **state: object) -> None:
        content = io.BytesIO()  # torch would report a full disk as an internal failure.
        torch.save(state | {"settings": self.settings}, content)
        with atomically(self.path) as draft:
            draft.write_bytes(content.getbuffer())
