"""Points spread evenly over a surface: sampled from a mesh, or thinned from a cloud."""

import numpy as np


def triangle_areas(xyz: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = (xyz[faces[:, corner]] for corner in range(3))
    return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2


def sample_mesh(
    xyz: np.ndarray, values: np.ndarray, faces: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """`count` points on a mesh, the same at every call, with the vertices' `values` interpolated."""
    area = np.cumsum(triangle_areas(xyz, faces))
    corners = faces[np.searchsorted(area, (np.arange(count) + 0.5) / count * area[-1])]
    # The R2 sequence: any run of it covers a triangle without the gaps that random points leave.
    u, v = (np.arange(count) * step % 1 for step in (0.7548776662466927, 0.5698402909980532))
    u, v = np.where(u + v > 1, (1 - u, 1 - v), (u, v))
    weights = np.stack([1 - u - v, u, v], axis=1)
    return np.einsum("pc,pcd->pd", weights, xyz[corners]), np.einsum("pc,pcd->pd", weights, values[corners])


def group_means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean row of `values` in each group, for groups numbered from 0."""
    sums = np.stack([np.bincount(groups, column) for column in values.T], axis=1)
    return sums / np.maximum(np.bincount(groups), 1)[:, None]


def voxels(xyz: np.ndarray, size: float) -> np.ndarray:
    """For each point, the number of the occupied cube of side `size` that holds it."""
    cells = np.floor(xyz / size).astype(np.int64)
    cells -= cells.min(0)
    span = cells.max(0) + 1
    return np.unique((cells[:, 0] * span[1] + cells[:, 1]) * span[2] + cells[:, 2], return_inverse=True)[1]


def thinned(xyz: np.ndarray, colors: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """One mean point and colour for each occupied cube of side `size`."""
    groups = voxels(xyz, size)
    return group_means(groups, xyz), group_means(groups, colors).round().astype(np.uint8)


def local_shape(xyz: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's `count` nearest (itself first), their distances, and their principal axes.

    The axes are the columns of a `[P, 3, 3]` array, the surface's normal first.
    """
    from scipy.spatial import KDTree  # slow to import, and reading a list of objects never needs it

    distances, near = KDTree(xyz, balanced_tree=False).query(xyz, k=count)
    axes = []
    for part in np.array_split(near, len(near) // 100_000 + 1):
        centred = xyz[part] - xyz[part].mean(1, keepdims=True)
        axes.append(np.linalg.eigh(centred.transpose(0, 2, 1) @ centred)[1])
    return near, distances, np.concatenate(axes)
