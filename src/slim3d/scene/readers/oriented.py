"""Scenes from boxes that may be turned any way, as RoomPlan and Replica write them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slim3d.errors import InputError
from slim3d.scene.boxes import turned
from slim3d.scene.frame import Frame
from slim3d.scene.scene import ObjectId, Scene

_UPRIGHT = np.cos(np.radians(5))


@dataclass(frozen=True)
class OrientedBox:
    id: ObjectId
    label: str | None
    center: np.ndarray
    size: np.ndarray  # along its own axes
    axes: np.ndarray  # [3, 3], one in each column
    score: float = np.nan


def scene_of(boxes: Sequence[OrientedBox], name: str, frame: Frame) -> Scene:
    upright = [_upright(box, Frame(up=frame.up), name) for box in boxes]
    return Scene.from_arrays(
        [box.center for box in boxes],
        [size for size, _ in upright],
        [box.label for box in boxes],
        ids=[box.id for box in boxes],
        yaws=[yaw for _, yaw in upright],
        scores=[box.score for box in boxes],
        scene_id=name,
        **vars(frame),
    )


def _upright(box: OrientedBox, frame: Frame, name: str) -> tuple[np.ndarray, float]:
    """The size and yaw of the same box, or of the upright one around it if it leans."""
    if (box.size < 0).any() or not np.allclose(box.axes.T @ box.axes, np.eye(3), atol=0.02):
        raise InputError(f"Scene {name!r}: {box.label} [{box.id}] has a negative size or a bad rotation.")
    axes = frame.points_in(box.axes.T)
    vertical = int(np.abs(axes[:, 2]).argmax())
    first, second = (axis for axis in range(3) if axis != vertical)
    yaw = float(np.arctan2(axes[first, 1], axes[first, 0]))
    leans = abs(axes[vertical, 2]) < _UPRIGHT
    size = box.size @ np.abs(turned(axes, -yaw)) if leans else box.size[[first, second, vertical]]
    return frame.sizes_out(size), yaw
