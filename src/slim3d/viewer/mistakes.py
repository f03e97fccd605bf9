"""The rows of a predictions file that are wrong, each beside its truth."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slim3d.display import spelt
from slim3d.errors import InputError
from slim3d.evaluation.generated import marks
from slim3d.evaluation.journal import recorded_split
from slim3d.evaluation.scoring import attempts, has_answers, reporting_split
from slim3d.metrics.measure import Measure
from slim3d.metrics.protocol import DEFAULT
from slim3d.metrics.report import SCORINGS
from slim3d.scene import Scene
from slim3d.scene.boxes import aligned_boxes
from slim3d.tasks.example import Example
from slim3d.tasks.folder import DataFolder
from slim3d.tasks.prediction import Prediction, paired, predictions_from_json, read_rows

# The score that a row must get in full.
_JUDGES = {
    "scanrefer": "Acc@0.5",
    "multi3dref": "F1@0.5",
    "nr3d": "Acc",
    "sr3d": "Acc",
    "scanqa": "EM",
    "sqa3d": "EM",
}


class Mistake(NamedTuple):
    example: Example
    prediction: Prediction
    rows: list[int]  # the objects that the prediction names
    boxes: np.ndarray  # [T, 6]: the true objects, which need not be among the scene's
    truth: str


def read_mistakes(
    file: Path, data: Path, task: str | None = None, split: str | None = None, only: Scene | None = None
) -> list[Mistake]:
    """With `only`, the mistakes in the scene that has its id, which then also gets its points."""
    task = task or file.name.partition(".")[0]
    if task not in (*_JUDGES, "generated"):
        raise InputError(
            f"Cannot judge answers to a task {task!r}. Give --task: {', '.join(_JUDGES)} or generated."
        )
    folder = DataFolder(data)
    examples = folder.examples(
        task, split or recorded_split(file, task) or reporting_split(task, folder.splits())
    )
    if not has_answers(task, examples):
        raise InputError(f"This split of {task} has no answers to compare with.")
    pairs = paired(examples, predictions_from_json(read_rows(file), file))
    if only is not None:
        with_points = cache(lambda scene: replace(scene, points=only.points))
        pairs = [
            (replace(example, scene=with_points(example.scene)), prediction)
            for example, prediction in pairs
            if example.scene.scene_id == only.scene_id
        ]
    about = "" if only is None else f" about scene {only.scene_id!r}"
    if not pairs:
        raise InputError(f"{file} has no predictions{about}.")
    wrong = [_mistake(*pair) for pair, right in zip(pairs, _are_right(task, pairs), strict=True) if not right]
    if not wrong:
        raise InputError(
            f"All {len(pairs):,} predictions{about} in {file} are right: there is nothing to show."
        )
    return wrong


def _are_right(task: str, pairs: Sequence[tuple[Example, Prediction]]) -> list[bool]:
    if task == "generated":
        return [min(marks(*pair)) == 1 for pair in pairs]
    measure = SCORINGS[task].measure(attempts(*zip(*pairs, strict=True)), DEFAULT)[_JUDGES[task]]
    assert isinstance(measure, Measure)
    return (measure.combine(measure.counts) == 1).tolist()


def _mistake(example: Example, prediction: Prediction) -> Mistake:
    scene, truth, targets = example.scene, example.truth, list(example.roles.get("target", ()))
    known = set(map(str, scene.ids))
    rows = [scene.row_of(one) for one in dict.fromkeys(map(str, prediction.objects)) if one in known]
    boxes = np.reshape(truth["boxes"], (-1, 6)) if "boxes" in truth else aligned_boxes(scene)[targets]
    if example.kind == "ask":
        words = " / ".join(dict.fromkeys(truth.get("references") or truth["answers"]))
    elif example.kind == "describe":
        words = spelt(example.answer, scene)
    elif len(targets) == len(boxes):
        words = ", ".join(map(scene.name, targets)) or "nothing"
    else:
        words = truth.get("label") or f"{len(boxes)} objects"
    return Mistake(example, prediction, rows, boxes, words)
