"""The paper's Figures 4 and 5, for one model or several side by side."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, PowerNorm
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from slim3d import display
from slim3d.display import Mark, printable
from slim3d.pictures.output import INK, STYLE
from slim3d.pictures.plan import asked, aspect, draw_plan, spread_labels, wrapped
from slim3d.scene import ObjectId

if TYPE_CHECKING:
    from slim3d.explanation import Explanation

_WIDTH = 10  # inches for each model
_MOST_WORDS = 28
_percent = FuncFormatter(lambda value, _: f"{100 * value:.3g}%")
_CLOSED = "#f1f2f4"
_HEAT = colormaps["viridis"].with_extremes(bad=_CLOSED)
_OPEN = LinearSegmentedColormap.from_list("open", [_CLOSED, display.SEEN, "#08306b"])


@rc_context(STYLE)
def draw_explanations(
    explanations: Sequence["Explanation"], names: Sequence[str] = (), object_id: ObjectId | None = None
) -> Figure:
    """`names` are the models'. The object whose attention is shown is by default each answer's own."""
    question = explanations[0].question
    plans = 0.41 * _WIDTH * aspect(question.scene) + 0.3
    figure = Figure((_WIDTH * len(explanations), plans + 4), layout="constrained")
    figure.suptitle(asked(question), size=12, weight="bold")
    parts = figure.subfigures(1, len(explanations), squeeze=False, wspace=0.04)[0]
    for part, one, name in zip(parts, explanations, names or [""] * len(parts), strict=True):
        part.suptitle(wrapped(f"{name or 'Answer'}: {one.answer.verdict}"), size=10.5)
        subject = one.subject if object_id is None else one.question.scene.row_of(object_id)
        _draw(part, one, subject, plans)
    spread_labels(figure)
    return figure


def _draw(part: SubFigure, explanation: "Explanation", subject: int, plans: float) -> None:
    scene = explanation.question.scene
    above, below = part.subfigures(2, 1, squeeze=False, height_ratios=[plans, 3.3])[:, 0]
    (from_answer, from_object), (mask, tokens, words) = above.subplots(1, 2), below.subplots(1, 3)
    name = printable(scene.name(subject), 28)

    chosen = [
        mark for mark in display.answer_marks(scene, explanation.answer) if mark.color == display.ANSWER
    ]
    _on_plan(from_answer, explanation, explanation.answer_to_objects, chosen)
    from_answer.set_title("Answer → objects")
    others = explanation.object_to_objects[subject].copy()
    own, others[subject] = others[subject], 0
    _on_plan(from_object, explanation, others, [Mark(subject, display.ANSWER, name)])
    from_object.set_title(f"{name} → other objects (to itself: {own:.0%})")

    shares = np.unique(explanation.mask[explanation.mask > 0])
    _matrix(mask, explanation, explanation.mask, cmap=_OPEN, vmin=0, vmax=1)
    mask.set_title("Mask" + (f" (light: open in {shares[0]:.0%} of the heads)" if len(shares) > 1 else ""))
    seen = np.ma.masked_where(explanation.mask == 0, explanation.attention)
    _matrix(
        tokens, explanation, seen, cmap=_HEAT, norm=PowerNorm(0.5, 0, np.quantile(seen.compressed(), 0.99))
    )
    tokens.set_title("Attention (grey: masked)")
    _words(words, explanation.words, explanation.object_to_words[subject])
    words.set_title(f"{name} → instruction")


def _on_plan(axes: Axes, explanation: "Explanation", weights: np.ndarray, marks: Sequence[Mark]) -> None:
    high = weights.max() or 1
    low = min(weights[weights > 0].min(initial=high), 0.9 * high)
    scale = ScalarMappable(Normalize(low, high), _HEAT)
    interest = weights - low - 0.12 * (high - low)  # the dimmest need no name
    fills = scale.to_rgba(np.ma.masked_equal(weights, 0), alpha=0.9)
    draw_plan(axes, explanation.question.scene, marks, explanation.question.viewpoint, fills, interest)
    bar = axes.figure.colorbar(
        scale, ax=axes, shrink=0.55, aspect=25, pad=0, ticks=MaxNLocator(4, steps=[1, 2, 5]), format=_percent
    )
    bar.outline.set_visible(False)


def _matrix(axes: Axes, explanation: "Explanation", values: np.ndarray, **colors: object) -> None:
    """As in the paper, without the system text."""
    from slim3d.masks.sequence import Segment  # here, so that drawing a scene needs no torch

    first = int((explanation.segments == Segment.SYSTEM).sum())
    segments = explanation.segments[first:]
    axes.imshow(values[first:, first:], interpolation="nearest", **colors)  # type: ignore[arg-type]
    named = [part for part in (Segment.OBJECTS, Segment.INSTRUCTION, Segment.ANSWER) if part in segments]
    middles = [np.flatnonzero(segments == part).mean() for part in named]
    axes.set_xticks(
        middles, [{Segment.INSTRUCTION: "instr.", Segment.ANSWER: "ans."}.get(p, "objects") for p in named]
    )
    axes.set_yticks(middles, [label.get_text() for label in axes.get_xticklabels()], rotation=90, va="center")
    axes.tick_params(length=0)
    for edge in np.flatnonzero(np.diff(segments)) + 0.5:
        axes.axhline(edge, color="white", lw=0.8)
        axes.axvline(edge, color="white", lw=0.8)


def _words(axes: Axes, words: Sequence[str], weights: np.ndarray) -> None:
    """In their order. Of a long instruction, the tokens that get most."""
    kept = np.sort(np.argsort(-weights, kind="stable")[:_MOST_WORDS])
    most = weights.max() or 1
    axes.barh(range(len(kept)), weights[kept], color=colormaps["YlOrRd"](0.15 + 0.75 * weights[kept] / most))
    labels = [printable(words[place], 20) or "·" for place in kept]
    axes.set_yticks(range(len(kept)), labels, size=8 if len(kept) < 20 else 6.5)
    axes.set(xlim=(0, 1.05 * most), ylim=(len(kept) - 0.4, -0.6))
    axes.xaxis.set(major_locator=MaxNLocator(4, steps=[1, 2, 5]), major_formatter=_percent)
    axes.tick_params("y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    if not weights.any():
        axes.text(
            0.5,
            0.5,
            "The mask hides the\ninstruction from objects.",
            color=INK,
            ha="center",
            transform=axes.transAxes,
        )
