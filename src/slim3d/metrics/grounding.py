"""Scores for finding objects: ScanRefer, Nr3D and Sr3D, and Multi3DRefer."""

from collections.abc import Sequence

import numpy as np

from slim3d.metrics.attempt import Attempt, Named
from slim3d.metrics.measure import Measure, calibration_error, mean
from slim3d.metrics.protocol import Protocol
from slim3d.scene.boxes import box_iou

THRESHOLDS = (0.25, 0.5)


def named(attempt: Attempt, protocol: Protocol) -> list[Named | None]:
    """The objects that count as the answer. None is a wrong one."""
    if protocol.lenient_ids:
        return [one for one in attempt.named if one]
    distinct = {one and one.id: one for one in attempt.named}
    return [None if one is None or one.discarded else one for one in distinct.values()]


def chosen(attempt: Attempt, protocol: Protocol) -> Named | None:
    return next(iter(named(attempt, protocol)), attempt.first if protocol.lenient_ids else None)


def overlap(one: Named | None, attempt: Attempt) -> float:
    return float(box_iou(one.box[None], attempt.true_boxes).max(initial=0)) if one else 0.0


def scanrefer(attempts: Sequence[Attempt], protocol: Protocol) -> dict[str, Measure]:
    choices = [chosen(attempt, protocol) for attempt in attempts]
    ious = np.array(list(map(overlap, choices, attempts)))
    accuracy = {f"Acc@{threshold}": mean(ious >= threshold) for threshold in THRESHOLDS}
    return accuracy | _diagnostics(attempts, choices, ious >= THRESHOLDS[-1])


def referit3d(attempts: Sequence[Attempt], protocol: Protocol) -> dict[str, Measure]:
    """Boxes are compared, not ids: scene0217_00 lists each object twice, and either copy is right."""
    choices = [chosen(attempt, protocol) for attempt in attempts]
    correct = np.array(
        [
            one is not None and np.allclose(one.box, attempt.true_boxes[0], rtol=0, atol=1e-9)
            for one, attempt in zip(choices, attempts, strict=True)
        ]
    )
    return {"Acc": mean(correct)} | _diagnostics(attempts, choices, correct)


def _diagnostics(
    attempts: Sequence[Attempt], choices: Sequence[Named | None], correct: np.ndarray
) -> dict[str, Measure]:
    measures = {}
    labels, found = [a.truth.get("label") for a in attempts], [one and one.label for one in choices]
    if all(labels) and any(found):
        measures["right class"] = mean([a == b for a, b in zip(labels, found, strict=True)])
    probabilities = [attempt.probability for attempt in attempts if attempt.probability is not None]
    if len(probabilities) == len(attempts):
        measures["ECE"] = calibration_error(probabilities, correct)
    return measures


def multi3dref(attempts: Sequence[Attempt], protocol: Protocol) -> dict[str, Measure]:
    scores = np.array([_f1(named(attempt, protocol), attempt.true_boxes) for attempt in attempts])
    return {f"F1@{threshold}": mean(column) for threshold, column in zip(THRESHOLDS, scores.T, strict=True)}


def _f1(answer: Sequence[Named | None], true_boxes: np.ndarray) -> list[float]:
    """At each threshold, after the one-to-one matching with the highest total IoU."""
    from scipy.optimize import linear_sum_assignment

    if not (total := len(answer) + len(true_boxes)):
        return [1.0] * len(THRESHOLDS)
    ious = box_iou(np.array([one.box for one in answer if one]).reshape(-1, 6), true_boxes)
    matched = ious[linear_sum_assignment(ious, maximize=True)]
    return [2 * (matched >= threshold).sum() / total for threshold in THRESHOLDS]
