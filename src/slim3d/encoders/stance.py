"""Stance: where the instruction's words put the speaker, and how each object lies from there."""

import torch
from torch import Tensor, nn

from slim3d.encoders.objects import cross, heading, mlp


class Stance(nn.Module):
    """Picks two of the objects that are named, softly: one to stand at, and one to face."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.pick = mlp(width, 32, 2)
        self.manner = nn.Linear(width, 8)  # facing it, or with one's back or side to it
        self.mlp = mlp(7 + 2 * 8, 64, width)

    def forward(self, cued: Tensor, likeness: Tensor, centers: Tensor, valid: Tensor) -> Tensor:
        """`cued [B, N, width]` is what the words say of each object, and `likeness` if they name it."""
        scores = 3 * self.pick(cued) + 15 * likeness[..., None]
        picked = scores.masked_fill(~valid[..., None], -torch.inf).softmax(1).mT  # [B, 2, N]
        here, there = (picked @ centers[..., :2]).split(1, dim=1)
        forward, offset = heading(there - here, 0.3), centers[..., :2] - here
        ahead, left, reach = (offset * forward).sum(-1), cross(forward, offset), offset.norm(dim=-1) + 0.2
        span = (there - here).norm(dim=-1) + 0.3
        place = [ahead / reach, left / reach, (2 * left).tanh(), left.abs().log1p(), reach.log()]
        place += [(ahead / span).tanh(), (ahead / span - 1).tanh()]
        manner = self.manner(picked @ cued).flatten(1)[:, None].expand(-1, offset.shape[1], -1)
        return self.mlp(torch.cat([2 * torch.stack(place, dim=-1), manner], dim=-1))
