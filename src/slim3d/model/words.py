"""Tokens of text to embeddings."""

import torch
from torch import Tensor, nn

from slim3d.model.config import BackboneConfig


class Words(nn.Module):
    """The decoder's own embeddings, `table`, with whatever the model adds to them."""

    frozen: Tensor | None
    stored: Tensor | None
    centre: Tensor

    def __init__(self, config: BackboneConfig, table: nn.Embedding, size: int, scale: float) -> None:
        super().__init__()
        self._table = [table]  # in a list, as the backbone owns it
        self.scale = scale
        frozen = torch.zeros(size, config.word_width, dtype=torch.half) if config.word_vectors else None
        self.register_buffer("frozen", frozen)
        self.register_buffer(
            "stored", table.weight[:size].detach().clone() if config.own_embeddings else None
        )
        # A pretrained decoder's embeddings all lean one way, so that any two would seem alike.
        centre = table.weight.detach().mean(0, dtype=torch.float) * bool(config.name)
        self.register_buffer("centre", centre, persistent=False)
        if frozen is not None:
            self.project = nn.Linear(config.word_width, table.embedding_dim, bias=False)
            nn.init.normal_(self.project.weight, std=config.word_width**-0.5)

    def forward(self, ids: Tensor, is_fixed_text: Tensor | None = None) -> Tensor:
        """`is_fixed_text` marks the system text and separator, which never use a stored copy."""
        table = self._table[0]
        embedded = table(ids.clamp(max=table.num_embeddings - 1)).float()
        if self.stored is not None:
            own = self.stored[ids].float()
            return own if is_fixed_text is None else torch.where(is_fixed_text[..., None], embedded, own)
        if self.frozen is not None:
            projected = self.project(self.meaning(ids)) * self.scale * self.frozen.shape[1] ** 0.5
            has_own = ids < table.num_embeddings
            if self.training:  # so that it learns to read the words that have only a frozen vector
                has_own = has_own & (torch.rand(ids.shape, device=ids.device) > 0.1)
            return projected + embedded * has_own[..., None]
        return embedded

    def meaning(self, ids: Tensor) -> Tensor:
        """Vectors in which like words lie close."""
        return self._table[0](ids).detach() - self.centre if self.frozen is None else self.frozen[ids].float()
