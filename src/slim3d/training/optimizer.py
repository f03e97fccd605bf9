"""The optimisers of a run, as one: their schedule, their step and their state."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from slim3d.model.network import Network
from slim3d.training.recipe import Training


class Optimizer:
    def __init__(self, network: Network, settings: Training, steps: int) -> None:
        self.settings, self.steps = settings, steps
        named = {name: p for name, p in network.named_parameters() if p.requires_grad}
        self.parameters = list(named.values())
        groups = defaultdict(list)
        for name, parameter in named.items():
            for_muon = settings.optimizer == "muon" and ".layers." in name
            groups["vectors" if parameter.ndim < 2 else "muon" if for_muon else "matrices"].append(parameter)
        decayed = {"params": groups["matrices"], "weight_decay": settings.weight_decay}
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW([decayed, {"params": groups["vectors"], "weight_decay": 0.0}], fused=True)
        ]
        if groups["muon"]:
            dtype = torch.bfloat16 if network.backbone.mixed_precision else torch.float32
            defaults = {"lr": 0.0, "weight_decay": settings.weight_decay, "dtype": dtype}
            self.parts.append(_Muon(groups["muon"], defaults))

    def learning_rate(self, step: int) -> float:
        warmup = self.settings.warmup * self.steps
        progress = max(0.0, step - warmup) / max(1.0, self.steps - warmup)
        share = min(1.0, (step + 1) / max(1.0, warmup)) * max(0.01, (1 + math.cos(math.pi * progress)) / 2)
        return self.settings.learning_rate * share

    def step(self, step: int) -> None:
        torch.nn.utils.clip_grad_norm_(self.parameters, self.settings.clip, foreach=True)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = self.learning_rate(step)
            part.step()
            part.zero_grad()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{number}.{index}.{key}": value
            for number, part in enumerate(self.parts)
            for index, state in part.state_dict()["state"].items()
            for key, value in state.items()
        }

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        whole = [part.state_dict() for part in self.parts]
        for name, value in tensors.items():
            number, index, key = name.split(".")
            whole[int(number)]["state"].setdefault(int(index), {})[key] = value
        for part, state in zip(self.parts, whole, strict=True):
            part.load_state_dict(state)


class _Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised, and scaled to the size of AdamW's steps so that one learning rate serves.

    torch's own always orthogonalises in bfloat16, which most CPUs multiply many times more slowly.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        alike = defaultdict(list)
        for parameter in group["params"]:
            alike[parameter.shape].append(parameter)
        for (rows, columns), parameters in alike.items():
            for parameter in parameters:
                momentum = self.state[parameter].setdefault("momentum", torch.zeros_like(parameter))
                parameter.grad.lerp_(momentum.lerp_(parameter.grad, 0.05), 0.95)
            x = torch.stack([parameter.grad for parameter in parameters])
            x = x.mT if rows > columns else x
            x = (x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)).to(group["dtype"])
            for _ in range(5):  # Newton-Schulz
                gram = x @ x.mT
                x = torch.baddbmm(
                    x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
                )
            for parameter, update in zip(parameters, x.mT if rows > columns else x, strict=True):
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.sub_(update, alpha=group["lr"] * 0.2 * max(rows, columns) ** 0.5)
