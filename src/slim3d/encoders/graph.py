"""3DGraphLLM's scene graph: each object's two nearest neighbours, and the edges to them."""

import numpy as np

from slim3d.scene.boxes import box_iou

NEIGHBOURS = 2
GEOMETRIC_EDGE_WIDTH = 11


def graph_neighbours(boxes: np.ndarray) -> np.ndarray:
    """`[N, 2]` rows, nearest first, leaving out copies. Where there are too few, the object itself."""
    distances = np.linalg.norm(boxes[:, None, :3] - boxes[None, :, :3], axis=-1)
    distances[distances < 0.01] = np.inf
    distances[:, np.triu(box_iou(boxes, boxes) > 0.99, 1).any(1)] = np.inf
    distances = np.pad(distances, ((0, 0), (0, NEIGHBOURS)), constant_values=np.inf)
    nearest = distances.argsort(axis=1, kind="stable")[:, :NEIGHBOURS]
    exists = np.isfinite(np.take_along_axis(distances, nearest, axis=1))
    return np.where(exists, nearest, np.arange(len(boxes))[:, None])


def geometric_edges(boxes: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """`[N, 2, 11]`: differences of centre and spread, and log ratios of sides, volume and longest side."""
    logs = np.log(boxes[:, 3:] + 0.01)
    spread = boxes[:, 3:] / np.sqrt(12)
    own = np.column_stack([boxes[:, :3], spread, logs, logs.sum(1), logs.max(1)])
    return own[:, None] - own[neighbours]
