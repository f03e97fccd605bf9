"""An `annotations/` folder of 3D-SLIM, Chat-Scene or 3DGraphLLM, as our scenes and examples."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import AliasChoices, BaseModel, Field

from slim3d.errors import InputError
from slim3d.files import write_text
from slim3d.interop.features import import_features
from slim3d.interop.peer_files import IDENTIFIER, SPLITS, PeerFolder, Slots, read_slots
from slim3d.interop.reference import FILE, Reference
from slim3d.progress import note
from slim3d.scene import Scene
from slim3d.tasks.benchmarks.benchmark import Room
from slim3d.tasks.benchmarks.downloads import json_rows
from slim3d.tasks.benchmarks.questions import sentence
from slim3d.tasks.benchmarks.scan2cap import bare, missed
from slim3d.tasks.example import Example, Kind, Phrase, mentions
from slim3d.tasks.folder import PROPOSALS, TRUTH, DataFolder

TASKS: dict[str, tuple[Kind, tuple[str, ...]]] = {
    "scanrefer": ("find", ("train", "val")),
    "multi3dref": ("find_all", ("train", "val")),
    "scan2cap": ("describe", ("train", "val")),
    "scanqa": ("ask", ("train", "val")),
    "sqa3d": ("ask", ("train", "val", "test")),
    "nr3d": ("find", ("train",)),
    "sr3d": ("find", ("train",)),
    "obj_align": ("ask", ("train",)),
    "nr3d_caption": ("describe", ("train",)),
}


class _Row(BaseModel):
    scene_id: str
    prompt: str
    obj_id: int = 0


class _TrainingRow(_Row):
    caption: str


class _EvaluationRow(_Row):
    ref_captions: list[int | str]
    kind: int | str = Field(0, validation_alias=AliasChoices("sqa_type", "eval_type", "type_info"))


class Annotations:
    def __init__(self, path: Path, all_proposals: bool = False) -> None:
        self.peer = PeerFolder(path, all_proposals)
        if not any(map(self.peer.proposals, SPLITS)):
            raise InputError(
                f"{path} is neither a data folder, with data.json, nor the official code's annotations/, "
                "with scannet_mask3d_val_attributes*.pt."
            )

    @cached_property
    def slots(self) -> dict[str, dict[str, dict[str, Slots]]]:
        """By scene set and split."""
        files = {PROPOSALS: self.peer.proposals, TRUTH: self.peer.true_objects}
        return {name: {split: read_slots(file(split)) for split in SPLITS} for name, file in files.items()}

    @cached_property
    def reference(self) -> Reference:
        return Reference.of_peer(self.peer)

    @cached_property
    def proposals(self) -> dict[str, Scene]:
        return {name: _scene(name, slots) for name, slots in self.slots_of(PROPOSALS).items()}

    def slots_of(self, scene_set: str) -> dict[str, Slots]:
        """Every scene that has objects. A split's own file counts before that of "all"."""
        merged = {k: v for split in reversed(SPLITS) for k, v in self.slots[scene_set][split].items()}
        return {name: slots for name, slots in sorted(merged.items()) if any(slots.valid)}

    def splits(self) -> list[tuple[str, str]]:
        return [(task, s) for task, (_, splits) in TASKS.items() for s in splits if self.peer.rows(task, s)]

    def examples(self, task: str, split: str) -> list[Example]:
        """Each keeps its prompt word for word. Its key is its place in the file."""
        if (task, split) not in self.splits() or not (path := self.peer.rows(task, split)):
            raise InputError(f"{self.peer.path} has no {split} rows for {task}.")
        if split != "train":
            self.reference.require(task)
        rows = json_rows(_TrainingRow if split == "train" else _EvaluationRow, [path])
        examples = list(filter(None, (self._example(task, str(n), row) for n, row in enumerate(rows))))
        if dropped := len(rows) - len(examples):
            note(f"{path.name}: {dropped:,} rows left out, as they are about proposals that are not there.")
        if task == "scan2cap" and split == "val":
            examples += self._missed(
                {f"{rows[int(e.key)].scene_id}|{rows[int(e.key)].obj_id}" for e in examples}
            )
        return examples

    def _example(self, task: str, key: str, row: _Row) -> Example | None:
        scene, kind = self.proposals.get(row.scene_id), TASKS[task][0]
        if scene is None or (text := _phrase(row.prompt, scene)) is None:
            return None
        if isinstance(row, _EvaluationRow):
            truth = self.reference.truth_of(task, row.scene_id, row.obj_id, row.ref_captions, row.kind)
            said = "" if kind == "find_all" or not row.ref_captions else str(row.ref_captions[0])
            answer = sentence(said) if kind == "ask" else _phrase(bare(said), scene) or ()
            return Example(scene, kind, text, answer, verbatim=True, key=key, truth=truth)
        assert isinstance(row, _TrainingRow)
        if (taught := _phrase(bare(row.caption) if task == "scan2cap" else row.caption, scene)) is None:
            return None
        roles = Room(scene, scene).roles(mentions(taught)) if kind in ("find", "find_all") else {}
        return Example(scene, kind, text, taught, verbatim=True, key=key, roles=roles)

    def _missed(self, claimed: set[str]) -> Iterator[Example]:
        for key, captions in self.reference.corpus.items():
            if key not in claimed:
                # It is never shown to a model, so if its own scene has no proposals, any other will do.
                scene = self.proposals.get(key.partition("|")[0]) or next(iter(self.proposals.values()))
                yield missed(scene, key, captions)


def _scene(name: str, slots: Slots) -> Scene:
    ids = np.flatnonzero(slots.valid).tolist()
    boxes = np.array(slots.locs)[ids]
    return Scene.from_arrays(
        boxes[:, :3], boxes[:, 3:], [slots.objects[i] for i in ids], ids=ids, scene_id=name
    )


def _phrase(text: str, scene: Scene) -> Phrase | None:
    """With identifiers as mentions; None if one names a slot that is not valid."""
    parts = [int(part) if place % 2 else part for place, part in enumerate(IDENTIFIER.split(text))]
    if any(isinstance(part, int) and part not in scene.ids for part in parts):
        return None
    return tuple(scene.row_of(part) if isinstance(part, int) else part for part in parts if part != "")


def import_annotations(source: Path, out: Path, all_proposals: bool = False) -> DataFolder:
    annotations = Annotations(source, all_proposals)
    examples = {pair: annotations.examples(*pair) for pair in annotations.splits()}
    folder = DataFolder.create(out)
    for scene_set in (PROPOSALS, TRUTH):
        slots = annotations.slots_of(scene_set)
        folder.add_scenes(scene_set, (_scene(name, own) for name, own in slots.items()))
        import_features(annotations.peer, folder, scene_set, slots)
    for (task, split), own in examples.items():
        folder.write_examples(task, split, PROPOSALS, own)
    listed = annotations.slots[PROPOSALS]
    folder.write_scene_splits({"train": listed["train"], "dev": (), "val": listed["val"]})
    write_text(out / FILE, annotations.reference.model_dump_json())
    return folder
