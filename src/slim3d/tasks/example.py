"""One question about one scene, and what is known of its answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from slim3d.prompt.question import Kind as Kind
from slim3d.prompt.question import Phrase as Phrase
from slim3d.prompt.question import Question


@dataclass(frozen=True, eq=False)
class Example(Question):
    truth: Mapping[str, Any] = field(default_factory=dict)  # plain JSON that scoring needs


def mentions(phrase: Phrase) -> list[int]:
    return [part for part in phrase if isinstance(part, int)]


def one_object(row: int | None) -> Phrase:
    """The answer to `find`."""
    return ("No.",) if row is None else (int(row), ".")


def some_objects(rows: Sequence[int]) -> Phrase:
    """The answer to `find_all`: "No.", "Yes. A.", "Yes. A and B." or "Yes. A, B, and C."."""
    if not len(rows):
        return ("No.",)
    parts: list[str | int] = ["Yes. ", int(rows[0])]
    for place, row in enumerate(rows[1:], 2):
        parts += [", " if place < len(rows) else ", and " if len(rows) > 2 else " and ", int(row)]
    return (*parts, ".")
