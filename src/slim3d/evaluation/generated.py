"""Scores on generated examples, whose answers were computed from the geometry."""

import re
from collections import defaultdict
from collections.abc import Sequence

from slim3d.scene import Scene
from slim3d.tasks.example import Example, Phrase, mentions
from slim3d.tasks.prediction import Prediction
from slim3d.tasks.rooms import stated_relations


def score(examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, float]:
    """By family: accuracy, but F1 for `find_all`, and for `describe` the share of true statements."""
    found: dict[str, list[float]] = defaultdict(list)
    for example, prediction in zip(examples, predictions, strict=True):
        found[example.truth["family"]] += marks(example, prediction)
    return {family: sum(values) / len(values) for family, values in sorted(found.items())}


def marks(example: Example, prediction: Prediction, shown: Scene | None = None) -> list[float]:
    """From 0 to 1, for each claim in the prediction. `shown` is the scene that the model saw, if another."""
    scene, wanted = shown or example.scene, mentions(example.answer)
    rows = [-1 if object_id is None else scene.row_of(object_id) for object_id in prediction.objects]
    if example.kind == "describe":  # one that states nothing is wrong
        stated = stated_relations(
            example.scene, mentions(example.text)[0], _phrase(prediction.text, scene, rows)
        )
        return [float(verdict) for verdict in stated or [False]]
    if example.kind == "find_all":
        return [2 * len({*rows} & {*wanted}) / (len({*rows}) + len(wanted)) if rows or wanted else 1.0]
    if example.kind == "find":
        declined = prediction.found is False or not rows
        return [float(rows[:1] == wanted if wanted else declined)]
    if wanted:
        return [float(rows[:1] == wanted)]
    return [float(prediction.text.lower().rstrip(".") in example.truth["answers"])]


def _phrase(text: str, scene: Scene, rows: Sequence[int]) -> Phrase:
    """Put the mentions back where the text has their labels or identifiers."""
    parts: list[str | int] = []
    for row in rows:
        label = re.escape(scene.labels[row] or "object")
        before, *after = re.split(rf"<OBJ\d+>|(?<!\w){label}(?!\w)", text, maxsplit=1)
        parts += [before, row]
        text = "".join(after)
    return (*parts, text)
