"""A recipe's choice of mask."""

import importlib
import runpy
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Self

import torch
from pydantic import Field, JsonValue, model_validator
from torch import Tensor

from slim3d.errors import InputError
from slim3d.masks import objects, sequence
from slim3d.settings import Settings

RULES = ("causal", "full_prompt", "full", "diagonal", "nearest", "geo")


class MaskConfig(Settings):
    objects: str = "geo"  # one of RULES, or a rule of the user's: "file.py:function" or "module:function"
    options: dict[str, JsonValue] = Field(default_factory=dict)  # keyword arguments for such a rule
    instruction: bool = True  # Inst Mask
    k_min: int = Field(2, ge=0)
    k_max: int = Field(10, ge=0)
    k: int = Field(5, ge=0)  # for "nearest"
    global_heads: float = Field(0.0, ge=0, lt=1)  # the share of the heads that see all objects
    distance_bias: bool = False

    @model_validator(mode="after")
    def _combines(self) -> Self:
        if self.objects not in RULES and not self.is_custom:
            raise ValueError(f"unknown mask {self.objects!r}; use {', '.join(RULES)} or FILE.py:FUNCTION")
        if self.k_min > self.k_max:
            raise ValueError(f"k_min ({self.k_min}) is above k_max ({self.k_max})")
        if self.options and not self.is_custom:
            raise ValueError("options are for a mask function of your own")
        if self.global_heads and self.objects in ("causal", "full_prompt", "full"):
            raise ValueError(f"global_heads needs a local mask for the other heads, not {self.objects!r}")
        if self.distance_bias and self.objects == "diagonal" and not self.global_heads:
            raise ValueError("distance_bias does nothing where objects see only themselves")
        return self

    @property
    def is_custom(self) -> bool:
        return ":" in self.objects

    @property
    def objects_see_instruction(self) -> bool:
        return self.instruction or self.objects == "full_prompt"

    def local_heads(self, heads: int) -> int:
        local = heads - round(heads * self.global_heads)
        if self.global_heads and not 0 < local < heads:
            raise InputError(
                f"global_heads = {self.global_heads} does not split the decoder's {heads} heads."
            )
        return local

    def neighbours(self, centers: Tensor, valid: Tensor) -> Tensor | None:
        """The object rule's `[B, N, N]`; None where the block is left as the sequence has it."""
        match self.objects:
            case "causal" | "full_prompt":
                return None
            case "full":
                return objects.full(centers, valid)
            case "diagonal":
                return objects.diagonal(centers, valid)
            case "nearest":
                return objects.nearest(centers, valid, self.k)
            case "geo":
                return objects.geo(centers, valid, self.k_min, self.k_max)
        sees = custom_rule(self.objects)(centers, valid, **self.options)
        shape = (*valid.shape, valid.shape[1])
        if not isinstance(sees, Tensor) or sees.dtype != torch.bool or sees.shape != shape:
            raise InputError(f"The mask {self.objects} must return a bool tensor [B, N, N], here {shape}.")
        return sees

    def allowed(self, tokens: sequence.Tokens, centers: Tensor, valid: Tensor, heads: int = 1) -> Tensor:
        """Bool `[B, 1, L, L]`, or `[B, heads, L, L]` with global heads."""
        return self.around(tokens, self.neighbours(centers, valid), heads)

    def around(self, tokens: sequence.Tokens, sees: Tensor | None, heads: int) -> Tensor:
        """The same, given the result of `neighbours`."""
        allowed = sequence.causal(tokens)
        if self.objects == "full_prompt":
            return sequence.with_full_prompt(allowed, tokens)
        if self.instruction:
            allowed = sequence.with_instruction(allowed, tokens)
        if sees is None:
            return allowed
        local = sequence.with_objects(allowed, tokens, sees[:, None])
        if not self.global_heads:
            return local
        is_global = torch.arange(heads, device=local.device) >= self.local_heads(heads)
        return local | (is_global[:, None, None] & tokens.between(*[sequence.Segment.OBJECTS] * 2))


@cache
def custom_rule(name: str) -> Callable[..., Tensor]:
    home, _, function = name.rpartition(":")
    if home.endswith(".py") and not Path(home).is_file():
        raise InputError(f"The mask {name} is in a file that does not exist.")
    try:
        found = runpy.run_path(home) if home.endswith(".py") else vars(importlib.import_module(home))
    except (ImportError, SyntaxError) as error:
        raise InputError(f"Cannot import the mask {name}: {error}") from error
    if not callable(found.get(function)):
        raise InputError(f"{home} has no function named {function!r}.")
    return found[function]
