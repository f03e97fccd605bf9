"""One question about one scene, and what is known of its answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from slim3d.scene import Scene, Viewpoint

# Text, with mentions of objects by their row in the scene: ("It is next to ", 4, ".").
# A mention is never spelt inside a string, so nothing that a user types can become one.
Phrase = tuple[str | int, ...]
Kind = Literal["find", "find_all", "describe", "ask"]


@dataclass(frozen=True, eq=False)
class Example:
    """`text` is the bare description or question, or for `describe` the object alone: `(4,)`.

    The model's own wording for the `kind` goes round it, unless it is `verbatim`: a whole instruction.
    """

    scene: Scene
    kind: Kind
    text: Phrase
    answer: Phrase = ()  # what training teaches
    viewpoint: Viewpoint | None = None
    verbatim: bool = False
    key: str = ""  # unique in its task and split
    # For the side loss, by role, the rows that have it. A role that is left out is unknown.
    # "target": what is asked for; "peer": all of the class asked for; "anchor": what it is located by.
    roles: Mapping[str, Sequence[int]] = field(default_factory=dict)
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
