"""Where a run stands, in one file that is replaced whole."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from slim3d.errors import InputError
from slim3d.model.folder import read_tensors, write_tensors

FORMAT = "slim3d-run/1"


@dataclass(frozen=True)
class Checkpoint:
    identity: dict[str, Any]  # all that the run's course depends on
    tokenizer: tuple[str, str]  # its definition and end token
    history: list[dict[str, Any]]  # a row for each step done
    weights: dict[str, Tensor]
    optimizer: dict[str, Tensor]

    def write(self, path: Path) -> None:
        notes = {name: json.dumps(getattr(self, name)) for name in ("identity", "tokenizer", "history")}
        parts = {f"{p}/{name}": t for p in ("weights", "optimizer") for name, t in getattr(self, p).items()}
        write_tensors(path, parts, notes | {"format": FORMAT})

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        tensors, notes = read_tensors(path)
        if (found := notes.pop("format", None)) != FORMAT:
            raise InputError(f"{path} has the format {found}; this slim3d reads {FORMAT}.")
        parts: dict[str, Any] = {"weights": {}, "optimizer": {}}
        for key, tensor in tensors.items():
            part, name = key.split("/", 1)
            parts[part][name] = tensor
        return cls(**parts, **{name: json.loads(text) for name, text in notes.items()})


def differences(before: Any, now: Any, key: str = "") -> list[str]:
    """The settings that differ between two nested tables, in words."""
    if not (isinstance(before, dict) and isinstance(now, dict)):
        return [] if before == now else [f"{key} was {before!r}, and is now {now!r}"]
    names = sorted(before.keys() | now.keys())
    return [d for n in names for d in differences(before.get(n), now.get(n), f"{key}.{n}".lstrip("."))]
