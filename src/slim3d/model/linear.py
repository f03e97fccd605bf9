"""Linear layers that multiply float32 through oneDNN, for AMD processors: there MKL is half as fast."""

from typing import Any

import torch
from torch import Tensor, nn

_WORTH_IT = 2**23  # multiplications; oneDNN builds, and keeps, a kernel for each new shape
_ON_AMD = torch.backends.mkldnn.is_available() and "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, by the quicker library."""
    suits = _ON_AMD and x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if not suits or torch.compiler.is_compiling() or x.numel() * len(weight) < _WORTH_IT:
        return nn.functional.linear(x, weight, bias)
    return _Product.apply(x, weight, bias) if torch.is_grad_enabled() else _product(x, weight, bias)


def quicken(network: nn.Module) -> None:
    """Have every plain linear layer call `linear`."""
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Linear


class _Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x if weight.requires_grad else None, weight)
        return _product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        rows = grad.reshape(-1, len(weight))
        return (
            _product(grad, weight.T) if for_x else None,
            _product(rows.T, x.reshape(len(rows), -1).T) if for_weight else None,
            rows.sum(0) if for_bias else None,
        )
