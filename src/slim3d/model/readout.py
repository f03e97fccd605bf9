"""Readout: the objects that the roles head takes for targets, given directly to the output head.

A small decoder finds the objects in a question long before its answer learns to count or look at them.
"""

import torch
from torch import Tensor, nn

from slim3d.encoders.objects import mlp

_COUNTS = 24


class Readout(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = mlp(2 * width + _COUNTS, 2 * width, width)

    def summary(self, object_states: Tensor, is_target: Tensor) -> Tensor:
        """The targets' mean state, and how near their number is to each count: `[B, 1, D]`."""
        weights = is_target.detach()[:, None]
        mean = weights @ object_states / (weights.sum(2, keepdim=True) + 0.05)
        number = torch.sigmoid(10 * (weights - 0.5)).where(weights > 0.1, 0).sum(2, keepdim=True)
        near = 1 - (number.clamp(max=_COUNTS - 1) - torch.arange(_COUNTS, device=number.device)).abs()
        return torch.cat([mean, 10 * near.clamp(min=0)], dim=-1)

    def forward(self, states: Tensor, summary: Tensor) -> Tensor:
        return states + self.mlp(torch.cat([states, summary.expand(-1, states.shape[1], -1)], dim=-1))
