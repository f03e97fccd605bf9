"""Dropout for LoRA on a CPU, where torch draws its mask so slowly that it takes a sixth of a step."""

import numpy as np
import torch
from torch import Tensor, nn


class QuickDropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        if not self.training or input.device.type != "cpu":
            return super().forward(input)
        # Seeded by torch, so that recomputed activations and resumed runs get the same mask.
        bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(input.numel() // 4 + 1)
        keep = torch.from_numpy(bits.view(np.uint16)[: input.numel()] >= round(self.p * 2**16))
        return (input * keep.view(input.shape)).div_(1 - self.p)
