"""Geometry of boxes, each `[cx, cy, cz, sx, sy, sz]` unless said otherwise."""

import numpy as np

from slim3d.scene.scene import Scene


def aligned_sizes(sizes: np.ndarray, yaws: np.ndarray) -> np.ndarray:
    """The sizes of the axis-aligned boxes around boxes turned by `yaws`."""
    cos, sin = np.abs(np.cos(yaws)), np.abs(np.sin(yaws))
    x, y, z = sizes.T
    return np.stack([x * cos + y * sin, x * sin + y * cos, z], axis=-1)


def aligned_boxes(scene: Scene) -> np.ndarray:
    return np.concatenate([scene.centers, aligned_sizes(scene.sizes, scene.yaws)], axis=1)


def box_around(points: np.ndarray) -> np.ndarray:
    low, high = points.min(0), points.max(0)
    return np.concatenate([(low + high) / 2, high - low])


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`[A, 6]` and `[B, 6]` to `[A, B]`. Boxes without volume overlap nothing."""
    a, b = first[:, None], second[None]
    low = np.maximum(a[..., :3] - a[..., 3:] / 2, b[..., :3] - b[..., 3:] / 2)
    high = np.minimum(a[..., :3] + a[..., 3:] / 2, b[..., :3] + b[..., 3:] / 2)
    shared = (high - low).clip(0).prod(-1)
    union = a[..., 3:].prod(-1) + b[..., 3:].prod(-1) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def turned(points: np.ndarray, yaw: float) -> np.ndarray:
    """Points, `[..., 2]` or `[..., 3]`, turned anticlockwise about the vertical through the origin."""
    result = points.astype(float)
    result[..., :2] = points[..., :2] @ np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]])
    return result


def turned_box(points: np.ndarray, yaw: float) -> np.ndarray:
    """The box around points whose sides are turned by `yaw`."""
    box = box_around(turned(points, -yaw))
    return np.concatenate([turned(box[:3], yaw), box[3:]])
