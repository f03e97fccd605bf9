"""The objects of a batch of scenes, padded, as every encoder takes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from torch import Tensor, nn


@dataclass(frozen=True)
class Objects:
    valid: Tensor  # [B, N]
    exact_centers: Tensor  # [B, N, 3] float64, for the masks
    boxes: Tensor  # [B, N, 6], axis-aligned in the scene's pose
    colors: Tensor  # [B, N, 3], 0 to 255 or NaN
    scores: Tensor  # [B, N], or NaN
    kinds: Tensor  # [B, N]: a row of `labels`
    shades: Tensor  # [B, N]: the row of `labels` that names its colour, where the model reads that
    labels: Tensor  # [K, T]: the tokens of each distinct label, padded with -1
    viewer: Tensor  # [B, 4]: see `Pose.viewer`
    slots: Tensor  # [B, N]
    features: Mapping[str, Tensor]  # each [B, N, ...]

    @property
    def centers(self) -> Tensor:
        return self.boxes[..., :3]

    @property
    def sizes(self) -> Tensor:
        return self.boxes[..., 3:]

    def per_label(self, vectors: Tensor, rows: Tensor) -> Tensor:
        """From a vector for each token of `labels` to their mean for the labels in `rows`."""
        is_token = (self.labels >= 0)[..., None]
        return nn.functional.embedding(rows, (vectors * is_token).sum(1) / is_token.sum(1))

    @cached_property
    def peers(self) -> Tensor:
        """`[B, N, N]`: the objects with the same label as each, itself included."""
        return (self.kinds[:, :, None] == self.kinds[:, None]) & self.valid[:, None]


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def cross(first: Tensor, second: Tensor) -> Tensor:
    """On the plan: positive where `second` points to the left of `first`."""
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def heading(vectors: Tensor, softness: float = 0.05) -> Tensor:
    """The direction on the plan, fading to zero for vectors shorter than `softness`."""
    return vectors[..., :2] / (vectors[..., :2].norm(dim=-1, keepdim=True) + softness)


def take(table: Tensor, rows: Tensor) -> Tensor:
    """`table [B, N, C]` at `rows [B, M]`: `[B, M, C]`."""
    return table.gather(1, rows[..., None].expand(-1, -1, table.shape[2]))
