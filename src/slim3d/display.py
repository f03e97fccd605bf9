"""What the viewer, the plots and notebooks share: colours, captions and the corners of boxes."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from slim3d.scene import Scene

if TYPE_CHECKING:
    from slim3d.answers import Answer
    from slim3d.prompt.question import Phrase

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
ANSWER, RUNNER_UP, TRUTH, SELECTED, SEEN = "#d55e00", "#e69f00", "#009e73", "#0072b2", "#56b4e9"
_WORTH_MARKING = 0.02  # a runner-up's probability
_SHELL = ("wall", "walls", "floor", "ceiling")
# A box's lower corners in order round it, then those above them.
UNIT_BOX = np.array([(x, y, z) for z in (-1, 1) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]) / 2


class Mark(NamedTuple):
    """An object that is picked out."""

    row: int
    color: str
    caption: str


def answer_marks(scene: Scene, answer: "Answer") -> list[Mark]:
    likely = [match for match in answer.candidates if (match.probability or 0) >= _WORTH_MARKING]
    return [
        Mark(scene.row_of(match.id), color, printable(match.name) + percent(match.probability))
        for color, matches in ((ANSWER, answer.objects), (RUNNER_UP, likely))
        for match in matches
    ]


def percent(probability: float | None) -> str:
    return "" if probability is None else f" {probability:.0%}"


def printable(text: str, limit: int = 40) -> str:
    """One short line, without the control characters that fonts and SVG refuse."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def spelt(phrase: "Phrase", scene: Scene) -> str:
    return "".join(part if isinstance(part, str) else scene.name(part) for part in phrase)


def is_shell(scene: Scene) -> np.ndarray:
    """The room's walls, floor and ceiling, which would hide all else if they were drawn like it."""
    return np.array([(label or "").lower() in _SHELL for label in scene.labels])


def tints(scene: Scene) -> np.ndarray:
    """Each object's own colour `[N, 3]`, 0 to 1, and paled so that marks stand out."""
    return 0.55 + 0.45 * np.nan_to_num(scene.colors, nan=160) / 255


def corners(centers: np.ndarray, sizes: np.ndarray, yaws: np.ndarray) -> np.ndarray:
    """`[N, 8, 3]`, in the order of `UNIT_BOX`."""
    offsets = UNIT_BOX * sizes[:, None]
    plan = (offsets[..., 0] + 1j * offsets[..., 1]) * np.exp(1j * yaws)[:, None]
    return centers[:, None] + np.stack([plan.real, plan.imag, offsets[..., 2]], axis=-1)


def some_of(count: int, most: int) -> np.ndarray | slice:
    """An index that picks at most `most` of `count` points, the same ones each time."""
    return slice(None) if count <= most else np.random.default_rng(0).choice(count, most, replace=False)


def notebook_picture(draw: Callable[[Any], Any]) -> bytes | None:
    """The figure that `draw` makes with `slim3d.pictures`. On None, a notebook shows the plain repr."""
    if find_spec("matplotlib") is None:
        return None
    pictures = import_module("slim3d.pictures")
    return pictures.png(draw(pictures))
