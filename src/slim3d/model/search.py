"""Beam search over a batch of questions. With one beam it is greedy search. Nothing here is random."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor

from slim3d.model.config import Decoding

# (rows of the last step that go on, parents [B, beams], tokens [B, beams]) -> logits [B, beams, V]
Step = Callable[[list[int], Tensor, Tensor], Tensor]


class Vocabulary(NamedTuple):
    end: int
    penalised: int  # tokens from this one up are exempt from the repetition penalty
    text: Callable[[Sequence[int]], str]  # for finding stop strings


class _Beam(NamedTuple):
    score: float
    tokens: tuple[int, ...]
    parent: int = 0


@dataclass
class _Search:
    """One question's hypotheses."""

    settings: Decoding
    vocabulary: Vocabulary
    running: list[_Beam] = field(default_factory=lambda: [_Beam(0.0, ())])
    finished: list[_Beam] = field(default_factory=list)

    def advance(self, candidates: list[_Beam]) -> bool:
        """Take the step's best candidates, best first, and say whether the search goes on."""
        width, each = self.settings.beams, self.settings.stop_rule == "each"
        self.running = []
        for rank, beam in enumerate(candidates):
            if beam.score == -math.inf or len(self.running) == width:
                break
            if beam.tokens[-1] != self.vocabulary.end and not (each and self._stopped(beam)):
                self.running.append(beam)
            elif rank < width:
                self.finished.append(beam)
        self.finished = sorted(self.finished, key=self._merit, reverse=True)[:width]
        if len(self.finished) == width and self._merit(self.finished[-1]) >= self._merit(candidates[0]):
            self.running = []
        if not self.running or (not each and self._stopped(self.running[0])):
            return False
        length = len(self.running[0].tokens)
        self.running += [self.running[0]._replace(score=-math.inf)] * (width - len(self.running))
        return length < self.settings.max_new_tokens

    def best(self) -> list[int]:
        return list(max(self.finished + self.running, key=self._merit).tokens)

    def _merit(self, beam: _Beam) -> float:
        return beam.score / len(beam.tokens) ** self.settings.length_penalty

    def _stopped(self, beam: _Beam) -> bool:
        if not (stops := self.settings.stop):
            return False
        tail = self.vocabulary.text(beam.tokens[-max(len(stop.encode()) for stop in stops) - 1 :])
        return any(stop in tail for stop in stops)


def beam_search(logits: Tensor, step: Step, settings: Decoding, vocabulary: Vocabulary) -> list[list[int]]:
    """The tokens of each question's best answer, with whatever ended it. `logits [B, 1, V]` are the first."""
    searches = [_Search(settings, vocabulary) for _ in logits]
    live = searches
    while True:
        going = [
            s.advance(c) for s, c in zip(live, _candidates(logits, live, settings, vocabulary), strict=True)
        ]
        if not any(going):
            return [search.best() for search in searches]
        # Finished questions give their places to the last ones, so that few rows of the cache move.
        movers = [row for row in range(sum(going), len(live)) if going[row]]
        rows = [row if going[row] else movers.pop() for row in range(sum(going))]
        live = [live[row] for row in rows]
        chosen = [[(beam.parent, beam.tokens[-1]) for beam in search.running] for search in live]
        logits = step(rows, *torch.tensor(chosen, device=logits.device).unbind(-1))


def _candidates(
    logits: Tensor, live: list[_Search], settings: Decoding, vocabulary: Vocabulary
) -> list[list[_Beam]]:
    """Twice as many as there are beams, so that enough are left when some end."""
    scores, device = logits.log_softmax(-1), logits.device
    length = len(live[0].running[0].tokens)
    if length < settings.min_new_tokens:
        scores[..., vocabulary.end] = -math.inf
    if length and settings.repetition_penalty != 1:
        said = torch.tensor([[beam.tokens for beam in search.running] for search in live], device=device)
        factor = torch.where(said < vocabulary.penalised, settings.repetition_penalty, 1.0)
        scores.scatter_(2, said, scores.gather(2, said) * factor)
    each = min(2 * settings.beams, scores.shape[2])
    scores, tokens = scores.topk(each)
    scores += torch.tensor([[beam.score for beam in search.running] for search in live], device=device)[
        ..., None
    ]
    scores, places = scores.flatten(1).topk(each)
    # The step's one trip to the host.
    found = torch.stack(
        [scores.double(), tokens.flatten(1).gather(1, places), places // each], dim=2
    ).tolist()
    return [
        [
            _Beam(score, (*search.running[int(beam)].tokens, int(token)), int(beam))
            for score, token, beam in row
        ]
        for search, row in zip(live, found, strict=True)
    ]
