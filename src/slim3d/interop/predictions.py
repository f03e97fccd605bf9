"""The official code's `preds_epoch*_step*_TASK.json`, made ready for scoring."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from slim3d.errors import InputError
from slim3d.interop.peer_files import IDENTIFIER
from slim3d.interop.reference import BOX_TASKS, Reference
from slim3d.metrics.attempt import Attempt
from slim3d.tasks.benchmarks.downloads import checked

TASKS = (*BOX_TASKS, "scanqa", "sqa3d")


class _Row(BaseModel):
    scene_id: str
    pred: str
    gt_id: int
    pred_id: int = 0
    ref_captions: list[int | str] = []
    type_info: int | str = 0


def is_peers(rows: Sequence[Any]) -> bool:
    return bool(rows) and isinstance(rows[0], dict) and "pred" in rows[0]


def peer_attempts(task: str, content: Sequence[Any], path: Path, data: Path) -> list[Attempt]:
    """The rows carry their own references, so only tasks with boxes read `data`."""
    if task not in TASKS:
        raise InputError(f"The official code's predictions can be scored for {', '.join(TASKS)}, not {task}.")
    rows = [checked(_Row, row, f"{path}, row {number}") for number, row in enumerate(content, 1)]
    reference = Reference.load(data) if task in BOX_TASKS else Reference()
    reference.require(task)

    def attempt(row: _Row) -> Attempt:
        truth = reference.truth_of(task, row.scene_id, row.gt_id, row.ref_captions, row.type_info)
        if task not in BOX_TASKS:
            return Attempt(row.scene_id, row.pred, truth)
        subject, first, *named = (
            reference.proposal(row.scene_id, int(slot))
            for slot in (row.pred_id, 0, *IDENTIFIER.findall(row.pred))
        )
        return Attempt(row.scene_id, row.pred, truth, named, subject, first)

    if task != "scan2cap":
        return list(map(attempt, rows))
    latest = {f"{row.scene_id}|{row.gt_id}": attempt(row) for row in rows}  # one caption an object
    return [
        latest.get(key) or Attempt(key.partition("|")[0], "", {"references": captions, "missed": True})
        for key, captions in reference.corpus.items()
    ]
