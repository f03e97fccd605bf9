"""The normal form of a short answer, and exact match. The rules are those that LEO set for ScanQA."""

import re
from collections.abc import Sequence
from functools import lru_cache

_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_SPELLINGS = {str(digits): word for digits, word in enumerate(_NUMBERS.split())} | {
    "23": "twenty-three",
    "none": "zero",
    "tv": "TV",
    "oclock": "o'clock",
    "behine": "behind",
    "chai": "chair",
    "let": "left",
    "letf": "left",
    "rght": "right",
    "rigth": "right",
    "tehre": "there",
    "wasing": "washing",
    "waslked": "walked",
}
_ARTICLES = [re.compile(rf"\b{article} ([a-zA-Z]+)") for article in ("a", "an", "the")]  # in this order


@lru_cache(maxsize=1 << 16)
def cleaned(answer: str) -> str:
    text = " ".join(filter(None, answer.lower().split(" ")))
    text = re.sub(r"[^a-z0-9,':\s-]", "", text)
    text = re.sub(r"\w+", lambda word: _SPELLINGS.get(word[0], word[0]), text)
    text = re.sub(r"\bo' +clock\b", "o'clock", text)
    text = re.sub(r"\b([a-zA-Z]+)\d\b", r"\1", text)  # an object's number: "mat2"
    for article in _ARTICLES:
        text = article.sub(r"\1", text)
    return re.sub(r"\bbackwards\b", "backward", text)


def exact(answer: str, references: Sequence[str]) -> bool:
    return bool(answer) and answer in references


def refined(answer: str, references: Sequence[str]) -> bool:
    """EM-R: without spaces, the answer holds a reference or a reference holds it."""
    tight = "".join(answer.split())
    return bool(answer) and any(tight in r or r in tight for r in ("".join(r.split()) for r in references))
