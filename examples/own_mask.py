"""For researchers: a mask of your own. Train under it with `slim3d train examples/own_mask.toml`."""

import torch


def within(centers, valid, metres=1.5):
    """`centers [B, N, 3]` and `valid [B, N]` to bool `[B, N, N]`: each object sees those within reach."""
    return torch.cdist(centers, centers) <= metres
