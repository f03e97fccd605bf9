"""The data folder that `prepare` and `import` write, and that `train`, `eval` and `score` read.

data.json                                  format and version
splits.json                                the ids of the "train", "dev" and "val" scenes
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
from slim3d.files import read_json, read_jsonl, read_text, read_versioned, replacing, write_json, write_jsonl
from slim3d.scene import Scene, Viewpoint
from slim3d.scene.readers.native import scene_from_json
from slim3d.tasks.example import Example

FORMAT, VERSION = "slim3d-data", 1
TRUTH, PROPOSALS = "truth", "proposals"  # the scene sets of annotated and of detected objects


class DataFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not (self.path / "data.json").is_file():
            raise InputError(f"{path} is not a data folder: it has no data.json. `slim3d prepare` makes one.")
        read_versioned(self.path / "data.json", FORMAT, VERSION)
        self._scenes: dict[str, _Scenes] = {}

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

    def scenes(self, scene_set: str) -> Mapping[str, Scene]:
        if scene_set not in self._scenes:
            if scene_set not in (present := self.scene_sets()):
                raise InputError(f"{self.path} has no scene set {scene_set!r}. It has: {', '.join(present)}.")
            self._scenes[scene_set] = _Scenes(self, scene_set)
        return self._scenes[scene_set]

    def scene_splits(self) -> dict[str, list[str]]:
        path = self.path / "splits.json"
        return read_json(path) if path.exists() else {}

    def write_scene_splits(self, splits: Mapping[str, Iterable[str]]) -> None:
        write_json(self.path / "splits.json", {split: sorted(ids) for split, ids in splits.items()})

    def scenes_in(self, scene_set: str, split: str) -> list[Scene]:
        """The set's scenes that are in "train", "dev" or "val"."""
        if split not in (splits := self.scene_splits()):
            raise InputError(
                f"{self.path} does not list its {split} scenes. Run `slim3d prepare` with "
                "scannetv2_train.txt and scannetv2_val.txt among the downloads."
            )
        scenes = self.scenes(scene_set)
        return [scenes[scene_id] for scene_id in splits[split] if scene_id in scenes]

    def write_scenes(self, scene_set: str, scenes: Iterable[Scene]) -> None:
        write_jsonl(self.path / "scenes" / f"{scene_set}.jsonl", (scene.to_json() for scene in scenes))
        self._scenes.pop(scene_set, None)

    def add_scenes(self, scene_set: str, scenes: Iterable[Scene]) -> None:
        """Add to a set. A scene that is there must not change, as examples and features index its rows."""
        held = self.scenes(scene_set) if scene_set in self.scene_sets() else {}
        new = {}
        for scene in scenes:
            if scene.scene_id not in held:
                new[scene.scene_id] = scene
            elif held[scene.scene_id].to_json() != scene.to_json():
                raise InputError(
                    f"{self.path} already has other objects for {scene.scene_id} in its set {scene_set!r}, "
                    "and its examples and features depend on them. Choose a new --out."
                )
        if new:
            self.write_scenes(scene_set, [*held.values(), *new.values()])

    def summary(self) -> str:
        """What the folder holds, a line for each set of scenes and each split."""
        lines = [f"{name}: {len(self.scenes(name)):,} scenes" for name in self.scene_sets()]
        for task, split in self.splits():
            count = read_text(self.examples_path(task, split)).count("\n")
            lines.append(f"{task}.{split}: {count:,} examples on {self.scene_set_of(task, split)}")
        return "\n".join(lines)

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
                f"{self.path} has no examples for {lacks}; `slim3d prepare` adds them. "
                f"It has: {has or 'none'}."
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

    def scene_set_of(self, task: str, split: str) -> str | None:
        self.require([(task, split)])
        return next((row["scene_set"] for row in read_jsonl(self.examples_path(task, split))), None)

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


class _Scenes(Mapping[str, Scene]):
    """A set of scenes, each checked and built at its first use: most commands need few of them."""

    def __init__(self, folder: DataFolder, scene_set: str) -> None:
        self._folder, self._set, self._features = folder, scene_set, folder.feature_names(scene_set)
        self._path = folder.path / "scenes" / f"{scene_set}.jsonl"
        try:
            self._held: dict[str, Any] = {row["scene_id"]: row for row in read_jsonl(self._path)}
        except (KeyError, TypeError) as error:
            raise InputError(f"{self._path} has a row without a scene_id.") from error

    def __getitem__(self, scene_id: str) -> Scene:
        if not isinstance(held := self._held[scene_id], Scene):
            paths = {name: self._folder.feature_path(self._set, name, scene_id) for name in self._features}
            self._held[scene_id] = replace(scene_from_json(held, str(self._path)), features=_Mapped(paths))
        return self._held[scene_id]

    def __contains__(self, scene_id: object) -> bool:
        return scene_id in self._held

    def __iter__(self) -> Iterator[str]:
        return iter(self._held)

    def __len__(self) -> int:
        return len(self._held)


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
