"""What the official code scores against: its boxes by slot, ScanRefer's subsets and Scan2Cap's corpus."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from slim3d.errors import InputError
from slim3d.files import read_json
from slim3d.interop.peer_files import PeerFolder, Slots, read_slots
from slim3d.metrics.attempt import Named
from slim3d.tasks.benchmarks import scanrefer
from slim3d.tasks.benchmarks.classes import read_classes
from slim3d.tasks.benchmarks.downloads import LABEL_MAP, Downloads, Wanted, checked, json_rows
from slim3d.tasks.benchmarks.questions import SQA3D_TYPES

FILE = "peer.json"  # in an imported data folder, so that it can score the official code's predictions too
CORPUS, LOOKUP = "scan2cap_val_corpus.json", "scanrefer_unique_multiple_lookup.json"
BOX_TASKS = ("scanrefer", "multi3dref", "scan2cap")


class Reference(BaseModel):
    """Of the validation scenes. Objects are keyed "SCENE|ID"."""

    proposals: dict[str, Slots] = {}
    truth: dict[str, Slots] = {}
    subsets: dict[str, str] = {}
    corpus: dict[str, list[str]] = {}

    @classmethod
    def of_peer(cls, peer: PeerFolder) -> "Reference":
        corpus = peer.named(CORPUS)
        content = {
            "proposals": read_slots(peer.proposals("val")),
            "truth": read_slots(peer.true_objects("val")),
            "subsets": _subsets(peer),
            "corpus": read_json(corpus) if corpus else {},
        }
        return checked(cls, content, str(peer.path))

    @classmethod
    def load(cls, data: Path) -> "Reference":
        """From a peer's folder, or from a data folder that was imported from one."""
        if (data / FILE).is_file():
            return checked(cls, read_json(data / FILE), str(data / FILE))
        if (data / "data.json").is_file():
            raise InputError(
                "The official code's predictions name its own proposals, which a prepared folder may "
                "not share. Give its annotations/ folder as --data."
            )
        return cls.of_peer(PeerFolder(data))

    def require(self, task: str) -> None:
        needed = {
            "scannet_mask3d_val_attributes*.pt": self.proposals,
            "scannet_val_attributes.pt": self.truth,
            CORPUS: self.corpus or task != "scan2cap",
        }
        if task in BOX_TASKS and (missing := [name for name, present in needed.items() if not present]):
            raise InputError(f"To score {task}, the annotations/ folder needs {' and '.join(missing)}.")

    def proposal(self, scene_id: str, slot: int) -> Named | None:
        if (slots := self.proposals.get(scene_id)) is None:
            raise InputError(f"The annotations have no proposals for {scene_id} among the validation scenes.")
        if not 0 <= slot < len(slots.locs):
            return None
        return Named(slot, np.array(slots.locs[slot]), slots.objects[slot], not slots.valid[slot])

    def truth_of(
        self, task: str, scene_id: str, true_id: int, references: Sequence[int | str], kind: int | str
    ) -> dict[str, Any]:
        """An example's `truth`, from the fields that annotation rows and prediction rows share."""
        key = f"{scene_id}|{true_id}"
        try:
            if task not in BOX_TASKS:
                subsets = {"subsets": [SQA3D_TYPES[int(kind)]]} if task == "sqa3d" else {}
                return {"references": [str(references[0]), *map(str, references[1:])]} | subsets
            true = self.truth[scene_id]
            if task == "multi3dref":
                return {"boxes": [true.locs[int(i)] for i in references], "subsets": [str(kind)]}
            if task == "scan2cap":
                return {"boxes": [true.locs[true_id]], "references": self.corpus[key]}
            own = [self.subsets[key]] if self.subsets else []
            return {"boxes": [true.locs[true_id]], "label": true.objects[true_id], "subsets": own}
        except (LookupError, ValueError) as error:
            raise InputError(
                f"A row about object {true_id} of {scene_id} does not fit the annotations of {task} "
                f"({error}). Is it of that task, and of the validation split?"
            ) from error


def _subsets(peer: PeerFolder) -> dict[str, str]:
    """The official code writes its lookup at its first evaluation; before that, work it out as it does."""
    if lookup := peer.named(LOOKUP):
        try:
            return {
                f"{scene_id}|{true_id}": "multiple" if flag else "unique"
                for scene_id, objects in read_json(lookup).items()
                for true_id, flag in objects.items()
            }
        except AttributeError as error:
            raise InputError(f"{lookup} must map each scene to its objects.") from error
    downloads = Downloads([peer.path])
    rows = downloads.find(
        Wanted("ScanRefer_filtered_val.json", scanrefer.SOURCE, ("ScanRefer_filtered.json",))
    )
    if rows and (label_map := downloads.find(LABEL_MAP)):
        return scanrefer.subsets(json_rows(scanrefer.Description, rows), read_classes(label_map[0]))
    return {}
