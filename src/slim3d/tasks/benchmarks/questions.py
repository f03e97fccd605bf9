"""ScanQA (Azuma et al., 2022) and SQA3D (Ma et al., 2023): questions with short answers."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from pydantic import BaseModel, Field

from slim3d.errors import InputError
from slim3d.tasks.benchmarks.benchmark import Benchmark, Split
from slim3d.tasks.benchmarks.downloads import Row, Text, Wanted, json_rows
from slim3d.tasks.example import Example, Phrase

SQA3D_TYPES = ("what", "is", "how", "can", "which", "other")


class Question(Row):
    question_id: str
    question: Text
    answers: list[str] = Field(default_factory=list)


class SituatedQuestion(Question):
    situation: Text
    alternative_situation: list[str] = Field(default_factory=list)


class _Answer(BaseModel, coerce_numbers_to_str=True):
    answer: str


class _Annotation(Row):
    question_id: str
    answers: list[_Answer] = Field(min_length=1)


def sentence(answer: str) -> Phrase:
    return (answer.capitalize().removesuffix(".") + ".",)


def build_scanqa(rows: Sequence[Question], split: Split) -> Iterator[Example]:
    for row in rows:
        ask = partial(Example, split.rooms[row.scene_id].seen, "ask", (row.question,), key=row.question_id)
        if split.hidden:
            yield ask(truth={"submit": {"question_id": row.question_id}})
        elif not row.answers:
            raise InputError(f"ScanQA's question {row.question_id} has no answers.")
        elif split.training:
            yield from (ask(sentence(answer)) for answer, _ in groupby(row.answers))
        else:
            yield ask(sentence(row.answers[0]), truth={"references": row.answers})


def read_sqa3d(questions: Sequence[Path], annotations: Sequence[Path]) -> list[SituatedQuestion]:
    answers = {row.question_id: row.answers for row in json_rows(_Annotation, annotations, "annotations")}
    rows = json_rows(SituatedQuestion, questions, "questions")
    for row in rows:
        if row.question_id not in answers:
            raise InputError(f"{annotations[0]} has no answer to question {row.question_id}.")
        row.answers = [answer.answer for answer in answers[row.question_id]]
    return rows


def build_sqa3d(rows: Sequence[SituatedQuestion], split: Split) -> Iterator[Example]:
    for row in rows:
        situation, answer = row.situation, row.answers[0]
        if split.training:
            situation = split.random.choice([situation, *row.alternative_situation])
            answer = split.random.choice(row.answers)
        kind = next(filter(row.question.lower().startswith, SQA3D_TYPES), "other")
        yield Example(
            split.rooms[row.scene_id].seen,
            "ask",
            (f"{situation} {row.question}",),
            sentence(answer),
            key=row.question_id,
            truth={"references": row.answers, "subsets": [kind]},
        )


SCANQA = Benchmark(
    {
        split: [Wanted(f"ScanQA_v1.0_{split}.json", "https://github.com/ATR-DBI/ScanQA")]
        for split in ("train", "val", "test_w_obj", "test_wo_obj")
    },
    partial(json_rows, Question),
    build_scanqa,
    hidden=["test_w_obj", "test_wo_obj"],
    boxes_scored=False,
)
SQA3D = Benchmark(
    {
        split: [
            Wanted(f"v1_balanced_{part}_{split}_scannetv2.json", "https://github.com/SilongYong/SQA3D")
            for part in ("questions", "sqa_annotations")
        ]
        for split in ("train", "val", "test")
    },
    read_sqa3d,
    build_sqa3d,
    boxes_scored=False,
)
