"""Running prompts once, and then stepping all their beams against one cache that is written in place."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from slim3d.encoders.objects import take
from slim3d.masks.sequence import additive, is_open
from slim3d.model.backbone import Backbone

_TOKENS_AT_ONCE = {"cpu": 2400, "cuda": 16384}  # enough to keep the multiplier busy; more only costs memory
_WORTH_SHARING = 8  # tokens


class _Window:
    """The cache as one call of the decoder sees it: some rows, up to the tokens being written."""

    def __init__(self, store: Tensor, rows: slice, start: int) -> None:
        self.store, self.rows, self.start = store, rows, start

    def update(self, keys: Tensor, values: Tensor, layer: int, **_: Any) -> tuple[Tensor, Tensor]:
        seen = self.store[layer, :, self.rows, :, : self.start + keys.shape[2]]
        seen[0, :, :, self.start :], seen[1, :, :, self.start :] = keys, values
        return seen[0], seen[1]


class Prefill:
    """Prompts, padded on the right, after their pass through the decoder."""

    def __init__(
        self,
        backbone: Backbone,
        embeds: Tensor,
        mask: Tensor,
        positions: Tensor,
        lengths: Sequence[int],
        room: int,
    ) -> None:
        """`room` is the number of tokens that `step` may add to each prompt, over all its beams."""
        self.backbone, self.lengths = backbone, lengths
        self._inputs = embeds, mask, positions
        batch, self.used = positions.shape
        shape = (backbone.layers, 2, batch, backbone.kv_heads, self.used + room, backbone.head_width)
        self.store = embeds.new_empty(shape, dtype=backbone.dtype)
        self.store[..., min(lengths) : self.used, :] = 0  # padding is masked, but must be finite
        self.hidden = embeds.new_zeros(embeds.shape, dtype=backbone.dtype)
        self._fill(range(batch), 0, shared_prefixes(embeds, mask, positions, lengths))

        last = torch.tensor(lengths, device=embeds.device)[:, None] - 1
        self.last = take(self.hidden, last)  # [B, 1, width]
        self.position = positions.gather(1, last)
        self.visible = (torch.arange(self.used, device=embeds.device) <= last)[:, None]  # [B, beams, used]

    def step(self, embeds: Tensor, parents: Tensor) -> Tensor:
        """Add a token `[B, beams, width]` to each beam, which continues the beam `parents [B, beams]`.

        All beams share one row of the cache, and a mask of ancestry says which of its tokens each one sees.
        """
        batch, beams = parents.shape
        itself = torch.eye(beams, dtype=torch.bool, device=parents.device).expand(batch, -1, -1)
        self.visible = torch.cat([take(self.visible, parents), itself], dim=2)
        self.position = self.position + 1
        window = _Window(self.store, slice(batch), self.used)
        self.used += beams
        mask = additive(self.visible[:, None], self.backbone.dtype)
        return self.backbone(embeds, mask, self.position.expand(-1, beams), window)

    def keep(self, rows: Sequence[int]) -> None:
        """Go on with these rows alone. Each stays where it is, or takes the place of one that is dropped."""
        for new, old in enumerate(rows):
            if new != old:
                self.store[:, :, new, :, : self.used] = self.store[:, :, old, :, : self.used]
        self.visible, self.position = self.visible[rows], self.position[rows]

    def _fill(self, rows: range, start: int, shared: list[int]) -> None:
        """Run `rows` from `start` on. `shared[b]` tokens of row b are the same as those of row b + 1."""
        common = min((shared[row] for row in rows[:-1]), default=0)
        if common >= start + _WORTH_SHARING:
            self._run(rows[:1], start, common)
            first, rest = slice(rows.start, rows.start + 1), slice(rows.start + 1, rows.stop)
            self.store[:, :, rest, :, start:common] = self.store[:, :, first, :, start:common]
            self.hidden[rest, start:common] = self.hidden[first, start:common]
            start = common
        # Runs of rows that share much more go their own way. The others are run side by side.
        much = start + max(_WORTH_SHARING, (self.used - start) // 2)
        cuts = [rows.start, *(row + 1 for row in rows[:-1] if shared[row] < much), rows.stop]
        waiting = rows.start
        for first_row, stop in pairwise(cuts):
            if stop - first_row > 1:
                self._run(range(waiting, first_row), start)
                self._fill(range(first_row, stop), start, shared)
                waiting = stop
        self._run(range(waiting, rows.stop), start)

    def _run(self, rows: range, start: int, stop: int | None = None) -> None:
        embeds, mask, positions = self._inputs
        at_once = max(1, _TOKENS_AT_ONCE.get(embeds.device.type, 4096) // (self.used - start))
        for first in rows[::at_once]:
            part = slice(first, min(first + at_once, rows.stop))
            span = slice(start, stop or max(self.lengths[part]))
            window = _Window(self.store, part, start)
            self.hidden[part, span] = self.backbone(
                embeds[part, span], mask[part, :, span, : span.stop], positions[part, span], window
            )


def shared_prefixes(embeds: Tensor, mask: Tensor, positions: Tensor, lengths: Sequence[int]) -> list[int]:
    """For each row but the last, how many leading tokens must come out the same in the next row.

    They do if their inputs and mask rows are equal, and none of them sees a later token.
    """
    if len(embeds) == 1:
        return []
    place = torch.arange(embeds.shape[1], device=embeds.device)
    same = (embeds[1:] == embeds[:-1]).all(2) & (positions[1:] == positions[:-1])
    same &= (mask[1:] == mask[:-1]).all(3).all(1)
    sees = is_open(mask[1:].amax(1))
    furthest = len(place) - 1 - sees.flip(2).byte().argmax(2)
    closed = furthest.cummax(1).values <= place
    shorter = torch.tensor([min(pair) for pair in pairwise(lengths)], device=embeds.device)
    same &= place < shorter[:, None] - 1  # each row runs at least its last token itself
    return ((same.cummin(1).values & closed) * (place + 1)).amax(1).tolist()
