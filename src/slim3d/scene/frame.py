"""A file's units and up axis, and the way between them and ours: metres with z up."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from slim3d.errors import InputError

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
# Rotations, so that left stays left. A point in the file, times the matrix, has z up.
_TO_Z_UP = {"z": np.eye(3), "y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])}

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Frame:
    """A right-handed frame. Yaw, in radians anticlockwise about the up axis, is the same in every one."""

    units: str = "m"
    up: str = "z"

    def __post_init__(self) -> None:
        if self.units not in METRES:
            raise InputError(f"Unknown units {self.units!r}; use one of {', '.join(METRES)}.")
        if self.up not in _TO_Z_UP:
            raise InputError(f"Unknown up axis {self.up!r}; use z or y.")

    @property
    def matrix(self) -> np.ndarray:
        """`points_in` as a `[4, 4]` transform."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.points_in(np.eye(3)).T
        return matrix

    def points_in(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(points, dtype=float) @ _TO_Z_UP[self.up] * METRES[self.units]

    def points_out(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(points, dtype=float) @ _TO_Z_UP[self.up].T / METRES[self.units]

    def sizes_in(self, sizes: ArrayLike) -> np.ndarray:
        return np.asarray(sizes, dtype=float) @ np.abs(_TO_Z_UP[self.up]) * METRES[self.units]

    def sizes_out(self, sizes: ArrayLike) -> np.ndarray:
        return np.abs(self.points_out(sizes))


@dataclass(frozen=True)
class Viewpoint:
    """Where the speaker stands and which way they face, in the scene file's own coordinates."""

    position: Vector
    forward: Vector

    def __post_init__(self) -> None:
        for name in ("position", "forward"):
            given = getattr(self, name)
            try:
                vector = tuple(map(float, given))
            except (TypeError, ValueError):
                vector = ()
            if len(vector) != 3 or not all(map(math.isfinite, vector)):
                raise InputError(f"A viewpoint's {name} must be three finite numbers, not {given!r}.")
            object.__setattr__(self, name, vector)

    def on_plan(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The position in metres and the unit heading, both as (x, y) with z up."""
        forward = frame.points_in(self.forward)
        level = np.hypot(*forward[:2])
        if level <= 1e-6 * np.linalg.norm(forward):
            raise InputError(
                f"The viewpoint's forward {self.forward} has no horizontal part ({frame.up} is up)."
            )
        return frame.points_in(self.position)[:2], forward[:2] / level
