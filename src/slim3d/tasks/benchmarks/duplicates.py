"""3D-SLIM's de-duplication of a detector's proposals."""

from collections.abc import Sequence

import numpy as np

from slim3d.scene import Scene

SAME_MASK = 0.9


def mask_iou(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> np.ndarray:
    """`[A, B]`, from the vertex indices of masks that are not empty."""
    from scipy.sparse import csr_array

    masks = [*first, *second]
    sizes, vertices = np.array([len(mask) for mask in masks]), np.concatenate(masks)
    table = csr_array((np.ones(len(vertices)), vertices, np.r_[0, sizes.cumsum()]))
    shared = (table[: len(first)] @ table[len(first) :].T).toarray()
    return shared / (sizes[: len(first), None] + sizes[len(first) :] - shared)


def without_duplicates(proposals: Scene, truth: Scene | None = None, threshold: float = SAME_MASK) -> Scene:
    """Each proposal, in order, gathers the later ones whose masks match its own, and one of them is kept.

    That is the first; or, for a training scene whose `truth` is given, the one that fits a true mask best.
    """
    assert proposals.points is not None
    masks = proposals.points.members
    same, free, kept = mask_iou(masks, masks) >= threshold, np.ones(len(masks), dtype=bool), []
    fit = mask_iou(masks, truth.points.members).max(1) if truth and truth.points else np.zeros(len(masks))
    for row in range(len(masks)):
        if free[row]:
            group = np.union1d(np.flatnonzero(same[row] & free), row)
            free[group] = False
            kept.append(group[fit[group].argmax()])
    return proposals.select(sorted(kept))
