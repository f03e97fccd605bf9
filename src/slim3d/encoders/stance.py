"""Stance: where the instruction's words put the speaker, and how each object lies from there."""

import torch
from torch import Tensor, nn

from slim3d.encoders.objects import cross, heading, mlp

# The roles of the object that the speaker is at, and of one that lies to a side.
STANCES = ("at", "front", "left", "behind", "right")


class Stance(nn.Module):
    """Picks two of the objects that are named, softly: one to stand at, and one to have on some side."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.pick = mlp(width, 64, len(STANCES))
        self.mlp = mlp(8, 64, width)

    def forward(
        self, cued: Tensor, likeness: Tensor, centers: Tensor, valid: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What to add to the objects' embeddings, and the picks' log-probabilities, `[B, N, stances]`.

        `cued [B, N, width]` is what the words say of each object, and `likeness` whether they name it.
        """
        scores = (3 * self.pick(cued) + 15 * likeness[..., None]).masked_fill(~valid[..., None], -1e4)
        at, aside = scores[..., :1].log_softmax(1), scores[..., 1:]
        aside = aside.flatten(1).log_softmax(1).view_as(aside)
        offset = centers[..., :2] - at.exp().mT @ centers[..., :2]
        front, left, behind, right = (aside.exp().mT @ heading(offset, 0.1)).split(1, dim=1)
        forward = front - behind + (left - right).flip(-1) * offset.new_tensor([1, -1])
        ahead, leftward, reach = (offset * forward).sum(-1), cross(forward, offset), offset.norm(dim=-1) + 0.2
        place = [ahead / reach, leftward / reach, (2 * ahead).tanh(), (2 * leftward).tanh()]
        place += [ahead.abs().log1p(), leftward.abs().log1p(), reach.log(), 1 / (1 + reach)]
        return self.mlp(2 * torch.stack(place, dim=-1)), torch.cat([at, aside], dim=-1)
