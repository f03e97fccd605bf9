"""Adding what the instruction says of each object to a batch's embeddings."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from slim3d.encoders.cues import Cues
from slim3d.encoders.objects import take
from slim3d.encoders.stance import Stance
from slim3d.encoders.tokens import ObjectConfig
from slim3d.model.batch import Batch
from slim3d.model.words import Words


class Listener(Cues):
    def __init__(self, config: ObjectConfig, width: int) -> None:
        super().__init__(width)
        self.token = config.tokens.index("attributes")
        self.stance = Stance(width) if config.stance else None
        self.colour = nn.Linear(width + 2, width, bias=False) if config.colour_words else None

    def add(
        self, batch: Batch, words: Words, first_slot: int, tokens: Tensor, embeds: Tensor
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """Objects' `tokens [B, N, T, width]` and text's `embeds [B, L, width]`, cued; and the stance."""
        objects, places = batch.objects, batch.instruction.clamp(min=0)
        ids = batch.ids.gather(1, places) * (batch.instruction >= 0)
        is_word = (batch.instruction >= 0) & (ids < first_slot)
        said = words.meaning(ids * is_word) * is_word[..., None]
        label_ids, kinds, valid = (
            objects.labels.clamp(min=0),
            batch.each(objects.kinds),
            batch.each(objects.valid),
        )
        meanings = words.meaning(label_ids)
        nouns = take(meanings, (objects.labels >= 0).sum(1, keepdim=True) - 1)[:, 0]
        named = (ids[:, None] == first_slot + batch.each(objects.slots)[..., None]).any(2)
        labels, embedded = objects.per_label(meanings, kinds), take(embeds, places) / words.scale
        cued, for_words, likeness = self(labels, nouns[kinds], valid, said, embedded, named)

        stance = None
        if self.stance is not None:
            placed, stance = self.stance(cued, likeness, batch.each(objects.centers), valid)
            cued = cued + placed
        if self.colour is not None:
            shades, known = batch.each(objects.shades), batch.each(objects.colors)[..., :1].isfinite()
            alike = normalize(objects.per_label(meanings, shades), dim=-1) @ normalize(said, dim=-1).mT
            best = alike.amax(2, keepdim=True).clamp(min=0)
            name = objects.per_label(words(label_ids), shades) / words.scale
            cued = cued + known * self.colour(
                torch.cat([name, 3 * best, 8 * torch.sigmoid(30 * (best - 0.8))], -1)
            )

        tokens = tokens + pad(
            words.scale * cued[:, :, None], (0, 0, self.token, tokens.shape[2] - self.token - 1)
        )
        embeds = embeds.scatter_add(1, places[..., None].expand_as(for_words), words.scale * for_words)
        return tokens, embeds, stance
