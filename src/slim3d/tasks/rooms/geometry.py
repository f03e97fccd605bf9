"""What is true of the objects in a scene, from boxes, labels and colours alone."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slim3d.scene import Scene, Viewpoint
from slim3d.scene.boxes import aligned_sizes, turned
from slim3d.scene.colours import colour_name
from slim3d.tasks.rooms.catalog import Category, category_of

NEXT_TO = 0.4  # metres between two boxes, at most
NEAR = 1.0
SIDES = ("left", "right", "front", "behind")
_DEEPER_THAN_WIDE = ("bed", "bunk bed", "toilet", "file cabinet")


class Pose(NamedTuple):
    """A place on the plan and a unit heading."""

    x: float
    y: float
    dx: float
    dy: float

    @classmethod
    def looking(cls, start: list[float], at: list[float]) -> "Pose":
        angle = math.atan2(at[1] - start[1], at[0] - start[0])
        return cls(start[0], start[1], math.cos(angle), math.sin(angle))

    def sees(self, point: list[float]) -> tuple[float, float]:
        """How far a point is to the right, and how far ahead."""
        x, y = point[0] - self.x, point[1] - self.y
        return x * self.dy - y * self.dx, x * self.dx + y * self.dy

    def toward(self, side: str, point: list[float]) -> tuple[float, float]:
        """How far a point is toward one of the SIDES, and how far off that line."""
        right, ahead = self.sees(point)
        along, off = (right, ahead) if side in ("left", "right") else (ahead, right)
        return -along if side in ("left", "behind") else along, abs(off)


class Room:
    """A scene's classes and pairwise relations, as plain lists: questions read them an item at a time.

    A relation is indexed `[subject][other]`. Oriented boxes are first turned to their dominant direction.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.labels = [(label or "object").lower() for label in scene.labels]
        self.categories = [category_of(label) for label in self.labels]
        self.members: dict[Category, list[int]] = {}
        for row, category in enumerate(self.categories):
            self.members.setdefault(category, []).append(row)
        self.named: dict[str, list[int]] = {}  # every row that a name may mean
        for category, rows in self.members.items():
            for name in dict.fromkeys((*category.names, *category.looser, *(self.labels[r] for r in rows))):
                self.named.setdefault(name, []).extend(rows)
        # The classes worth asking about, or locating something by.
        self.groups = [
            rows for kind, rows in self.members.items() if kind.place != "shell" and kind.label != "object"
        ]
        self.things = [row for rows in self.groups for row in rows]
        self.walls = self.members.get(category_of("wall"), [])

        self._yaw = float(np.angle((np.exp(4j * scene.yaws) * scene.sizes[:, :2].max(1)).sum())) / 4
        centers, sizes = turned(scene.centers, -self._yaw), aligned_sizes(scene.sizes, scene.yaws - self._yaw)
        low, high = centers - sizes / 2, centers + sizes / 2
        self.centers: list[list[float]] = centers.tolist()
        self.sizes: list[list[float]] = sizes.tolist()
        self.low: list[float] = low.min(0).tolist()
        self.high: list[float] = high.max(0).tolist()
        self.middle = [(a + b) / 2 for a, b in zip(self.low, self.high, strict=True)]
        self._relate(centers.T, sizes.T, low.T, high.T)

    def _relate(self, centers: np.ndarray, sizes: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        shared = np.minimum(high[:, :, None], high[:, None]) - np.maximum(low[:, :, None], low[:, None])
        apart = np.minimum(shared, 0) ** 2
        plan_gap, gap = np.sqrt(apart[0] + apart[1]), np.sqrt(apart.sum(0))
        area, volume = sizes[0] * sizes[1] + 1e-6, sizes.prod(0)
        covered = np.maximum(shared[:2], 0).prod(0) / area[:, None] >= 0.5
        # Padded, so that a flat picture is above the couch that stands before its wall.
        padded = (sizes[0] + 0.1) * (sizes[1] + 0.1)
        stacked = np.maximum(shared[:2] + 0.1, 0).prod(0) >= 0.15 * np.minimum(padded[:, None], padded)
        bottom, top = low[2], high[2]
        rise = bottom[:, None] - top
        solid = np.array([category.place != "shell" for category in self.categories])
        pair = solid[:, None] & solid & ~np.eye(len(solid), dtype=bool)
        raised = bottom[:, None] > bottom + np.minimum(0.25, sizes[2] / 2)
        sunk = (volume[:, None] < 0.2 * volume) & (bottom[:, None] > bottom.min() + 0.4)
        on = pair & covered & raised & (rise < 0.13) & (area[:, None] < 1.5 * area)
        on &= ((rise > -0.2) & (top[:, None] > top - 0.03)) | sunk
        above = pair & stacked & ~on & (rise > -0.1) & (centers[2][:, None] > top) & raised
        tucked = pair & covered & ~on & (top[:, None] < top - 0.08) & (area[:, None] < 0.6 * area)
        under = on.T | above.T | (tucked & ~raised)
        next_to = pair & (gap <= NEXT_TO) & ~under & ~under.T
        between_centers = np.sqrt(((centers[:, :, None] - centers[:, None]) ** 2).sum(0))
        self.plan_gap: list[list[float]] = plan_gap.tolist()
        self.gap: list[list[float]] = gap.tolist()
        # As people judge it: the gap, and between things that touch, their centres.
        self.distance: list[list[float]] = (0.7 * gap + 0.3 * between_centers).tolist()
        # For each relation and subject, the rows to which it has that relation.
        self.links: dict[str, list[list[int]]] = {}
        matrices = {"on": on, "supporting": on.T, "above": above, "below": under & ~on.T, "next_to": next_to}
        for name, matrix in matrices.items():
            self.links[name] = [[] for _ in solid]
            for subject, other in np.argwhere(matrix).tolist():
                self.links[name][subject].append(other)

    @cached_property
    def rgb(self) -> list[list[float]]:
        return self.scene.colors.tolist()

    def colour(self, row: int) -> str | None:
        return None if math.isnan(self.rgb[row][0]) else colour_name(self.rgb[row])

    def peers(self, row: int) -> list[int]:
        return self.members[self.categories[row]]

    def nearest(self, row: int, among: list[int]) -> int:
        return min(among, key=self.distance[row].__getitem__)

    def clearance(self, row: int, axis: int, sign: int) -> float:
        """The space from an object to the room's edge, one way along x or y."""
        edge = self.high[axis] if sign > 0 else self.low[axis]
        return sign * (edge - self.centers[row][axis]) - self.sizes[row][axis] / 2

    def clearances(self, row: int) -> list[float]:
        """The space to the nearer edge along x, and along y."""
        return [min(self.clearance(row, axis, 1), self.clearance(row, axis, -1)) for axis in (0, 1)]

    def facing(self, row: int) -> Pose:
        """At an object, heading as one does who looks at its front.

        A seat fronts the table that it is at; anything else has its back, mostly a long side, to a wall.
        """
        center, size, category = self.centers[row], self.sizes[row], self.categories[row]
        if "seat" in category.looser:
            tables = [r for r in self.named.get("table", ()) if self.gap[row][r] < NEXT_TO]
            if tables:
                host = self.nearest(row, tables)
                offsets = [center[axis] - self.centers[host][axis] for axis in (0, 1)]
                axis = max((0, 1), key=lambda a: abs(offsets[a]) - self.sizes[host][a] / 2)
                return self._heading(row, axis, 1 if offsets[axis] > 0 else -1)
        shape = math.log((size[0] + 0.05) / (size[1] + 0.05))
        shape *= -1.5 if category.label in _DEEPER_THAN_WIDE else 1.5
        ways = [(axis, sign) for axis in (0, 1) for sign in (1, -1)]
        return self._heading(row, *min(ways, key=lambda w: self.clearance(row, *w) + (shape, -shape)[w[0]]))

    def _heading(self, row: int, axis: int, sign: int) -> Pose:
        return Pose(self.centers[row][0], self.centers[row][1], sign * (1 - axis), sign * axis)

    def beyond(self, row: int, anchor: int, view: Pose) -> dict[str, float]:
        """For each of the anchor's SIDES as `facing` sees them, how squarely an object is there: above 0."""
        right, ahead = view.sees(self.centers[row])
        width, depth = self.sizes[anchor][:2] if view.dy else self.sizes[anchor][1::-1]
        across, along = abs(right) - width / 2, abs(ahead) - depth / 2
        return {
            "left": -right - width / 2 - max(along, 0) * 0.7,
            "right": right - width / 2 - max(along, 0) * 0.7,
            "front": -ahead - depth / 2 - max(across, 0) * 1.2,
            "behind": ahead - depth / 2 - max(across, 0) * 1.2,
        }

    def off_line(self, row: int, first: int, second: int) -> float:
        """How far an object is from the line between two others; infinite unless it is between its ends."""
        start, end = self.centers[first], self.centers[second]
        right, ahead = Pose.looking(start, end).sees(self.centers[row])
        length = math.dist(start[:2], end[:2])
        return abs(right) if length > 0.5 and 0.07 * length < ahead < 0.93 * length else math.inf

    def viewpoint(self, pose: Pose) -> Viewpoint:
        """A pose in the coordinates of the scene's file."""
        ours = turned(np.array([(pose.x, pose.y, self.low[2]), (pose.dx, pose.dy, 0.0)]), self._yaw)
        position, forward = self.scene.frame.points_out(ours).tolist()
        return Viewpoint(tuple(position), tuple(forward))
