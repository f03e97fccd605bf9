"""Rules for the object-object block.

A rule maps `centers [B, N, 3]` and `valid [B, N]`, False at padding, to bool `[B, N, N]`.
Row i is what object i sees. No rule here waits for the device.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

_TIE = 1e-9  # distances in the unit cube that differ by less are equal
_PAIRS_AT_ONCE = 2**20


def full(centers: Tensor, valid: Tensor) -> Tensor:
    """Every object sees all."""
    return valid[:, :, None] & valid[:, None, :]


def diagonal(centers: Tensor, valid: Tensor) -> Tensor:
    """Every object sees only itself."""
    return torch.diag_embed(valid)


def nearest(centers: Tensor, valid: Tensor, k: int = 5) -> Tensor:
    """The paper's Fixed-N: every object sees itself and its `k` nearest."""
    return _nearest(_unit_cube(centers, valid), valid, torch.full_like(valid, k, dtype=torch.long), k)


def geo(centers: Tensor, valid: Tensor, k_min: int = 2, k_max: int = 10) -> Tensor:
    """Geo Mask: itself and its nearest, from `k_min` for the loneliest object to `k_max` for the densest."""
    points = _unit_cube(centers, valid)
    others = (valid.sum(1, keepdim=True) - 1).clamp(min=1)
    total = points.new_empty(valid.shape)  # small results, kept between large blocks, would fragment the heap
    for start, block in _distances(points):
        total[:, start : start + block.shape[1]] = block.mul_(valid[:, None]).sum(2)
    density = _rescale((math.sqrt(3) - total / others)[..., None], valid, 1e-6)[..., 0]
    return _nearest(points, valid, (k_min + (k_max - k_min) * density).round().long(), k_max)


def _rescale(values: Tensor, valid: Tensor, epsilon: float) -> Tensor:
    """Each column of `[B, N, C]` to 0..1 over the valid rows; 0 at padding."""
    padding = ~valid[..., None]
    low = values.masked_fill(padding, math.inf).amin(1, keepdim=True)
    high = values.masked_fill(padding, -math.inf).amax(1, keepdim=True)
    return ((values - low) / (high - low + epsilon)).masked_fill(padding, 0)


def _unit_cube(centers: Tensor, valid: Tensor) -> Tensor:
    return _rescale(centers.double(), valid, 1e-7)


def _distances(points: Tensor) -> Iterator[tuple[int, Tensor]]:
    """Blocks of rows of the distance matrix, each with its first row, so that memory stays small."""
    rows = max(1, _PAIRS_AT_ONCE // (points.shape[0] * points.shape[1]))
    for start in range(0, points.shape[1], rows):
        block = points[:, start : start + rows]
        yield start, torch.cdist(block, points, compute_mode="donot_use_mm_for_euclid_dist")


def _nearest(points: Tensor, valid: Tensor, k: Tensor, k_max: int) -> Tensor:
    """Objects that tie with the k-th are admitted too, so the order of the list does not matter."""
    count = points.shape[1]
    seen = valid.new_empty(len(valid), count, count)
    for start, block in _distances(points):
        rows = slice(start, start + block.shape[1])
        block.masked_fill_(~valid[:, None], math.inf)
        block.diagonal(start, 1, 2).fill_(-1)  # an object comes before any that shares its centre
        closest = block.topk(min(k_max + 1, count), largest=False).values
        reach = closest.gather(2, k[:, rows, None].clamp(max=count - 1))
        seen[:, rows] = (block <= reach + _TIE) & valid[:, rows, None] & valid[:, None]
    return seen
