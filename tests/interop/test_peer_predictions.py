import json
import re
import shutil

import pytest

from slim3d.interop.predictions import peer_attempts
from slim3d.metrics.meteor import Meteor
from slim3d.metrics.protocol import protocol_named
from slim3d.metrics.report import report

TASKS = ["scanrefer", "multi3dref", "scan2cap", "scanqa", "sqa3d"]
RENAMED = {"@0.50": "@0.5", "Bleu_": "BLEU-", "ROUGE_L": "ROUGE-L", "EM1": "EM", "_refined": "-R", "all ": ""}


def recorded(shared, task):
    """The official code's figures, under our names."""
    figures = {}
    for name, value in json.loads((shared / "golden/metrics/scores.json").read_text())[task].items():
        name = name.removeprefix(f"[{task}] ").replace("Unique", "unique").replace("Multiple", "multiple")
        for theirs, ours in RENAMED.items():
            name = name.replace(theirs, ours)
        if typed := re.fullmatch(r"(.*)_type(\d)", name):
            name = f"{['what', 'is', 'how', 'can', 'which', 'other'][int(typed[2])]} {typed[1]}"
        figures[name] = value
    return figures


def score(cli, shared, task, data, *options):
    result = cli(
        "score",
        shared / f"golden/metrics/preds_{task}.json",
        "--task",
        task,
        "--data",
        data,
        "--json",
        *options,
    )
    assert result.code == 0, result.err
    return json.loads(result.out)


@pytest.mark.parametrize("task", TASKS)
def test_the_official_figures_come_out(cli, shared, task):
    found = score(
        cli, shared, task, shared / "golden/metrics/annotations", "--protocol", "3d-slim", "--no-meteor"
    )
    expected = {name: value for name, value in recorded(shared, task).items() if "METEOR" not in name}
    assert {name: found["scores"][name] for name in expected} == pytest.approx(expected, abs=1e-9, rel=0)
    assert found["protocol"] == "3d-slim"


@pytest.mark.skipif(not shutil.which("java"), reason="METEOR needs Java")
def test_the_official_meteor_figures_come_out(shared):
    with Meteor() as java:
        for task in ("scan2cap", "scanqa", "sqa3d"):
            path = shared / f"golden/metrics/preds_{task}.json"
            attempts = peer_attempts(task, json.loads(path.read_text()), path, path.with_name("annotations"))
            found = report(task, attempts, protocol_named("3d-slim"), java).scores
            expected = {name: value for name, value in recorded(shared, task).items() if "METEOR" in name}
            assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9, rel=0)


def test_an_imported_folder_scores_as_the_original(cli, shared, tmp_path):
    original = shared / "golden/metrics/annotations"
    assert cli("import", original, "--out", tmp_path).code == 0
    for task in ("scanrefer", "scan2cap"):
        options = ("--protocol", "chat-scene", "--no-meteor")
        assert score(cli, shared, task, tmp_path, *options) == score(cli, shared, task, original, *options)
    assert score(cli, shared, "scan2cap", tmp_path)["rows"] == 353  # the whole corpus; 295 are claimed


def test_predictions_of_another_task_are_refused(cli, shared):
    metrics = shared / "golden/metrics"
    result = cli(
        "score", metrics / "preds_scanqa.json", "--task", "multi3dref", "--data", metrics / "annotations"
    )
    assert result.code == 1 and "does not fit the annotations of multi3dref" in result.err
