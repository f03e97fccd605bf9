"""Whether a run is learning anything: held-out examples, beside what guessing would score."""

from collections import Counter
from collections.abc import Sequence

import torch

from slim3d.model.loss import losses
from slim3d.model.network import Network
from slim3d.tasks.example import Example, mentions


@torch.no_grad()
def validate(network: Network, examples: Sequence[Example], batch: int) -> dict[str, float]:
    """`accuracy` is the share of answers whose every token is the model's first choice."""
    network.eval()
    layouts = sorted((network.lay_out(example, taught=True) for example in examples), key=len)
    found = [
        losses(network, network.collate(layouts[at : at + batch])) for at in range(0, len(layouts), batch)
    ]
    network.train()
    return {
        "loss": sum(float(part.answer) for part in found) / sum(layout.answer_tokens for layout in layouts),
        "accuracy": sum(int(part.right) for part in found) / len(layouts),
        "chance": _chance(examples),
    }


def _chance(examples: Sequence[Example]) -> float:
    """The better of always giving the commonest plain answer, and of naming objects at random."""
    plain = Counter(example.answer for example in examples if not mentions(example.answer))
    lucky = sum(len(e.scene) ** -len(mentions(e.answer)) for e in examples if mentions(e.answer))
    return max([lucky, *plain.values()]) / len(examples)
