"""Distance bias: a number per head for each pair of objects, added to their attention logits."""

import torch
from torch import Tensor, nn

from slim3d.encoders.objects import Objects, cross, heading, mlp

_PAIRS_AT_ONCE = 2**18


class DistanceBias(nn.Module):
    def __init__(self, heads: int) -> None:
        super().__init__()
        self.mlp = mlp(13, 32, heads)

    def forward(self, objects: Objects) -> Tensor:
        """`[B, H, N, N]`."""
        batch, count = objects.valid.shape
        rows = max(1, _PAIRS_AT_ONCE // (batch * count))
        blocks = [self.mlp(_offsets(objects, slice(at, at + rows))) for at in range(0, count, rows)]
        return 4 * torch.cat(blocks, dim=1).permute(0, 3, 1, 2)


def _offsets(objects: Objects, rows: slice) -> Tensor:
    """How every object lies from those in `rows`: `[B, R, N, 13]`."""
    # With the coordinate first, each step below runs over long contiguous rows.
    boxes = objects.boxes.permute(2, 0, 1).contiguous()
    own, other = boxes[:, :, rows, None], boxes[:, :, None, :]
    offset = other[:3] - own[:3]
    apart = offset.abs() - (other[3:] + own[3:]) / 2  # negative where the boxes overlap on that axis
    level = offset[0].hypot(offset[1])
    gaps = apart.clamp(min=0)
    level_gap = gaps[0].hypot(gaps[1])
    distance, gap = level.hypot(offset[2]), level_gap.hypot(gaps[2])
    overlap = (-apart[:2] / (torch.minimum(own[3:5], other[3:5]) + 0.01)).clamp(0, 1).prod(0)
    outward = heading(objects.centers, 0.2)
    features = [
        distance / 2,
        (distance + 0.1).log(),
        offset[2],
        offset[0] / (level + 0.05),
        offset[1] / (level + 0.05),
        level_gap / 2,
        (gap + 0.1).log(),
        overlap,
        (5 * apart[2]).tanh(),
        (5 * offset[2]).tanh() * overlap,
        cross(outward[:, rows, None], offset.permute(1, 2, 3, 0)).tanh(),  # left, seen from the room's middle
        (outward[:, rows, None, 0] * offset[0] + outward[:, rows, None, 1] * offset[1]).tanh(),  # and beyond
        objects.peers[:, rows],
    ]
    return torch.stack(features, dim=-1).clamp(-10, 10)
