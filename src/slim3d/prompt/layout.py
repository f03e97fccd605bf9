"""The one function that lays out a sequence, for training and for asking alike."""

from dataclasses import dataclass

import numpy as np

from slim3d.errors import InputError
from slim3d.masks.sequence import Segment
from slim3d.prompt.question import Phrase, Question
from slim3d.prompt.tokenizer import Codec
from slim3d.prompt.wording import Wording

MAX_CHARACTERS = 10_000  # in a question
MAX_TOKENS = 4096  # in a sequence: the mask is dense, so memory grows with the square


@dataclass(frozen=True)
class Layout:
    """A question's tokens. The object in `slot` s is mentioned by the id `codec.size + s`."""

    question: Question
    order: np.ndarray  # [N]: the scene's rows as they stand in the sequence
    slots: np.ndarray  # [N]: the slot of each of those
    ids: np.ndarray  # [L]; in the OBJECTS segment, the token's place in that segment
    segment: np.ndarray  # [L]
    object: np.ndarray  # [L]: a place in `order`
    position: np.ndarray  # [L]

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def answer_tokens(self) -> int:
        return int((self.segment == Segment.ANSWER).sum())


class Prompter:
    def __init__(
        self, codec: Codec, wording: Wording, tokens_per_object: int, shared_positions: bool, context: int
    ) -> None:
        self.codec, self.wording, self.context = codec, wording, context
        self.tokens_per_object, self.shared_positions = tokens_per_object, shared_positions
        self._system = codec.start_ids + codec.encode(codec.markup(wording.system))
        self._separator = codec.encode(codec.markup(wording.separator))
        self._end = [codec.end_id] if wording.answer_end is None else codec.markup(wording.answer_end)

    def lay_out(self, question: Question, slots: np.ndarray, *, taught: bool, room: int = 0) -> Layout:
        """`slots[row]` numbers each object, and they stand in that order. With `taught`, the answer follows.

        `room` is for tokens still to be generated.
        """
        if (typed := sum(len(part) for part in question.text if isinstance(part, str))) > MAX_CHARACTERS:
            raise InputError(f"{question.name} has {typed:,} characters; the limit is {MAX_CHARACTERS:,}.")

        def numbered(phrase: Phrase) -> list[str | int]:
            return [part if isinstance(part, str) else self.codec.size + slots[part] for part in phrase]

        text = numbered(question.text)
        if not question.verbatim:
            text = self._fill(getattr(self.wording, question.kind), text)
        prefix = "" if taught else self.wording.asking_prefix
        instruction = self.codec.encode([prefix, *self._fill(self.wording.instruction, text)])
        answer = self.codec.encode([*numbered(question.answer), *self._end]) if taught else []
        each, places = self.tokens_per_object, np.arange(len(slots) * self.tokens_per_object)
        parts: list[list[int] | np.ndarray] = [self._system, places, self._separator, instruction, answer]

        segment = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        block = slice(len(self._system), len(self._system) + len(places))
        owner, position = np.zeros_like(segment), np.arange(len(segment))
        owner[block] = places // each
        if self.shared_positions:
            position[block] = block.start + places % each
            position[block.stop :] -= len(places) - each
        if position[-1] + 1 + room > self.context or len(segment) > MAX_TOKENS:
            raise InputError(
                f"{question.name} needs {len(segment) + room:,} tokens, {len(places):,} of them for objects; "
                f"this model has {self.context:,} positions, and no sequence may pass {MAX_TOKENS:,} tokens. "
                "Shorten the text, or use --keep-top N."
            )
        order = np.argsort(slots)
        ids = np.concatenate([np.asarray(part, dtype=np.int64) for part in parts])
        return Layout(question, order, slots[order], ids, segment, owner, position)

    def _fill(self, template: str, inside: list[str | int]) -> list[str | int]:
        before, after = template.split("{}")
        return [*self.codec.markup(before), *inside, *self.codec.markup(after)]
