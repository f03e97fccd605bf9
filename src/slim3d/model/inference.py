"""Answering many questions: batched by length and scene, each prompt run once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from slim3d.model.config import Decoding
from slim3d.model.network import Network
from slim3d.model.prefill import Prefill
from slim3d.model.search import Vocabulary, beam_search
from slim3d.prompt.layout import Layout
from slim3d.prompt.question import Question

_MOST_QUESTIONS = 64
_CPU_BYTES = 2 * 2**30


@dataclass(frozen=True)
class Reply:
    """The arrays have a value for each row of the scene."""

    first: np.ndarray  # the log-probability that the answer begins with the object
    is_target: np.ndarray | None  # the probability that it is one of those asked for, given a roles head
    slots: np.ndarray
    tokens: list[int]  # what was generated, if anything was
    parts: tuple[str | int, ...]  # the same as text, with the slots that it mentions


@torch.inference_mode()
def reply(network: Network, questions: Sequence[Question], decoding: Decoding | None) -> list[Reply]:
    """Without `decoding`, objects are ranked and no text is generated."""
    steps = decoding.max_new_tokens if decoding else 0
    layouts = [network.lay_out(question, taught=False, room=steps) for question in questions]
    replies: dict[int, Reply] = {}
    for numbers in _batches(network, layouts, steps * decoding.beams if decoding else 0):
        replies.update(zip(numbers, _reply(network, [layouts[n] for n in numbers], decoding), strict=True))
    return [replies[number] for number in range(len(layouts))]


def _batches(network: Network, layouts: Sequence[Layout], room: int) -> Iterator[list[int]]:
    """Like lengths go together, and so do the questions of a scene, which may then share its tokens."""
    backbone = network.backbone
    budget = (
        torch.cuda.mem_get_info(backbone.device)[0] // 2 if backbone.device.type == "cuda" else _CPU_BYTES
    )
    per_token = 2 * backbone.layers * backbone.kv_heads * backbone.head_width * backbone.dtype.itemsize
    mask = network.config.mask
    per_pair = 16 * (backbone.heads if mask.distance_bias or mask.global_heads else 1)

    scenes = {id(layout.question.scene): number for number, layout in reversed(list(enumerate(layouts)))}
    keys = [(len(layout.order), scenes[id(layout.question.scene)], len(layout)) for layout in layouts]
    batch: list[int] = []
    longest = tokens = 0
    for number in sorted(range(len(layouts)), key=keys.__getitem__):
        length = len(layouts[number])
        widest, rows = max(longest, length), len(batch) + 1
        needs = rows * (per_token * (widest + room) + per_pair * widest**2)
        is_mostly_padding = rows * widest > 1.5 * (tokens + length)
        if batch and (rows > _MOST_QUESTIONS or needs > budget or is_mostly_padding):
            yield batch
            batch, widest, tokens = [], length, 0
        batch.append(number)
        longest, tokens = widest, tokens + length
    if batch:
        yield batch


def _reply(network: Network, layouts: Sequence[Layout], decoding: Decoding | None) -> Iterator[Reply]:
    batch = network.collate(layouts)
    embeds, mask, mentions, _ = network.inputs(batch)
    room = decoding.beams * decoding.max_new_tokens if decoding else 0
    prefill = Prefill(network.backbone, embeds, mask, batch.tokens.position, list(map(len, layouts)), room)
    outlook = network.outlook(prefill.hidden, batch)
    logits = network.logits(prefill.last, outlook)
    first = (
        logits[:, 0].log_softmax(-1).gather(1, network.spoken + batch.each(batch.objects.slots)).cpu().numpy()
    )
    targets = None if outlook.roles is None else outlook.roles[..., 0].sigmoid().cpu().numpy()

    skipped = network.codec.size - network.spoken  # the words between, which the decoder cannot say

    def ids(columns: Sequence[int]) -> list[int]:
        return [column + skipped * (column >= network.spoken) for column in columns]

    def text(columns: Sequence[int]) -> str:
        return "".join(part if isinstance(part, str) else "\0" for part in network.codec.decode(ids(columns)))

    def step(rows: list[int], parents: Tensor, columns: Tensor) -> Tensor:
        nonlocal mentions, outlook
        if len(rows) < len(mentions):
            prefill.keep(rows)
            mentions, outlook = mentions[rows], outlook.keep(rows)
        embedded = network.embed(columns + skipped * (columns >= network.spoken), mentions)
        return network.logits(prefill.step(embedded, parents), outlook)

    answers: list[list[int]] = [[] for _ in layouts]
    if decoding:
        penalised = network.spoken if network.config.objects.identifiers == "pointer" else logits.shape[2]
        answers = beam_search(logits, step, decoding, Vocabulary(network.codec.end_id, penalised, text))
    for row, (layout, columns) in enumerate(zip(layouts, answers, strict=True)):
        place, tokens = np.argsort(layout.order), ids(columns)
        parts = _tidy(network.codec.decode(tokens), decoding) if decoding else ()
        is_target = None if targets is None else targets[row, place]
        yield Reply(first[row, place], is_target, layout.slots[place], tokens, parts)


def _tidy(parts: Sequence[str | int], decoding: Decoding) -> tuple[str | int, ...]:
    kept: list[str | int] = []
    gap = " " * decoding.spaced_mentions
    spaced: list[str | int] = []
    for part in parts:
        spaced += [part] if isinstance(part, str) else [gap, part, gap]
    for is_text, run in groupby(spaced, lambda piece: isinstance(piece, str)):
        if not is_text:
            kept += map(int, run)
            continue
        text, stopped = decoding.tidy("".join(map(str, run)))
        kept.append(text)
        if stopped:
            break
    return tuple(kept)
