"""Readout: the objects that the roles head takes for targets, given directly to the output head.

A small decoder finds the objects in a question long before its answer learns to count or look at them.
"""

import torch
from torch import Tensor, nn

from slim3d.encoders.objects import mlp
from slim3d.prompt.tokenizer import Codec

NUMERALS = [str(number) for number in range(100)]
_FEW = 12


class Readout(nn.Module):
    numerals: Tensor

    def __init__(self, width: int, codec: Codec, spoken: int) -> None:
        super().__init__()
        self.mlp = mlp(2 * width + _FEW, 2 * width, width)
        self.counting = nn.Linear(width, 1)
        spelt = [codec.encode([numeral]) for numeral in NUMERALS]
        tokens = [ids[0] if len(ids) == 1 and ids[0] < spoken else -1 for ids in spelt]
        self.register_buffer("numerals", torch.tensor([*tokens, -1]), persistent=False)

    def summary(self, object_states: Tensor, is_target: Tensor) -> Tensor:
        """The targets' mean state; their number, as nearness to each small one, then plain: `[B, 1, D]`."""
        weights = is_target.detach()[:, None]
        mean = weights @ object_states / (weights.sum(2, keepdim=True) + 0.05)
        about = torch.sigmoid(10 * (weights - 0.5)).where(weights > 0.1, 0).sum(2, keepdim=True)
        near = 1 - (about.clamp(max=_FEW - 1) - torch.arange(_FEW, device=about.device)).abs()
        return torch.cat([mean, 10 * near.clamp(min=0), (weights >= 0.5).sum(2, keepdim=True)], dim=-1)

    def forward(self, states: Tensor, summary: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """New states; the token of the targets' number, and a boost to its logit, each `[B, T, 1]`.

        The boost serves all numbers alike, so that it can say those that it has seldom seen.
        """
        summary = summary.expand(-1, states.shape[1], -1)
        states = states + self.mlp(torch.cat([states, summary[..., :-1]], dim=-1))
        token = self.numerals[summary[..., -1:].long().clamp(max=len(NUMERALS))]
        return states, token.clamp(min=0), 4 * self.counting(states) * (token >= 0)
