"""One answer beside what is true of it: all that a metric sees, whoever made the prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slim3d.scene import ObjectId


@dataclass(frozen=True, eq=False)
class Named:
    """An object that an answer names."""

    id: ObjectId
    box: np.ndarray
    label: str | None = None
    discarded: bool = False  # a proposal that de-duplication hid from the model


@dataclass(frozen=True)
class Attempt:
    scene_id: str
    text: str
    # "boxes" and "label" of the true objects; "references"; "subsets" of the benchmark that the row is in;
    # "missed" for an object to describe that no proposal claims.
    truth: Mapping[str, Any] = field(default_factory=dict)
    named: Sequence[Named | None] = ()  # None is an identifier that the scene lacks
    subject: Named | None = None  # the object that was to be described
    first: Named | None = None  # proposal 0, on which the official code falls back
    probability: float | None = None

    @property
    def true_boxes(self) -> np.ndarray:
        return np.array(self.truth.get("boxes", ()), dtype=float).reshape(-1, 6)
