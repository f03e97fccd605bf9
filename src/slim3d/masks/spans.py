"""The masks for people who lay out their own sequences. These check their input; the rules do not."""

from collections.abc import Sequence

import torch
from torch import Tensor

from slim3d.errors import InputError
from slim3d.masks.choice import MaskConfig
from slim3d.masks.objects import geo
from slim3d.masks.sequence import Segment, Tokens, additive

Span = tuple[int, int]


def geo_mask(centers: Tensor, k_min: int = 2, k_max: int = 10, valid: Tensor | None = None) -> Tensor:
    """Raw centres `[N, 3]` to bool `[N, N]`; row i is what object i sees, itself included.

    A batch `[B, N, 3]`, with `valid [B, N]` False at padding, gives `[B, N, N]`.
    """
    centers, valid = _checked(centers, valid, k_min, k_max)
    count = centers.shape[-2]
    return geo(centers.reshape(-1, count, 3), valid.reshape(-1, count), k_min, k_max).view(
        *valid.shape, count
    )


def slim_mask(
    centers: Tensor,
    *,
    objects: Span | Sequence[Span],
    instruction: Span | None,
    length: int,
    answer_start: int | None,
    k_min: int = 2,
    k_max: int = 10,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    """Geo Mask and Inst Mask for one sequence, as the additive `[1, 1, length, length]` that decoders read.

    A span is `(start, stop)`. `objects` is one span that the objects share equally, or a span for each.
    `instruction=None` leaves Inst Mask out. `answer_start` is where your labels begin, or None for a bare
    prompt; a span that reaches past it is refused.
    """
    centers, valid = _checked(centers, None, k_min, k_max)
    if centers.ndim != 2:
        raise InputError("slim_mask takes one scene's centers, [N, 3]. Concatenate its results for a batch.")
    spans = _object_spans(objects, len(centers))
    answer_start = length if answer_start is None else answer_start
    if not 0 <= answer_start <= length:
        raise InputError(f"answer_start = {answer_start} is outside the sequence of {length} tokens.")
    segment, owner = torch.full((length,), Segment.SYSTEM), torch.zeros(length, dtype=torch.long)
    named = [(f"object {row}", Segment.OBJECTS, row, span) for row, span in enumerate(spans)]
    if instruction is not None:
        named.append(("the instruction", Segment.INSTRUCTION, 0, instruction))
    for name, kind, row, (start, stop) in named:
        if not 0 <= start < stop <= length:
            raise InputError(f"The span of {name}, {(start, stop)}, is empty or outside the {length} tokens.")
        if stop > answer_start:
            raise InputError(
                f"The span of {name}, {(start, stop)}, reaches into the answer at {answer_start}: "
                "the objects would leak the answer."
            )
        if (segment[start:stop] != Segment.SYSTEM).any():
            raise InputError(f"The span of {name}, {(start, stop)}, overlaps that of an object.")
        segment[start:stop], owner[start:stop] = kind, row
    tokens = Tokens(*(column[None].to(centers.device) for column in (segment, owner, torch.arange(length))))
    return additive(MaskConfig(k_min=k_min, k_max=k_max).allowed(tokens, centers[None], valid[None]), dtype)


def _object_spans(objects: Span | Sequence[Span], count: int) -> list[Span]:
    given = torch.as_tensor(objects)
    if given.shape == (count, 2):
        return [(start, stop) for start, stop in given.tolist()]
    if given.shape != (2,):
        raise InputError(f"objects must be one (start, stop), or one for each of the {count} centers.")
    start, stop = given.tolist()
    each, rest = divmod(stop - start, count)
    if rest or each < 1:
        raise InputError(f"{count} objects cannot share {stop - start} tokens equally; give a span for each.")
    return [(first, first + each) for first in range(start, stop, each)]


def _checked(centers: Tensor, valid: Tensor | None, k_min: int, k_max: int) -> tuple[Tensor, Tensor]:
    centers = torch.as_tensor(centers, dtype=torch.float64)
    if centers.ndim not in (2, 3) or centers.shape[-1] != 3 or not centers.numel():
        raise InputError(f"centers must be [N, 3] or [B, N, 3] with N > 0, not {list(centers.shape)}.")
    if not 0 <= k_min <= k_max:
        raise InputError(f"Need 0 <= k_min <= k_max, not {k_min} and {k_max}.")
    valid = torch.ones(centers.shape[:-1]) if valid is None else torch.as_tensor(valid)
    valid = valid.to(centers.device, torch.bool)
    if valid.shape != centers.shape[:-1]:
        raise InputError(f"valid has shape {list(valid.shape)}; the centers need {list(centers.shape[:-1])}.")
    if len(broken := (valid & ~centers.isfinite().all(-1)).nonzero()):
        raise InputError(f"The center of object {', '.join(map(str, broken[0].tolist()))} is not finite.")
    return centers, valid
