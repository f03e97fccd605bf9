"""A room's surface, cut into small smooth patches, and the floor, ceiling and walls among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import minimum_spanning_tree

from slim3d.scene.boxes import turned_box
from slim3d.scene.surface import group_means, local_shape

VOXEL = 0.025  # metres between the points of a room
_COARSENESS, _FEWEST = 0.2, 8


@dataclass(frozen=True, eq=False)
class Room:
    """Points in metres with z up. Objects are made of whole patches."""

    xyz: np.ndarray  # [P, 3]
    colors: np.ndarray  # [P, 3]
    patches: np.ndarray  # [P], each point's patch
    areas: np.ndarray  # [S], each patch's number of points
    touching: sparse.csr_array  # [S, S]
    floor: float  # its height
    yaw: float  # of the main walls, within 45 degrees of zero
    structure: list[tuple[str, np.ndarray]]  # the floor, ceiling and walls: a label and `[S]` bool

    @classmethod
    def from_points(cls, xyz: np.ndarray, colors: np.ndarray) -> "Room":
        near, distances, axes = local_shape(xyz, 14)
        normals = axes[:, :, 0]
        linked = distances[:, 1:8] < max(2.5 * VOXEL, 2 * np.median(distances[:, 7]))
        a, b = np.nonzero(linked)[0], near[:, 1:8][linked]
        bend = 1 - np.abs((normals[a] * normals[b]).sum(1))
        contrast = np.abs(colors[a].astype(np.int16) - colors[b]).mean(1) / 255
        patches = _patches(sparse.csr_array((bend + 0.3 * contrast + 1e-6, (a, b)), shape=(len(xyz),) * 2))
        areas = np.bincount(patches)
        touching = sparse.csr_array(
            (np.ones(len(a), bool), (patches[a], patches[b])), shape=(len(areas),) * 2
        )
        upright = normals[np.abs(normals[:, 2]) < 0.2]
        yaw = float(np.angle(((upright[:, 0] + 1j * upright[:, 1]) ** 4).sum())) / 4
        floor = _floor_height(xyz, normals)
        structure = _structure(xyz - (0, 0, floor), normals, patches)
        return cls(xyz, colors, patches, areas, touching + touching.T, floor, yaw, structure)

    def points_of(self, patches: np.ndarray) -> np.ndarray:
        """The indices of the points of the patches, which are `[S]` bool."""
        return self._members[np.flatnonzero(patches)].indices

    @cached_property
    def _members(self) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(self.xyz), bool), (self.patches, np.arange(len(self.xyz)))))

    def box(self, points: np.ndarray) -> tuple[np.ndarray, float]:
        """The box around some of the points, and its yaw: the room's, unless another fits much better."""
        xyz = self.xyz[points]
        yaws = self.yaw + np.radians(np.arange(-45, 45, 5))
        sides = np.concatenate([yaws, yaws + np.pi / 2])
        spans = np.ptp(xyz[:: len(xyz) // 500 + 1, :2] @ [np.cos(sides), np.sin(sides)], axis=0) + VOXEL
        footprints = spans.reshape(2, -1).prod(0) * np.where(yaws == self.yaw, 0.8, 1)
        yaw = float(yaws[footprints.argmin()])
        box = turned_box(xyz, yaw)
        return np.concatenate([box[:3], np.maximum(box[3:], VOXEL)]), yaw

    def built_of(self, *labels: str) -> np.ndarray:
        """Which patches belong to the structure that has these labels."""
        parts = [patches for label, patches in self.structure if label in labels]
        return np.any([np.zeros(len(self.areas), bool), *parts], axis=0)


def _patches(graph: sparse.csr_array) -> np.ndarray:
    """Felzenszwalb and Huttenlocher's segmentation, along the graph's spanning tree."""
    tree = minimum_spanning_tree(graph).tocoo()
    order = tree.data.argsort(kind="stable")
    edges = list(
        zip(tree.row[order].tolist(), tree.col[order].tolist(), tree.data[order].tolist(), strict=True)
    )
    sets, limits = DisjointSet(range(graph.shape[0])), [_COARSENESS] * graph.shape[0]
    skipped = []
    for a, b, weight in edges:
        if weight <= min(limits[sets[a]], limits[sets[b]]):
            sets.merge(a, b)
            limits[sets[a]] = weight + _COARSENESS / sets.subset_size(a)
        else:
            skipped.append((a, b))
    for a, b in skipped:
        if min(sets.subset_size(a), sets.subset_size(b)) < _FEWEST:
            sets.merge(a, b)
    return np.unique([sets[point] for point in range(graph.shape[0])], return_inverse=True)[1]


def _floor_height(xyz: np.ndarray, normals: np.ndarray) -> float:
    """The lowest level that has a good share of the flat surface."""
    heights = np.sort(xyz[np.abs(normals[:, 2]) > 0.95, 2])
    if not len(heights):
        return float(xyz[:, 2].min())
    above = np.searchsorted(heights, heights + 0.1) - np.arange(len(heights))
    first = int((above >= 0.15 * above.max()).argmax())
    return float(np.median(heights[first : np.searchsorted(heights, heights[first] + 0.2)]))


def _structure(xyz: np.ndarray, normals: np.ndarray, patches: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """For points whose floor is at z = 0."""
    areas, centers = np.bincount(patches) * VOXEL**2, group_means(patches, xyz)
    moments = group_means(patches, (normals[:, :, None] * normals[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    facing = np.linalg.eigh(moments)[1][:, :, 2]
    flat, top = moments[:, 2, 2] > 0.7, float(np.quantile(xyz[:, 2], 0.99))
    levels = {
        "floor": (centers[:, 2] < 0.03) | flat & (centers[:, 2] < 0.15),
        "ceiling": flat & (centers[:, 2] > max(2.0, top - 0.6)),
    }
    found = [(label, chosen) for label, chosen in levels.items() if areas[chosen].sum() > 0.5]
    upright = (moments[:, 2, 2] < 0.15) & ~levels["floor"]
    return found + [("wall", wall) for wall in _walls(xyz, patches, facing, upright, min(2.1, 0.85 * top))]


def _walls(
    xyz: np.ndarray, patches: np.ndarray, facing: np.ndarray, upright: np.ndarray, reach: float
) -> list[np.ndarray]:
    """Unbroken runs of upright patches in one plane that rise above `reach`, the largest first."""
    areas, centers = np.bincount(patches) * VOXEL**2, group_means(patches, xyz)
    planes, free = [], upright.copy()
    for seed in np.argsort(-areas)[: np.count_nonzero(areas > 0.1)]:
        if not free[seed]:
            continue
        normal, origin = facing[seed], centers[seed]
        for _ in range(3):  # a small seed's normal is too rough to follow for metres
            in_plane = free & (np.abs(facing @ normal) > 0.85) & (np.abs((centers - origin) @ normal) < 0.1)
            in_plane[seed] = True
            origin = np.average(centers[in_plane], axis=0, weights=areas[in_plane])
            normal = (np.sign(facing[in_plane] @ normal) * areas[in_plane]) @ facing[in_plane] * (1, 1, 0)
            normal /= np.linalg.norm(normal)
        points = np.flatnonzero(in_plane[patches])
        along = xyz[points, :2] @ (normal[1], -normal[0])
        points, along = points[along.argsort()], np.sort(along)
        runs = np.cumsum(np.diff(along, prepend=along[0]) > 0.6)
        mine = runs == runs[(patches[points] == seed).argmax()]
        low, high = np.quantile(xyz[points[mine], 2], [0.02, 0.98])
        if high > reach and high - low > 1.0 and np.ptp(along[mine]) > 0.9:
            wall = np.bincount(patches[points[mine]], minlength=len(areas)) > 0
            planes.append((wall, normal, origin, np.ptp(along[mine]), xyz[points[mine]].mean(0)))
            free &= ~wall
    # A shorter plane just in front of a wall is the front of a cupboard, or the same wall's other face.
    return [
        wall
        for wall, normal, _, length, middle in planes
        if not any(
            longer > length
            and abs(normal @ other) > 0.9
            and abs((middle - point) @ other) < 0.8
            and np.linalg.norm((middle - center)[:2]) < longer / 2 + 0.2
            for _, other, point, longer, center in planes
        )
    ]
