"""What a model is asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from slim3d.scene import Scene, Viewpoint

# Text, with mentions of objects by their row in the scene: ("It is next to ", 4, ".").
# A mention is never spelt inside a string, so nothing that a user types can become one.
Phrase = tuple[str | int, ...]
Kind = Literal["find", "find_all", "describe", "ask"]
# "target": what is asked for; "peer": all of the class asked for; "anchor": what it is located by.
ROLES = ("target", "peer", "anchor")


@dataclass(frozen=True, eq=False)
class Question:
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
    roles: Mapping[str, Sequence[int]] = field(default_factory=dict)  # rows by role; one left out is unknown

    @property
    def name(self) -> str:
        """How an error points at it."""
        words = "".join(part for part in self.text if isinstance(part, str))
        return f"{self.key or repr(words[:40])} (scene {self.scene.scene_id})"
