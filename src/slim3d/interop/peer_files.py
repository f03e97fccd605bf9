"""The files of an `annotations/` folder of 3D-SLIM, Chat-Scene or 3DGraphLLM, and how they are opened."""

import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, model_validator

from slim3d.errors import InputError
from slim3d.tasks.benchmarks.downloads import checked

IDENTIFIER = re.compile(r"<OBJ(\d{3})>")
SPLITS = ("train", "val", "test", "all")


class Slots(BaseModel):
    """A scene's objects, by slot. A slot that is not `valid` is padding or a discarded duplicate."""

    locs: list[tuple[float, float, float, float, float, float]]
    objects: list[Any] = []  # labels
    valid: list[bool] = []
    obj_ids: list[int] = []  # each slot's number in the keys of the feature files

    @model_validator(mode="after")
    def _fill(self) -> "Slots":
        count = len(self.locs)
        self.objects = [name if isinstance(name, str) else None for name in self.objects + [None] * count][
            :count
        ]
        self.valid = (self.valid + [True] * count)[:count]
        self.obj_ids = (self.obj_ids + list(range(len(self.obj_ids), count)))[:count]
        return self


def load_table(path: Path) -> Mapping[str, Any]:
    """A saved dictionary of tensors and plain data. Nothing in the file is run."""
    import torch

    # Arrays and their scalars, under the names that NumPy 1 and 2 pickle them by.
    builders: list[Any] = [np.zeros(0).__reduce__()[0], np.int64(0).__reduce__()[0]]
    allowed: list[Any] = [
        (f, f"numpy.{core}.multiarray.{f.__name__}") for f in builders for core in ("core", "_core")
    ]
    allowed += [np.ndarray, np.dtype, *(type(np.dtype(code)) for code in "?bBhiIlLefd")]
    try:
        with torch.serialization.safe_globals(allowed):
            table = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, ValueError, KeyError, IndexError) as error:
        raise InputError(
            f"{path} is damaged, or holds more than tensors and plain data; it was not read."
        ) from error
    if not isinstance(table, dict):
        raise InputError(f"{path} must hold a dictionary, not a {type(table).__name__}.")
    return table


def read_slots(path: Path | None) -> dict[str, Slots]:
    def plain(scene: Any) -> Any:
        if not isinstance(scene, dict):
            return scene
        return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in scene.items()}

    table = load_table(path) if path else {}
    return {name: checked(Slots, plain(scene), f"{path}, {name}") for name, scene in table.items()}


class PeerFolder:
    """Of 3D-SLIM's de-duplicated files and Chat-Scene's, `all_proposals` picks the latter."""

    def __init__(self, path: Path, all_proposals: bool = False) -> None:
        self.path = path / "annotations" if (path / "annotations").is_dir() else path
        self._deduplicated = not all_proposals and any(self.path.glob("*_attributes_nonoverlap*.pt"))

    def named(self, name: str) -> Path | None:
        return path if (path := self.path / name).is_file() else None

    def true_objects(self, split: str) -> Path | None:
        return self.named(f"scannet_{split}_attributes.pt")

    def proposals(self, split: str) -> Path | None:
        return self._versioned(f"scannet_mask3d_{split}_attributes", "_nonoverlap_0.9", ".pt")

    def rows(self, task: str, split: str) -> Path | None:
        if task in ("scanqa", "sqa3d"):
            return self.named(f"{task}_{split}.json")
        return self._versioned(f"{task}_mask3d_{split}", "_nonoverlap_0.9_trainiou_0.5", ".json")

    def _versioned(self, stem: str, usual: str, suffix: str) -> Path | None:
        if exact := self.named(stem + (usual if self._deduplicated else "") + suffix):
            return exact
        others = [
            path
            for path in sorted(self.path.glob(f"{stem}*{suffix}"))
            if ("_nonoverlap" in path.name) == self._deduplicated
        ]
        if len(others) > 1:
            raise InputError(f"{self.path} has both {others[0].name} and {others[1].name}. Keep one of them.")
        return others[0] if others else None
