"""The paper's loss, and the side loss on roles. Both are sums, so that batches can be split and added."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from slim3d.encoders.objects import take
from slim3d.encoders.stance import STANCES
from slim3d.errors import InputError
from slim3d.model.batch import Batch
from slim3d.model.network import Network
from slim3d.prompt.question import ROLES


class Losses(NamedTuple):
    answer: Tensor  # cross-entropy, over the answers' tokens
    roles: Tensor  # over objects and the roles that are known
    right: Tensor  # the number of answers whose every token is the model's first choice


def losses(network: Network, batch: Batch) -> Losses:
    embeds, mask, _, stance = network.inputs(batch)
    hidden = network.backbone(embeds, mask, batch.tokens.position)
    outlook = network.outlook(hidden, batch)

    # Labels come from places, not ids, and logits are computed at those places alone.
    states = take(hidden, (batch.answer - 1).clamp(min=0))
    places, labels = (
        torch.from_numpy(a).to(hidden.device, non_blocking=True) for a in _labels(network, batch)
    )
    logits = network.logits(states, outlook, places)
    answer = cross_entropy(logits, labels, reduction="sum")
    wrong = (logits.argmax(1) != labels).long()
    right = (wrong.new_zeros(len(hidden)).index_add(0, places // states.shape[1], wrong) == 0).sum()

    roles = answer.new_zeros(())
    if outlook.roles is not None:
        truth, known = _roles(batch, ROLES)
        roles = binary_cross_entropy_with_logits(outlook.roles, truth, known, reduction="sum")
    if stance is not None:
        roles = roles - (stance * _roles(batch, STANCES)[0]).sum()
    return Losses(answer, roles, right)


def _labels(network: Network, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Places in the flattened `batch.answer`, and the column of the logits that is right at each."""
    places, labels = [], []
    for row, layout in enumerate(batch.layouts):
        ids = layout.ids[len(layout) - layout.answer_tokens :]
        is_slot = ids >= network.codec.size
        if (ids[~is_slot] >= network.spoken).any():
            raise InputError(
                f"The answer of {layout.question.name} has a word that this decoder cannot say. "
                "Train a new one with a larger backbone.vocabulary."
            )
        places.append(row * batch.answer.shape[1] + np.arange(len(ids)))
        labels.append(ids - is_slot * (network.codec.size - network.spoken))
    return np.concatenate(places), np.concatenate(labels)


def _roles(batch: Batch, names: tuple[str, ...]) -> Tensor:
    """Which objects have each role, and where that is known: `[2, B, N, roles]`."""
    truth, known = both = np.zeros((2, *batch.last_tokens.shape, len(names)), dtype=np.float32)
    for row, layout in enumerate(batch.layouts):
        place = np.argsort(layout.order)
        for column, role in enumerate(names):
            if (holders := layout.question.roles.get(role)) is not None:
                truth[row, place[list(holders)], column] = 1
                known[row, : len(place), column] = 1
    return torch.from_numpy(both).to(batch.ids.device, non_blocking=True)
