"""BLEU, ROUGE-L and CIDEr-D as the COCO caption benchmark defines them, on tokenised text."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache, partial

import numpy as np

from slim3d.metrics.measure import Measure, mean

ORDERS = 4
ROUGE_BETA = 1.2
CIDER_SIGMA = 6.0

Gram = tuple[str, ...]
References = Sequence[Sequence[str]]


@lru_cache(maxsize=1 << 15)
def _grams(text: str) -> Counter[Gram]:
    words = tuple(text.split())
    return Counter(words[at : at + n] for n in range(1, ORDERS + 1) for at in range(len(words) - n + 1))


def bleu(answers: Sequence[str], references: References) -> dict[str, Measure]:
    """Corpus BLEU-1 to BLEU-4, with the length of the closest reference."""
    rows = []
    for answer, own in zip(answers, references, strict=True):
        length, matched = len(answer.split()), [0] * ORDERS
        for gram, count in _grams(answer).items():
            matched[len(gram) - 1] += min(count, max(_grams(reference)[gram] for reference in own))
        closest = min((len(reference.split()) for reference in own), key=lambda n: (abs(n - length), n))
        rows.append([*matched, *(max(0, length - n) for n in range(ORDERS)), closest])
    counts = np.array(rows, dtype=float)
    return {f"BLEU-{n}": Measure(counts, partial(_bleu, n), by_subset=False) for n in range(1, ORDERS + 1)}


def _bleu(order: int, sums: np.ndarray) -> np.ndarray:
    def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        return (top + 1e-15) / (bottom + 1e-9)  # the benchmark's guards, which show in its last digits

    precision = ratio(sums[..., :order], sums[..., ORDERS : ORDERS + order]).prod(-1) ** (1 / order)
    return precision * np.exp(np.minimum(0, 1 - 1 / ratio(sums[..., ORDERS], sums[..., -1])))


def rouge_l(answers: Sequence[str], references: References) -> Measure:
    scores = []
    for answer, own in zip(answers, references, strict=True):
        words, others = answer.split(" "), [reference.split(" ") for reference in own]
        common = [_longest_common(words, other) for other in others]
        precision = max(common) / len(words)
        recall = max(length / len(other) for length, other in zip(common, others, strict=True))
        weight = ROUGE_BETA**2
        scores.append(recall and (1 + weight) * precision * recall / (recall + weight * precision))
    return mean(scores, by_subset=False)


def _longest_common(first: Sequence[str], second: Sequence[str]) -> int:
    """The length of the longest common subsequence, with a row of the usual table in one integer's bits."""
    places: dict[str, int] = {}
    for place, word in enumerate(first):
        places[word] = places.get(word, 0) | 1 << place
    row = full = (1 << len(first)) - 1
    for word in second:
        hits = row & places.get(word, 0)
        row = ((row + hits) | (row - hits)) & full
    return len(first) - row.bit_count()


def cider(answers: Sequence[str], references: References) -> Measure:
    """An n-gram's weight comes from how many of these rows' references have it."""
    rows_with = Counter(gram for own in references for gram in set().union(*map(_grams, own)))
    most = math.log(len(references))

    @cache
    def vector(text: str) -> tuple[dict[Gram, float], list[float], int]:
        weights = {g: n * (most - math.log(rows_with.get(g, 1))) for g, n in _grams(text).items()}
        squares = [0.0] * ORDERS
        for gram, weight in weights.items():
            squares[len(gram) - 1] += weight**2
        return weights, [math.sqrt(square) or 1.0 for square in squares], max(0, len(text.split()) - 1)

    def similarity(answer: str, reference: str) -> float:
        (ours, our_norms, our_length), (theirs, their_norms, their_length) = vector(answer), vector(reference)
        cosines = sum(
            min(weight, theirs[g]) * theirs[g] / (our_norms[len(g) - 1] * their_norms[len(g) - 1])
            for g, weight in ours.items()
            if g in theirs
        )
        return cosines / ORDERS * math.exp(-((our_length - their_length) ** 2) / (2 * CIDER_SIGMA**2))

    pairs = zip(answers, references, strict=True)
    return mean([10 * sum(similarity(a, r) for r in own) / len(own) for a, own in pairs], by_subset=False)
