"""One optimiser step's examples, and their gradient."""

from collections.abc import Iterator, Sequence

import numpy as np
import psutil
import torch
from torch import Tensor, distributed

from slim3d.model.loss import losses
from slim3d.model.network import Network
from slim3d.prompt.layout import Layout
from slim3d.training.recipe import Recipe
from slim3d.training.sources import Mixture, seed_of


def batches(network: Network, mixture: Mixture, recipe: Recipe, first_step: int) -> Iterator[list[Layout]]:
    """Without end, from `first_step` on; each sorted by length."""
    size, groups = recipe.train.batch, recipe.train.length_groups
    pool, skip = divmod(first_step, groups)
    while True:
        rng = np.random.default_rng(seed_of(recipe.seed, "pool", pool))
        examples = mixture.draw(pool * groups * size, (pool + 1) * groups * size)
        layouts = sorted(
            (network.lay_out(example, taught=True, shuffle=rng) for example in examples), key=len
        )
        for group in rng.permutation(groups)[skip:]:
            yield layouts[group * size : (group + 1) * size]
        pool, skip = pool + 1, 0


def accumulate(network: Network, layouts: Sequence[Layout], recipe: Recipe, step: int) -> Tensor:
    """Set the gradients of the mean loss over all answer tokens, however they are split, and return it."""
    rank, processes = (
        (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
    )
    size = recipe.train.micro_batch or -(-len(layouts) // processes)
    turns = (
        np.random.default_rng(seed_of(recipe.seed, "turns", step)).integers(4, size=len(layouts))
        * recipe.data.turn
    )
    tokens = sum(layout.answer_tokens for layout in layouts)
    total = torch.zeros((), device=network.backbone.device)
    for start in range(rank * size, len(layouts), processes * size):
        part = slice(start, start + size)
        torch.manual_seed(seed_of(recipe.seed, "dropout", step, start))
        recompute = recipe.train.recompute
        network.backbone.recompute_activations(
            _overflows(network, layouts[part]) if recompute is None else recompute
        )
        found = losses(network, network.collate(layouts[part], turns[part].tolist()))
        ((found.answer + recipe.train.roles_weight * found.roles) / tokens).backward()
        total += found.answer.detach() / tokens
    if processes > 1:
        trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        for parameter in trained:
            parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        for tensor in (total, *(parameter.grad for parameter in trained)):
            distributed.all_reduce(tensor)
    return total


def _overflows(network: Network, layouts: Sequence[Layout]) -> bool:
    """Whether keeping every activation would take most of the free memory."""
    backbone, length = network.backbone, max(map(len, layouts))
    pairs = 2 * backbone.heads * length * network.config.mask.distance_bias
    per_token = (
        backbone.layers * (20 * backbone.width + 6 * backbone.mlp_width + pairs) * backbone.dtype.itemsize
    )
    if backbone.device.type == "cuda":
        cached = torch.cuda.memory_reserved(backbone.device) - torch.cuda.memory_allocated(backbone.device)
        free = torch.cuda.mem_get_info(backbone.device)[0] + cached
    else:
        free = psutil.virtual_memory().available
    return len(layouts) * length * per_token > 0.6 * free
