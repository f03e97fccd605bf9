"""Text to token ids and back, such that users' text can never become a control token."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from tokenizers import Tokenizer


class Codec:
    """Words have the ids below `size`. Ids from there up are left for objects."""

    def __init__(self, definition: str, end_token: str) -> None:
        """`definition` is the text of a tokenizer.json."""
        self.definition, self.end_token = definition, end_token
        spec = json.loads(definition) | {"truncation": None, "padding": None}
        self._controls: dict[str, int] = {token["content"]: token["id"] for token in spec["added_tokens"]}
        self._control = re.compile(
            "(" + "|".join(map(re.escape, sorted(self._controls, key=len)[::-1])) + ")"
        )
        # SentencePiece puts a space before every text. We do so ourselves, and not after a mention.
        splitter = spec["pre_tokenizer"] or {}
        self._opening = " " if splitter.get("prepend_scheme", "never") != "never" else ""
        if self._opening:
            splitter["prepend_scheme"] = "never"
        self.is_sentencepiece = bool(self._opening)
        self._plain = Tokenizer.from_str(json.dumps(spec | {"added_tokens": []}))
        self._pieces = self._plain.get_vocab_size()
        self.size = max(self._pieces, max(self._controls.values()) + 1)
        self.end_id = self._controls[end_token]
        self.start_ids: list[int] = [i for i in self._plain.encode("").ids if i != self.end_id]
        self.is_cased = spec["model"]["type"] != "WordPiece"  # and keeps spaces
        self._control_ids = frozenset(self._controls.values())
        self._labels: dict[str | None, list[int]] = {}

    def markup(self, text: str) -> list[str | int]:
        """Trusted text, with its control tokens as ids."""
        return [self._controls.get(part, part) for part in self._control.split(text) if part]

    def encode(self, parts: Iterable[str | int]) -> list[int]:
        """Adjacent strings are joined and read as plain text; integers are ids already."""
        ids: list[int] = []
        for is_text, run in groupby(filter(lambda part: part != "", parts), lambda p: isinstance(p, str)):
            if is_text:
                text = ("" if ids else self._opening) + "".join(map(str, run))
                ids += self._plain.encode(
                    text.encode(errors="replace").decode(), add_special_tokens=False
                ).ids
            else:
                ids += map(int, run)
        return ids

    def label(self, label: str | None) -> list[int]:
        """A label's first few tokens, as it would stand in a sentence."""
        if (ids := self._labels.get(label)) is None:
            if len(self._labels) > 50_000:
                self._labels.clear()
            words = (label or "object").replace("_", " ").lower()[:100]
            ids = self.encode(["" if self._opening else " ", words])[:8] or self.label(None)
            self._labels[label] = ids
        return ids

    def decode(self, ids: Sequence[int]) -> tuple[str | int, ...]:
        """Text without control tokens, and in it each object's number: its id less `size`."""
        parts: list[str | int] = []
        for is_word, run in groupby(ids, lambda i: i < self.size):
            if not is_word:
                parts += (i - self.size for i in run)
                continue
            words = [i for i in run if i not in self._control_ids]
            text = self._plain.decode(words)
            if words and parts and self._begins_word(words[0], text):
                text = " " + text
            parts.append(text)
        if self.is_cased:
            return tuple(parts)
        # WordPiece forgets spaces, so put one before each object.
        return tuple(f"{p} " if isinstance(p, str) and i + 1 < len(parts) else p for i, p in enumerate(parts))

    def _begins_word(self, first: int, text: str) -> bool:
        """Whether decoding dropped a space before `text`, taking it for the start of everything."""
        if not self.is_cased:
            return text[:1].isalnum()
        return self.is_sentencepiece and (self._plain.id_to_token(first) or "").startswith("▁")
