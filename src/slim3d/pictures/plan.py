"""A room from above."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from slim3d import display
from slim3d.answers import Answer
from slim3d.display import Mark, printable
from slim3d.errors import InputError
from slim3d.pictures.output import FAINT, INK, STYLE
from slim3d.prompt.question import Question
from slim3d.scene import Scene, Viewpoint

_MOST_POINTS, _MOST_LABELS = 60_000, 100
_MOST_HOT_LABELS = 9
_MARGIN = 0.06  # of the room's longer side
_NUDGES = [(0, 0), (0, 9), (0, -9), (18, 0), (-18, 0), (0, 18), (0, -18)]  # points


@rc_context(STYLE)
def draw_scene(scene: Scene) -> Figure:
    return _alone(scene, (), None, printable(scene.scene_id), f"{len(scene):,} objects")


@rc_context(STYLE)
def draw_answer(answer: Answer) -> Figure:
    """The answer's objects and the runners-up, on the plan of the scene that it is about."""
    if (question := answer.question) is None:
        raise InputError("Only an answer that a SceneModel gave can be drawn.")
    marks = display.answer_marks(question.scene, answer)
    return _alone(question.scene, marks, question.viewpoint, asked(question), wrapped(answer.verdict))


def asked(question: Question) -> str:
    text = display.spelt(question.text, question.scene)
    return wrapped(f"Describe {text}" if question.kind == "describe" else f"“{text}”")


def wrapped(text: str) -> str:
    return textwrap.fill(printable(text, 210), 70)


def aspect(scene: Scene) -> float:
    """The height of a plan over its width, within what a page allows."""
    width, height = np.ptp(_limits(scene), axis=0)
    return float(np.clip(height / width, 0.5, 1.2))


def draw_plan(
    axes: Axes,
    scene: Scene,
    marks: Sequence[Mark],
    viewpoint: Viewpoint | None,
    fills: np.ndarray | None = None,
    interest: np.ndarray | None = None,
) -> None:
    """`fills` are RGBA, and by default the objects' own colours. With `interest`, the most get labels.

    Call `spread_labels` once the figure is complete.
    """
    outlines, shell = _footprints(scene), display.is_shell(scene)
    areas = scene.sizes[:, :2].prod(1)
    is_ground = shell & (scene.sizes[:, 2] < scene.sizes[:, :2].min(1))
    if fills is None:
        fills = to_rgba_array(display.tints(scene), 0.9 if scene.points is None and not marks else 0.4)
        fills[shell] = to_rgba("#c9ccd1")
        for mark in marks:
            fills[mark.row] = to_rgba(mark.color, 0.2 if mark.color == display.RUNNER_UP else 0.6)
    fills = fills.copy()
    fills[is_ground, 3] *= 0.15
    low, high = outlines.min((0, 1)), outlines.max((0, 1))
    axes.add_patch(Rectangle(tuple(low), *(high - low), fc="#f7f6f3", ec="#dddad2", lw=0.6, zorder=0))
    order = np.lexsort((-areas, ~shell))  # small things lie on top
    edges = np.where(is_ground[order, None], 0, to_rgba(FAINT))
    axes.add_collection(PolyCollection(list(outlines[order]), fc=fills[order], ec=edges, lw=0.5, zorder=2))
    if scene.points is not None:
        x, y, _ = scene.points.xyz[display.some_of(len(scene.points.xyz), _MOST_POINTS)].T
        axes.plot(x, y, ".", ms=1, mew=0, color=FAINT, alpha=0.4, zorder=1, rasterized=True)
    for mark in reversed(marks):
        width = 1.2 if mark.color == display.RUNNER_UP else 2
        axes.fill(*outlines[mark.row].T, fill=False, ec=mark.color, lw=width, zorder=3, gid="mark")

    tops = np.stack([scene.centers[:, 0], outlines[..., 1].max(1)], axis=1)
    for mark in marks[:_MOST_LABELS]:
        box = {"boxstyle": "round,pad=0.25", "fc": mark.color, "lw": 0}
        ink = INK if mark.color == display.RUNNER_UP else "white"
        _label(axes, mark.caption, tops[mark.row], 8, color=ink, weight="bold", size=7.5, bbox=box, zorder=6)
    unnamed = {mark.row for mark in marks} | set(np.flatnonzero(shell if interest is None else is_ground))
    rank, most = (areas + 1, _MOST_LABELS) if interest is None else (interest, _MOST_HOT_LABELS)
    for row in np.argsort(-rank, kind="stable")[:most]:
        if row not in unnamed and rank[row] > 0:
            box = {"boxstyle": "round,pad=0.12", "fc": "white", "alpha": 0.75, "lw": 0}
            at, lift = (scene.centers[row, :2], 0) if interest is None else (tops[row], 5)  # off the colour
            _label(axes, printable(scene.name(row)), at, lift, size=6.5, bbox=box, zorder=5)
    _frame(axes, scene, viewpoint)


def spread_labels(figure: Figure) -> None:
    """Move each label off those before it. One with no room is dropped, unless it is a mark's."""
    figure.set_layout_engine("constrained", h_pad=0.07)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for axes in figure.axes:
        taken: list[Bbox] = []
        for label in (text for text in axes.texts if isinstance(text, Annotation)):
            x, y = label.xyann
            home = label.get_window_extent().padded(2)
            for right, up in _NUDGES:
                place = home.translated(right * figure.dpi / 72, up * figure.dpi / 72)
                if not place.count_overlaps(taken):
                    label.xyann = (x + right, y + up)
                    taken.append(place)
                    break
            else:
                label.set_visible(label.get_fontweight() == "bold")


def _alone(scene: Scene, marks: Sequence[Mark], viewpoint: Viewpoint | None, title: str, text: str) -> Figure:
    figure = Figure((6, 6 * aspect(scene) + 0.6), layout="constrained")
    axes = figure.add_subplot()
    draw_plan(axes, scene, marks, viewpoint)
    figure.suptitle(title, size=10.5, weight="bold")
    axes.set_title(text)
    spread_labels(figure)
    return figure


def _label(axes: Axes, text: str, at: np.ndarray, lift: float, **style: object) -> None:
    centred = {"textcoords": "offset points", "ha": "center", "va": "center", "in_layout": False}
    axes.annotate(text, (at[0], at[1]), (0, lift), **centred | style)  # type: ignore[arg-type]


def _footprints(scene: Scene) -> np.ndarray:
    return display.corners(scene.centers, scene.sizes, scene.yaws)[:, :4, :2]


def _limits(scene: Scene, *more: np.ndarray) -> np.ndarray:
    points = np.vstack([*_footprints(scene), *more])
    margin = _MARGIN * max(np.ptp(points, axis=0).max(), 0.1)
    return np.stack([points.min(0) - margin, points.max(0) + margin])


def _frame(axes: Axes, scene: Scene, viewpoint: Viewpoint | None) -> None:
    """The speaker, and a scale bar in place of axes: those would be ours, not the file's."""
    pose = viewpoint.on_plan(scene.frame) if viewpoint else ()
    (left, bottom), (right, top) = _limits(scene, *pose[:1])
    span = max(right - left, top - bottom)
    if pose:
        (x, y), (ahead_x, ahead_y) = pose[0], 0.06 * span * pose[1]
        axes.arrow(x, y, ahead_x, ahead_y, width=0.005 * span, lw=0, color=display.SELECTED, zorder=7)
        axes.plot(x, y, "o", color=display.SELECTED, mec="white", ms=8, zorder=7)
    bar, start, level = 10 ** np.floor(np.log10(span / 3)), left + 0.055 * span, bottom + 0.02 * span
    axes.plot([start, start + bar], [level, level], color=INK, lw=1.5, solid_capstyle="butt")
    axes.text(start + bar, level, f"  {bar:g} m", va="center", size=7)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_axis_off()
