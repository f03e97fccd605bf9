"""Scores for text: Scan2Cap's captions, and the answers of ScanQA and SQA3D."""

from collections.abc import Sequence
from dataclasses import dataclass

from slim3d.metrics.answers import cleaned, exact, refined
from slim3d.metrics.attempt import Attempt
from slim3d.metrics.grounding import THRESHOLDS, overlap
from slim3d.metrics.measure import Measure, mean
from slim3d.metrics.protocol import Protocol
from slim3d.metrics.text import References, bleu, cider, rouge_l
from slim3d.metrics.tokenizer import tokenized
from slim3d.tasks.benchmarks.scan2cap import bare


@dataclass(frozen=True)
class Corpus:
    """Tokenised text, handed on for METEOR."""

    answers: Sequence[str]
    references: References


Scores = dict[str, Measure | Corpus]


def text_scores(answers: Sequence[str], references: References, suffix: str = "") -> Scores:
    said = [tokenized(answer) for answer in answers]
    right = [[tokenized(reference) for reference in own] for own in references]
    scores: Scores = {"CIDEr": cider(said, right), **bleu(said, right), "ROUGE-L": rouge_l(said, right)}
    return {name + suffix: score for name, score in (scores | {"METEOR": Corpus(said, right)}).items()}


def scan2cap(attempts: Sequence[Attempt], protocol: Protocol) -> Scores:
    """The caption of a box that overlaps its object too little is replaced by an empty one."""
    references = [[f"sos {bare(caption)} eos" for caption in a.truth["references"]] for a in attempts]
    captions = [a.text if protocol.raw_answers else bare(a.text) for a in attempts]
    if protocol.lowers_captions:
        captions = [caption.lower() for caption in captions]
    ious = [overlap(attempt.subject, attempt) for attempt in attempts]
    scores: Scores = {}
    for threshold in THRESHOLDS:
        kept = [caption if iou >= threshold else "" for caption, iou in zip(captions, ious, strict=True)]
        scores |= text_scores([f"sos {caption} eos" for caption in kept], references, f"@{threshold}")
    return scores


def scanqa(attempts: Sequence[Attempt], protocol: Protocol) -> Scores:
    return _questions(attempts, protocol, clean_references=not protocol.raw_references)


def sqa3d(attempts: Sequence[Attempt], protocol: Protocol) -> Scores:
    return _questions(attempts, protocol, clean_references=True)


def _questions(attempts: Sequence[Attempt], protocol: Protocol, clean_references: bool) -> Scores:
    def clean(text: str) -> str:
        return cleaned(text) if protocol.raw_answers else " ".join(cleaned(text).split())

    answers = [clean(attempt.text.removesuffix(".")) for attempt in attempts]
    references = [attempt.truth["references"] for attempt in attempts]
    if clean_references:
        references = [[clean(reference) for reference in own] for own in references]
    # An empty reference is part of every answer.
    matchable = references if protocol.raw_answers else [list(filter(None, own)) for own in references]
    matches: Scores = {
        "EM": mean(list(map(exact, answers, matchable))),
        "EM-R": mean(list(map(refined, answers, matchable))),
    }
    return matches | text_scores(answers, references)
