"""Our tokenizer and text metrics, held against pycocoevalcap and the Java tokenizer that it carries."""

import json
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer import ptbtokenizer

from slim3d.metrics.language import text_scores
from slim3d.metrics.tokenizer import tokenized

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="the reference tokenizer needs Java")
AWKWARD = [
    "It's the L-shaped desk; you can't (and cannot) miss it!",
    "The \"red\" chair's legs - the chairs' backs -- at 3 o'clock...",
    "A 2.5 ft. table, 1,200 mm by 3x4, w/ a bed/wall gap of 1 1/2 inches",
    "it is brown.it is next to the t.v. , e.g. on top., etc.",
    "Shaped like an L. It is [not] {here}: 50% & $5 #2",
    "<OBJ003> is a café table \u2014 they\u2019re \u201cgonna\u201d move it?!",
    "won't  they've I'm 2nd mini-fridge trash_can :)",
    "",
]


def java_tokens(texts):
    jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
    command = ["java", "-cp", jar, "edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    lines = "".join(text.replace("\n", " ") + "\n" for text in texts)
    done = subprocess.run(command, input=lines, capture_output=True, encoding="utf-8", check=True)
    rows = [line.rstrip().split(" ") for line in done.stdout.split("\n")[: len(texts)]]
    return [" ".join(word for word in row if word not in ptbtokenizer.PUNCTUATIONS) for row in rows]


def assert_same_scores(ours, answers, references):
    said, right = {n: [answer] for n, answer in enumerate(answers)}, dict(enumerate(references))
    bleus, _ = Bleu(4).compute_score(right, said, verbose=0)
    expected = {f"BLEU-{n}": value for n, value in enumerate(bleus, 1)}
    expected |= {
        "ROUGE-L": Rouge().compute_score(right, said)[0],
        "CIDEr": Cider().compute_score(right, said)[0],
    }
    assert {name: ours[name].value() for name in expected} == pytest.approx(expected, abs=1e-9, rel=0)


@needs_java
def test_awkward_sentences_get_the_tokens_of_the_java_tokenizer():
    assert list(map(tokenized, AWKWARD)) == java_tokens(AWKWARD)


def sentences(least):
    return st.lists(st.sampled_from(["a", "red", "chair", "by", "it"]), min_size=least, max_size=9).map(
        " ".join
    )


@given(
    st.lists(st.tuples(sentences(0), st.lists(sentences(1), min_size=1, max_size=3)), min_size=1, max_size=6)
)
def test_any_corpus_scores_as_in_pycocoevalcap(rows):
    answers, references = zip(*rows, strict=True)
    assert_same_scores(text_scores(answers, references), answers, references)


@needs_java
def test_real_answers_score_as_in_pycocoevalcap(shared):
    questions = json.loads((shared / "data/language/ScanQA_v1.0_val.json").read_text())
    right, rows = {question["question_id"]: question["answers"] for question in questions}, []
    for line in (shared / "data/predictions/llava3d_scanqa_val.jsonl").read_text().splitlines():
        with suppress(ValueError):  # one line is corrupt
            rows.append(json.loads(line))
    answers, references = [row["text"] for row in rows], [right[row["question_id"]] for row in rows]
    texts = sorted({*answers, *np.concatenate(references).tolist()})
    tokens = dict(zip(texts, java_tokens(texts), strict=True))
    assert len(answers) == 1864
    assert_same_scores(
        text_scores(answers, references),
        [tokens[answer] for answer in answers],
        [[tokens[reference] for reference in own] for own in references],
    )


@given(st.text(max_size=30))
def test_any_text_becomes_one_line(text):
    assert len(tokenized(text).splitlines()) <= 1
