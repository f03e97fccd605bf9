"""From a model's reply to what users and scorers get."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from slim3d.display import notebook_picture, spelt
from slim3d.prompt.question import Question
from slim3d.scene import Scene, SceneObject
from slim3d.tasks.example import some_objects

if TYPE_CHECKING:
    from slim3d.model.inference import Reply

CANDIDATES = 5


@dataclass(frozen=True)
class Match(SceneObject):
    """An object in an answer. One that generated text merely mentions has no probability."""

    probability: float | None = None


@dataclass(frozen=True)
class Answer:
    text: str
    found: bool = True  # False if probably nothing fits
    objects: tuple[Match, ...] = ()
    candidates: tuple[Match, ...] = ()  # the runners-up, best first
    question: Question | None = field(default=None, compare=False, repr=False)  # which pictures need

    @property
    def verdict(self) -> str:
        """The text, with a warning where it names an object that probably does not fit."""
        return self.text if self.found or not self.objects else f"Probably nothing fits. Closest: {self.text}"

    def to_json(self) -> dict[str, Any]:
        fields = asdict(replace(self, question=None))
        del fields["question"]
        return fields

    def __str__(self) -> str:
        return self.text

    def _repr_png_(self) -> bytes | None:
        if self.question is None:
            return None
        return notebook_picture(lambda pictures: pictures.draw_answer(self))


def best_object(scene: Scene, reply: "Reply") -> Answer:
    """The probability that the objects leave over is that of an answer which names none."""
    chances = np.exp(reply.first.astype(float))
    best, *others = _matches(scene, _ranked(reply.first)[: 1 + CANDIDATES], chances)
    return Answer(best.name, bool(chances.sum() >= 0.5), (best,), tuple(others))


def fitting_objects(scene: Scene, is_target: np.ndarray) -> Answer:
    ranked = _ranked(is_target)
    count = int((is_target >= 0.5).sum())
    chosen, others = ranked[:count], ranked[count : count + CANDIDATES]
    text = spelt(some_objects(chosen), scene)
    return Answer(text, count > 0, _matches(scene, chosen, is_target), _matches(scene, others, is_target))


def said(scene: Scene, reply: "Reply", capitalise: bool) -> Answer:
    rows = list(dict.fromkeys(row for row in mentioned_rows(reply) if row is not None))
    text = spell(reply, lambda _, row: "an unknown object" if row is None else scene.name(row), capitalise)
    return Answer(text, objects=tuple(Match(**vars(scene.objects[row])) for row in rows))


def mentioned_rows(reply: "Reply") -> list[int | None]:
    """In order; None for an identifier that no object of the scene has."""
    rows = {slot: row for row, slot in enumerate(reply.slots.tolist())}
    return [rows.get(part) for part in reply.parts if isinstance(part, int)]


def spell(reply: "Reply", name: Callable[[int, int | None], str], capitalise: bool) -> str:
    """The generated text, with `name(slot, row)` for each mention."""
    rows = iter(mentioned_rows(reply))
    pieces: list[str] = []
    for part in reply.parts:
        if isinstance(part, int):
            piece = name(part, next(rows))
        elif capitalise:  # for models that know no capitals
            piece = re.sub(r"(?<=[.!?] )\w" + ("" if pieces else r"|^\w"), lambda m: m[0].upper(), part)
        else:
            piece = part
        pieces.append(piece)
    return "".join(pieces).strip()


def _ranked(values: np.ndarray) -> list[int]:
    """Best first. Rounding keeps the last digits, which vary with the batch, from choosing between twins."""
    return np.argsort(-values.round(5), kind="stable").tolist()


def _matches(scene: Scene, rows: Sequence[int], chances: np.ndarray) -> tuple[Match, ...]:
    return tuple(Match(**vars(scene.objects[row]), probability=float(chances[row])) for row in rows)
