"""Cues: how far each object's label is like each word of the instruction, as an input.

A small decoder spends most of its training on learning to match words to labels, and then matches only
the words that it has seen. Word vectors do that from the first step, for any word.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize, pad

from slim3d.encoders.objects import mlp

_LONGEST_NAME = 3  # tokens
_BEFORE, _AFTER = 6, 4  # the words round a name that tell what part it plays


class Cues(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.word = mlp(6, 64, width)
        self.narrow = nn.Linear(width, 64)
        self.phrase = nn.Linear(64 * (_BEFORE + 1 + _AFTER), 128)
        self.object = mlp(128 + 5, 128, width)

    def forward(
        self, labels: Tensor, nouns: Tensor, valid: Tensor, words: Tensor, embedded: Tensor, named: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """What to add to the objects' embeddings, and to the instruction's; and each label's best likeness.

        `labels` and `nouns`, `[B, N, D]`, are the vectors of each label and of its last token; `words`,
        `[B, T, D]`, those of the instruction, zero at padding, and `embedded` its embeddings.
        `named [B, N]` marks the objects that the instruction mentions by identifier.
        """
        is_word = words.any(-1)
        present = valid[:, :, None] & is_word[:, None]
        sums = pad(words.cumsum(1), (0, 0, _LONGEST_NAME, 0))
        spans = [
            sums[:, _LONGEST_NAME:] - sums[:, _LONGEST_NAME - n : -n] for n in range(1, _LONGEST_NAME + 1)
        ]
        labels = normalize(labels, dim=-1)
        whole = torch.stack([labels @ normalize(span, dim=-1).mT for span in spans]).amax(0) * present
        noun = (normalize(nouns, dim=-1) @ normalize(words, dim=-1).mT) * present
        whole, noun = whole.clamp(min=0), noun.clamp(min=0)  # so that padding's zeros never win a maximum
        likeness = (2 * whole + noun) / 3  # [B, N, T]

        best = likeness.amax(1)
        is_name = _above(best, 0.65)
        names_so_far = is_name.cumsum(1)
        counts = [_above(alike, 0.9).sum(1).log1p() for alike in (whole, noun)]
        about_word = [2 * best, 2 * whole.amax(1), is_name, names_so_far.log1p(), *counts]
        for_words = self.word(torch.stack(about_word, dim=-1)) * is_word[..., None]

        narrow = self.narrow(embedded + for_words) * is_word[..., None]
        windows = pad(narrow, (0, 0, _BEFORE, _AFTER)).unfold(1, _BEFORE + 1 + _AFTER, 1).flatten(2)
        # Of equally good names, an object listens most to the first.
        listens = (20 * likeness - names_so_far[:, None] - 1e4 * ~present).softmax(-1)
        strength = likeness.amax(2, keepdim=True)
        heard = (listens @ gelu(self.phrase(windows))) * torch.sigmoid(10 * (strength - 0.45))
        outdone = (listens * (best[:, None] - likeness)).sum(2)
        place = (listens * names_so_far[:, None].log1p()).sum(2)
        about_object = torch.stack([3 * whole.amax(2), 3 * noun.amax(2), 4 * outdone, place, 4.0 * named], -1)
        return self.object(torch.cat([heard, about_object], dim=-1)), for_words, strength[..., 0]


def _above(likeness: Tensor, threshold: float) -> Tensor:
    return torch.sigmoid(30 * (likeness - threshold))
