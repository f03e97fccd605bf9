"""A posed RGB-D picture, and the way between its pixels and the room."""

from dataclasses import dataclass, replace

import numpy as np

NEAR = 0.1  # metres; a camera sees nothing closer


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole that looks along its z axis, with x to the right of the picture and y down."""

    intrinsics: np.ndarray  # [3, 3]
    pose: np.ndarray  # [4, 4], camera to world
    height: int
    width: int

    def rays(self, xyz: np.ndarray) -> np.ndarray:
        """Each point's pixel (x, y, 1) times its depth."""
        return (xyz - self.pose[:3, 3]) @ (self.intrinsics @ np.linalg.inv(self.pose[:3, :3])).T

    def project(self, xyz: np.ndarray, border: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points that fall in the picture: their indices, their pixels as (x, y), and their depths."""
        rays = self.rays(xyz)
        depth = np.maximum(rays[:, 2], NEAR)
        x, y = np.rint(rays[:, 0] / depth), np.rint(rays[:, 1] / depth)
        inside = (x >= border) & (x < self.width - border) & (y >= border) & (y < self.height - border)
        index = np.flatnonzero(inside & (depth > NEAR))
        return index, np.stack([x[index], y[index]], axis=1).astype(np.intp), depth[index]


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    color: np.ndarray  # [H, W, 3] uint8
    depth: np.ndarray  # [H, W] metres; 0 where there is none

    def visible(self, xyz: np.ndarray, tolerance: float, border: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The indices and pixels of the points whose depth is within a fraction `tolerance` of the view's."""
        index, pixels, depth = self.camera.project(xyz, border)
        measured = self.depth[pixels[:, 1], pixels[:, 0]]
        seen = np.abs(depth - measured) <= tolerance * measured
        return index[seen], pixels[seen]

    def points(self, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Every `step`th pixel that has a depth, as world coordinates and colours."""
        y, x = (step * index for index in np.nonzero(self.depth[::step, ::step]))
        rays = np.stack([x, y, np.ones_like(x)], axis=1) @ np.linalg.inv(self.camera.intrinsics).T
        return transformed(rays * self.depth[y, x, None], self.camera.pose), self.color[y, x]

    def posed(self, pose: np.ndarray) -> "View":
        return replace(self, camera=replace(self.camera, pose=pose))

    def moved(self, transform: np.ndarray) -> "View":
        """The same picture in a world that the rigid `transform` has moved."""
        return self.posed(transform @ self.camera.pose)


def transformed(xyz: np.ndarray, transform: np.ndarray) -> np.ndarray:
    return xyz @ transform[:3, :3].T + transform[:3, 3]
