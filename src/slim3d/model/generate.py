"""Generating from someone's own embeddings, under a mask that stock `generate` would refuse."""

from collections.abc import Sequence
from typing import Any

import torch
from pydantic import ValidationError
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from slim3d.errors import InputError, problems
from slim3d.masks.sequence import additive, is_open
from slim3d.model.backbone import Backbone
from slim3d.model.config import Decoding
from slim3d.model.prefill import Prefill
from slim3d.model.search import Vocabulary, beam_search


@torch.inference_mode()
def generate(
    model: Any,
    tokenizer: Any,
    embeds: Tensor | Sequence[Tensor],
    mask: Tensor | Sequence[Tensor],
    **settings: Any,
) -> list[str]:
    """One answer for each prompt. `model` is a stock decoder, and `settings` are those of `Decoding`.

    Give `embeds [B, L, width]` with an additive `mask [B, 1, L, L]`, or for prompts of different lengths
    a list of each.
    """
    try:
        decoding = Decoding(**settings)
    except ValidationError as error:
        raise InputError(f"Bad decoding settings: {problems(error)}") from error
    backbone = Backbone(model)
    prompts = [prompt.reshape(prompt.shape[-2:]) for prompt in embeds]
    lengths = [len(prompt) for prompt in prompts]
    if [each.shape[-2:] for each in mask] != [(length, length) for length in lengths]:
        raise InputError(f"Each prompt needs a square mask of its own length; the lengths are {lengths}.")
    if not all(each.is_floating_point() and not is_open(each[each < 0]).all() for each in mask):
        raise InputError(
            "The mask must be additive, as slim_mask returns it: a 0/1 or bool mask hides nothing."
        )
    longest = max(lengths)
    if longest + decoding.max_new_tokens > backbone.context:
        raise InputError(
            f"A prompt of {longest} tokens and its answer pass the context of {backbone.context}."
        )

    def padded(each: Tensor) -> Tensor:
        square = pad(each.reshape(-1, *each.shape[-2:]), (0, longest - each.shape[-1]) * 2, value=-torch.inf)
        opened = is_open(square) | torch.eye(longest, dtype=torch.bool, device=each.device)
        return additive(opened, backbone.dtype, square.nan_to_num(neginf=0.0)).to(backbone.device)

    def step(rows: list[int], parents: Tensor, tokens: Tensor) -> Tensor:
        prefill.keep(rows)
        return backbone.logits(prefill.step(backbone.embeddings(tokens), parents), len(tokenizer))

    def text(tokens: Sequence[int]) -> str:
        return tokenizer.decode([token for token in tokens if token != tokenizer.eos_token_id])

    modes = [(module, module.training) for module in model.modules()]
    backbone.eval()  # dropout would make answers vary
    try:
        positions = torch.arange(longest, device=backbone.device).expand(len(prompts), -1)
        inputs = (
            pad_sequence(prompts, batch_first=True),
            torch.stack([padded(each) for each in mask]),
            positions,
        )
        prefill = Prefill(backbone, *inputs, lengths, decoding.beams * decoding.max_new_tokens)
        vocabulary = Vocabulary(tokenizer.eos_token_id, len(tokenizer), text)
        answers = beam_search(backbone.logits(prefill.last, len(tokenizer)), step, decoding, vocabulary)
    finally:
        for module, training in modes:
            module.training = training
    return [decoding.tidy(text(tokens))[0].strip() for tokens in answers]
