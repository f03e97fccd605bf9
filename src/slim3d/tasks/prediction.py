"""A model's answer to one example, as a row of a predictions file."""

from dataclasses import dataclass

from slim3d.scene import ObjectId


@dataclass(frozen=True)
class Prediction:
    key: str  # the example's
    scene_id: str
    text: str  # the answer, with each mention of an object as its label
    objects: tuple[ObjectId | None, ...] = ()  # the ids mentioned, in order; None for one the scene lacks
    probability: float | None = None  # of the first object, where the model ranked them
    found: bool | None = None  # whether, ranking them, it thought that anything fits
