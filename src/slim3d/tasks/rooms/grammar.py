"""Wording: rules that expand to sentences, and the slips of people who type them.

In a template, `{name}` is a slot or another rule, `(a|b)` a choice and `[a|b]` a choice or nothing.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from random import Random

from slim3d.tasks.rooms.catalog import table

# A sequence of parts: plain text, a "{name", or a list of sequences to choose from.
Template = tuple["str | list[Template]", ...]
_ARTICLE = re.compile(r"\b([Aa]) (?=[aeio]|u[mpr])")


def _parse(tokens: Iterator[str]) -> list[Template]:
    """The alternatives up to the closing bracket."""
    options: list[Template] = [()]
    for token in tokens:
        if token in ")]":
            break
        if token == "|":
            options.append(())
        elif token in "([":
            inner = _parse(tokens)
            if token == "[":
                inner.extend([()] * len(inner))
            options[-1] += (inner,)
        else:
            options[-1] += (token.removesuffix("}"),)
    return options


@cache
def rules(held_out: bool) -> dict[str, list[Template]]:
    """Every rule by its dotted name. The reserved phrasings replace the rules that they are named for."""

    def flat(prefix: str, entries: Mapping) -> Iterator[tuple[str, list[Template]]]:
        for name, entry in entries.items():
            if isinstance(entry, dict):
                yield from flat(f"{prefix}{name}.", entry)
            else:
                tokens = re.findall(r"\{[\w.]+\}|[()\[\]|]|[^{()\[\]|]+", "|".join(entry))
                yield prefix + name, _parse(iter(tokens))

    names = ("relations", "sentences", "held_out") if held_out else ("relations", "sentences")
    return {rule: options for name in names for rule, options in flat("", table(name))}


class Speaker:
    """Draws wording with one random stream."""

    def __init__(self, rng: Random, held_out: bool) -> None:
        self.rng, self.held_out, self.rules = rng, held_out, rules(held_out)

    def say(self, rule: str, **slots: str) -> str:
        parts: list[str] = []
        self._expand(self.rules[rule], slots, parts)
        return " ".join("".join(parts).split())

    def _expand(self, options: list[Template], slots: dict[str, str], parts: list[str]) -> None:
        for part in options[int(self.rng.random() * len(options))]:
            if isinstance(part, list):
                self._expand(part, slots, parts)
            elif part[0] != "{":
                parts.append(part)
            elif part[1:] in slots:
                parts.append(slots[part[1:]])
            else:
                self._expand(self.rules[part[1:]], slots, parts)

    def typed(self, text: str, *, typos: float = 0.0) -> str:
        """As someone would type it: with or without capitals and a last stop, and perhaps with a slip."""
        rng = self.rng
        text = _ARTICLE.sub(r"\1n ", text).replace(" ,", ",").replace(" .", ".").replace(" ?", "?")
        if rng.random() < typos:
            words = text.split()
            index = rng.randrange(len(words))
            word, at = words[index], rng.randrange(1, max(len(words[index]) - 1, 2))
            if len(word) > 4:
                middle = rng.choice((word[at + 1], word[at + 1] + word[at], word[at] + word[at : at + 2]))
                words[index] = word[:at] + middle + word[at + 2 :]
            text = " ".join(words)
        if text[-1] == "?":
            text = text if rng.random() < 0.85 else text[:-1]
        elif rng.random() < 0.5:
            text += "."
        style = rng.random()
        if style < 0.5:
            return ". ".join(sentence[:1].upper() + sentence[1:] for sentence in text.split(". "))
        return text.upper() if style > 0.99 else text.lower()
