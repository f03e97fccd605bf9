"""The data folder that `prepare` and `import` write, and that `train`, `eval` and `score` read.

data.json                                  format and version
scenes/SET.jsonl                           a set of scenes: "truth", "proposals", ...
features/SET/NAME/SCENE.npy                one row per object, read memory-mapped
examples/TASK.SPLIT.jsonl                  examples, each naming its set and scene
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from slim3d.errors import InputError
from slim3d.files import read_jsonl, read_versioned, replacing, write_json, write_jsonl
from slim3d.scene import Scene, Viewpoint
from slim3d.scene.readers.native import scene_from_json
from slim3d.tasks.example import Example

FORMAT, VERSION = "slim3d-data", 1


class DataFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not (self.path / "data.json").is_file():
            raise InputError(f"{path} is not a data folder: it has no data.json. `slim3d prepare` makes one.")
        read_versioned(self.path / "data.json", FORMAT, VERSION)
        self._scenes: dict[str, dict[str, Scene]] = {}

    @classmethod
    def create(cls, path: str | Path) -> "DataFolder":
        """Open the folder to add to it, making it if need be."""
        marker = Path(path) / "data.json"
        if not marker.exists():
            write_json(marker, {"format": FORMAT, "version": VERSION})
        return cls(path)

    def scene_sets(self) -> list[str]:
        return sorted(path.stem for path in self.path.glob("scenes/[!.]*.jsonl"))

    def splits(self) -> list[tuple[str, str]]:
        """Every (task, split) that has examples."""
        names = sorted(path.stem.rpartition(".") for path in self.path.glob("examples/[!.]*.jsonl"))
        return [(task, split) for task, _, split in names]

    def scenes(self, scene_set: str) -> dict[str, Scene]:
        if scene_set not in self._scenes:
            path = self.path / "scenes" / f"{scene_set}.jsonl"
            names = self.feature_names(scene_set)
            scenes = (scene_from_json(row, str(path)) for row in read_jsonl(path))
            self._scenes[scene_set] = {
                scene.scene_id: replace(
                    scene,
                    features=_Mapped({n: self.feature_path(scene_set, n, scene.scene_id) for n in names}),
                )
                for scene in scenes
            }
        return self._scenes[scene_set]

    def write_scenes(self, scene_set: str, scenes: Iterable[Scene]) -> None:
        write_jsonl(self.path / "scenes" / f"{scene_set}.jsonl", (scene.to_json() for scene in scenes))
        self._scenes.pop(scene_set, None)

    def feature_names(self, scene_set: str) -> list[str]:
        return sorted(path.name for path in self.path.glob(f"features/{scene_set}/*/"))

    def feature_path(self, scene_set: str, name: str, scene_id: str) -> Path:
        return self.path / "features" / scene_set / name / f"{quote(scene_id, safe='')}.npy"

    def write_features(self, scene_set: str, name: str, scene_id: str, values: np.ndarray) -> None:
        with replacing(self.feature_path(scene_set, name, scene_id)) as scratch:
            np.save(scratch, values)
        self._scenes.pop(scene_set, None)

    def examples_path(self, task: str, split: str) -> Path:
        return self.path / "examples" / f"{task}.{split}.jsonl"

    def require(self, wanted: Iterable[tuple[str, str]]) -> None:
        """Name every (task, split) that is missing, at once."""
        present = self.splits()
        if missing := [pair for pair in dict.fromkeys(wanted) if pair not in present]:
            lacks, has = (", ".join(map(".".join, pairs)) for pairs in (missing, present))
            raise InputError(
                f"{self.path} has no examples for {lacks}; `slim3d prepare` adds them. It has: {has or 'none'}."
            )

    def examples(self, task: str, split: str) -> list[Example]:
        self.require([(task, split)])
        path = self.examples_path(task, split)
        try:
            return [self._example(row) for row in read_jsonl(path)]
        except (KeyError, TypeError) as error:
            raise InputError(f"{path} has a row with a missing field or an unknown scene: {error}") from error

    def write_examples(self, task: str, split: str, scene_set: str, examples: Iterable[Example]) -> None:
        write_jsonl(self.examples_path(task, split), (_row(example, scene_set) for example in examples))

    def _example(self, row: dict[str, Any]) -> Example:
        return Example(
            self.scenes(row["scene_set"])[row["scene_id"]],
            row["kind"],
            tuple(row["text"]),
            tuple(row.get("answer", ())),
            Viewpoint(**row["viewpoint"]) if "viewpoint" in row else None,
            row.get("verbatim", False),
            row["key"],
            row.get("roles", {}),
            row.get("truth", {}),
        )


def _row(example: Example, scene_set: str) -> dict[str, Any]:
    optional = {
        "answer": example.answer,
        "viewpoint": example.viewpoint and asdict(example.viewpoint),
        "verbatim": example.verbatim,
        "roles": {role: list(map(int, rows)) for role, rows in example.roles.items()},
        "truth": example.truth,
    }
    place = {"key": example.key, "scene_set": scene_set, "scene_id": example.scene.scene_id}
    return place | {"kind": example.kind, "text": example.text} | {k: v for k, v in optional.items() if v}


class _Mapped(Mapping[str, np.ndarray]):
    """A scene's features, mapped at each use so that thousands of scenes hold no files open."""

    def __init__(self, paths: dict[str, Path]) -> None:
        self._paths = paths

    def __getitem__(self, name: str) -> np.ndarray:
        try:
            return np.load(self._paths[name], mmap_mode="r")
        except FileNotFoundError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return (name for name, path in self._paths.items() if path.exists())

    def __len__(self) -> int:
        return sum(1 for _ in self)
