"""Two ways to name an object. Each gives, by slot, the embedding of a mention and the key of its logit."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm


class VocabularyIdentifiers(nn.Module):
    """The paper's: added tokens, `<OBJ007>`, the same in every scene."""

    def __init__(self, count: int, embeddings: Tensor, head: Tensor) -> None:
        super().__init__()
        self.embeddings, self.head = _like_rows(embeddings, count), _like_rows(head, count)

    def mentions(self, object_tokens: Tensor) -> Tensor:
        return self.embeddings.expand(len(object_tokens), -1, -1)

    def keys(self, object_states: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """Keys `[B, slots, D]`, and which slots may be named."""
        return self.head.expand(len(valid), -1, -1), valid.new_ones(len(valid), len(self.head))

    def query(self, states: Tensor) -> Tensor:
        return states


class PointerIdentifiers(nn.Module):
    """An object's logit is a query from the current state times a key from the object's own final state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mention = nn.Linear(width, width)
        self.to_query, self.to_key = nn.Linear(width, 128), nn.Linear(width, 128)

    def mentions(self, object_tokens: Tensor) -> Tensor:
        features = object_tokens.mean(2)
        return features + self.mention(features)

    def keys(self, object_states: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        return self.to_key(layer_norm(object_states, object_states.shape[-1:])), valid

    def query(self, states: Tensor) -> Tensor:
        return self.to_query(layer_norm(states, states.shape[-1:])) / self.to_query.out_features**0.5


def _like_rows(matrix: Tensor, count: int) -> nn.Parameter:
    sample = matrix.detach()[:: len(matrix) // 4096 + 1].float().cpu()
    return nn.Parameter(sample.mean(0) + sample.std(0) * torch.randn(count, matrix.shape[1]))
