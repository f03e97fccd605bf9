"""From a table with a row per token to the mask of the whole sequence."""

from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor


class Segment(IntEnum):
    SYSTEM = 0
    OBJECTS = 1
    SEPARATOR = 2
    INSTRUCTION = 3
    ANSWER = 4
    PADDING = 5


class Tokens(NamedTuple):
    """Three columns, each `[B, L]`."""

    segment: Tensor
    object: Tensor  # the object that a token of the OBJECTS segment belongs to; 0 elsewhere
    position: Tensor

    def between(self, rows: Segment, columns: Segment) -> Tensor:
        """`[B, 1, L, L]`: the block where tokens of one segment look at those of another."""
        return (self.segment == rows)[:, None, :, None] & (self.segment == columns)[:, None, None, :]

    def spread(self, pairs: Tensor) -> Tensor:
        """Values for pairs of objects, `[B, H, N, N]`, given to the pairs of their tokens: `[B, H, L, L]`."""
        batch, heads, count, _ = pairs.shape
        length = self.object.shape[1]
        columns = pairs.gather(3, self.object[:, None, None, :].expand(batch, heads, count, length))
        return columns.gather(2, self.object[:, None, :, None].expand(batch, heads, length, length))


def causal(tokens: Tokens) -> Tensor:
    """`[B, 1, L, L]`. Padding is seen by itself alone, which keeps its softmax finite."""
    place = torch.arange(tokens.segment.shape[1], device=tokens.segment.device)
    real = (tokens.segment != Segment.PADDING)[:, None, None, :]
    return ((place[:, None] > place) & real) | (place[:, None] == place)


def with_objects(allowed: Tensor, tokens: Tokens, sees: Tensor) -> Tensor:
    """Replace the object-object block by `sees [B, H, N, N]`. An object's tokens always see each other."""
    sees = sees | torch.eye(sees.shape[-1], dtype=torch.bool, device=sees.device)
    return torch.where(tokens.between(Segment.OBJECTS, Segment.OBJECTS), tokens.spread(sees), allowed)


def with_instruction(allowed: Tensor, tokens: Tokens) -> Tensor:
    """Inst Mask: objects see the instruction, but neither the separator nor the answer."""
    return allowed | tokens.between(Segment.OBJECTS, Segment.INSTRUCTION)


def with_full_prompt(allowed: Tensor, tokens: Tokens) -> Tensor:
    """Every token of the prompt sees the whole prompt."""
    prompt = tokens.segment < Segment.ANSWER
    return allowed | (prompt[:, None, :, None] & prompt[:, None, None, :])


def additive(allowed: Tensor, dtype: torch.dtype, bias: Tensor | None = None) -> Tensor:
    """The one form that all attention kernels read alike: 0, or the bias, where open; else very low."""
    opened = allowed.new_zeros((), dtype=dtype) if bias is None else bias.to(dtype)
    return torch.where(allowed, opened, torch.finfo(dtype).min)


def is_open(mask: Tensor) -> Tensor:
    """The inverse of `additive`."""
    return mask > torch.finfo(mask.dtype).min / 2
