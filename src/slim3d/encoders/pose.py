"""A scene as the model sees it: about its own middle and floor, and turned its own way."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from slim3d.scene import Scene, Viewpoint
from slim3d.scene.boxes import aligned_sizes, turned


@dataclass(frozen=True)
class Pose:
    """A scene's point p stands at `turned(p - origin, yaw)`."""

    origin: np.ndarray
    yaw: float

    def boxes(self, scene: Scene) -> np.ndarray:
        """Axis-aligned boxes `[N, 6]`, to the micrometre: finer digits depend on the file's frame."""
        centers = turned(scene.centers - self.origin, self.yaw)
        return np.hstack([centers, aligned_sizes(scene.sizes, scene.yaws + self.yaw)]).round(6)

    def viewer(self, scene: Scene, viewpoint: Viewpoint | None) -> np.ndarray:
        """Position and heading on the plan, `[x, y, fx, fy]`; zeros where there is no viewpoint."""
        if viewpoint is None:
            return np.zeros(4)
        position, forward = viewpoint.on_plan(scene.frame)
        return turned(np.stack([position - self.origin[:2], forward]), self.yaw).ravel()


@lru_cache(maxsize=64)
def pose_of(scene: Scene, align: bool) -> Pose:
    """With `align`, most boxes face along the axes, and the fuller side of the room lies towards +x."""
    yaw = 0.0
    if align and scene.yaws.any():
        yaw = -float(np.angle((scene.sizes[:, :2].max(1) * np.exp(4j * scene.yaws)).sum())) / 4
    rough = scene.centers.mean(0)
    centers, half = turned(scene.centers - rough, yaw), aligned_sizes(scene.sizes, scene.yaws + yaw) / 2
    low, high = (centers - half).min(0), (centers + half).max(0)
    middle = np.append((low + high)[:2] / 2, low[2])
    origin = rough + turned(middle, -yaw)
    if align and np.hypot(*middle[:2]) > 1e-6:
        # The small offset keeps rooms that are symmetric about a diagonal off the boundary.
        yaw -= np.pi / 2 * round(np.arctan2(-middle[1], -middle[0]) / (np.pi / 2) + 0.0123)
    return Pose(origin, yaw)
