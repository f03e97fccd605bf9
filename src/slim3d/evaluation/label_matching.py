"""The floor that a model must beat: read the first label in the sentence, and ignore the rest."""

import re
from collections.abc import Sequence

import numpy as np

from slim3d.tasks.example import Example
from slim3d.tasks.prediction import Prediction

NAME = "label-matching"


class LabelMatching:
    """Takes the highest-scored object of that label, or of the scene if none is named. It writes no text."""

    fingerprint = NAME

    def check(self, examples: Sequence[Example]) -> None:
        """Any scene will do."""

    def predict(self, examples: Sequence[Example]) -> list[Prediction]:
        return [_predict(example) for example in examples]


def _predict(example: Example) -> Prediction:
    scene = example.scene
    sentence = " ".join(part for part in example.text if isinstance(part, str)).lower()
    places = [
        (found.start(), -len(label), label)
        for label in set(scene.labels)
        if label and (found := re.search(rf"\b{re.escape(label.lower())}(e?s)?\b", sentence))
    ]
    ranked = np.argsort(-np.nan_to_num(scene.scores), kind="stable")
    matches = [row for row in ranked if places and scene.labels[row] == min(places)[2]]
    rows = {"find": (matches or list(ranked))[:1], "find_all": matches}.get(example.kind, [])
    text = ", ".join(scene.labels[row] or "object" for row in rows)
    return Prediction(example.key, scene.scene_id, text, tuple(scene.ids[row] for row in rows))
