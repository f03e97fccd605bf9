"""A model's answer to one example, as a row of a predictions file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, StrictInt, StrictStr, ValidationError

from slim3d.errors import InputError, problems
from slim3d.files import read_json, read_jsonl, read_text
from slim3d.scene import ObjectId
from slim3d.tasks.example import Example


@dataclass(frozen=True)
class Prediction:
    key: str  # the example's
    scene_id: str
    text: str  # the answer, with each mention of an object as its label
    objects: tuple[ObjectId | None, ...] = ()  # the ids mentioned, in order; None for one the scene lacks
    probability: float | None = None  # of the first object, where the model ranked them
    found: bool | None = None  # whether, ranking them, it thought that anything fits


class _Row(BaseModel, coerce_numbers_to_str=True):
    key: str = Field(validation_alias=AliasChoices("key", "question_id"))
    scene_id: str = ""
    text: str
    objects: tuple[StrictInt | StrictStr | None, ...] = ()
    probability: float | None = Field(None, ge=0, le=1 + 1e-5)
    found: bool | None = None


def prediction_from_json(row: Any, where: str) -> Prediction:
    try:
        return Prediction(**vars(_Row.model_validate(row)))
    except ValidationError as error:
        raise InputError(f"{where} is not a prediction: {problems(error)}") from error


def read_rows(path: Path) -> list[Any]:
    """The rows of a predictions file: one JSON list, or an object on each line."""
    return read_json(path) if read_text(path).lstrip().startswith("[") else list(read_jsonl(path))


def predictions_from_json(rows: Iterable[Any], path: Path) -> list[Prediction]:
    return [prediction_from_json(row, f"{path}, row {number},") for number, row in enumerate(rows, 1)]


def paired(
    examples: Sequence[Example], predictions: Iterable[Prediction]
) -> list[tuple[Example, Prediction]]:
    """Each example that has a prediction, with it, in the examples' order."""
    scene_ids, by_key = {example.key: example.scene.scene_id for example in examples}, {}
    for prediction in predictions:
        key = prediction.key
        if key not in scene_ids or prediction.scene_id not in ("", scene_ids[key]):
            raise InputError(f"No example fits the prediction {key!r}. Check --task, --split and --data.")
        if key in by_key:
            raise InputError(f"There are two predictions for {key!r}.")
        by_key[key] = prediction
    return [(example, by_key[example.key]) for example in examples if example.key in by_key]
