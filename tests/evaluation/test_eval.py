import json
import subprocess
import sys

import pytest
from benchmark_files import prepared, write_json

from slim3d import InputError
from slim3d.evaluation import evaluate
from slim3d.evaluation.label_matching import LabelMatching
from slim3d.tasks.example import mentions


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("all"))


@pytest.fixture
def run(cli, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate, "CHUNK", 3)

    def command(*options, out="out"):
        common = ["--model", "label-matching", "--data", folder.path, "--out", tmp_path / out, "--no-meteor"]
        return cli("eval", *common, *options)

    return command


@pytest.fixture
def asked(monkeypatch):
    """Every example that reaches the model."""
    seen, predict = [], LabelMatching.predict
    monkeypatch.setattr(LabelMatching, "predict", lambda self, rows: seen.extend(rows) or predict(self, rows))
    return seen


def test_all_tasks_give_one_table_as_markdown_and_json(run, tmp_path):
    printed = run().out
    assert printed == (tmp_path / "out/scores.md").read_text()
    header = next(line for line in printed.splitlines() if "ScanRefer Acc@0.25" in line)
    assert all(
        name in header
        for name in ("Multi3DRefer F1@0.5", "Scan2Cap CIDEr@0.5", "ScanQA BLEU-4", "SQA3D EM-R")
    )
    reports = json.loads((tmp_path / "out/scores.json").read_text())
    assert (reports["nr3d"]["scores"]["easy Acc"], reports["nr3d"]["scores"]["hard Acc"]) == (1, 0)
    assert (reports["nr3d"]["objects"], reports["scanrefer"]["objects"]) == (
        "true boxes and labels",
        "a detector's proposals",
    )


@pytest.mark.parametrize("task", ["scanrefer", "multi3dref", "scan2cap", "sqa3d", "sr3d"])
def test_score_repeats_what_eval_reported(run, cli, folder, tmp_path, task):
    reported = json.loads(run("--task", task, "--split", "dev", "--json").out)[task]
    file = tmp_path / f"out/{task}.predictions.jsonl"
    assert json.loads(cli("score", file, "--task", task, "--data", folder.path, "--json").out) == reported


def test_a_killed_run_goes_on_where_it_stopped(run, asked, tmp_path):
    whole = run("--task", "scanrefer").out
    file = tmp_path / "out/scanrefer.predictions.jsonl"
    complete = file.read_text()
    file.write_text(complete[:-20])
    asked.clear()
    assert run("--task", "scanrefer").out == whole
    assert (len(asked), file.read_text()) == (2, complete)  # the last chunk alone


def test_answers_are_on_disk_before_a_later_failure(run, monkeypatch, tmp_path):
    def predict(self, rows, original=LabelMatching.predict):
        if len(rows) < 3:
            raise InputError("out of luck")
        return original(self, rows)

    monkeypatch.setattr(LabelMatching, "predict", predict)
    assert run("--task", "scanrefer").code == 1
    assert (tmp_path / "out/scanrefer.predictions.jsonl").read_text().count("\n") == 6


def test_two_models_are_never_mixed(run, asked, monkeypatch):
    run("--task", "nr3d")
    monkeypatch.setattr(LabelMatching, "fingerprint", "retrained")
    assert "another model" in run("--task", "nr3d").err and len(asked) == 4
    assert run("--task", "nr3d", "--restart").code == 0 and len(asked) == 8


def test_two_processes_write_the_same_rows(run, tmp_path):
    assert run("--task", "scanrefer").out == run("--task", "scanrefer", "--processes", 2, out="two").out
    one, two = ((tmp_path / out / "scanrefer.predictions.jsonl").read_text() for out in ("out", "two"))
    assert one == two and one.count("\n") == 8


def test_a_limit_is_always_the_same_sample(run, asked):
    assert "A sample of 3 of the 8 rows" in run("--task", "scanrefer", "--limit", 3).out
    run("--task", "scanrefer", "--limit", 3, out="again")
    assert [e.key for e in asked[:3]] == [e.key for e in asked[3:]]


def test_keep_top_asks_about_the_same_objects_and_still_counts_the_rest(run, asked):
    assert json.loads(run("--task", "scan2cap", "--keep-top", 1, "--json").out)["scan2cap"]["rows"] == 8
    assert [e.scene.ids[mentions(e.text)[0]] for e in asked] == [2, 2]


def test_missing_examples_are_named_before_the_model_loads(cli, folder, tmp_path):
    options = ["--model", tmp_path / "absent", "--data", folder.path, "--out", tmp_path, "--split", "test"]
    result = cli("eval", "--task", "sqa3d,nr3d,multi3dref", *options)
    assert result.code == 1 and "no examples for sqa3d.test, multi3dref.test;" in result.err


def test_a_test_split_goes_from_eval_to_submit(run, cli, folder, tmp_path):
    assert "slim3d submit" in run("--task", "scanrefer", "--split", "test").err
    options = ["--task", "scanrefer", "--data", folder.path, "--out", tmp_path / "s.zip"]
    assert cli("submit", tmp_path / "out/scanrefer.predictions.jsonl", *options).code == 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "no scanqa rows"),
        ([{"key": "other", "text": "2"}], "No example fits"),
        ([{"question_id": "val-scene0011_00", "text": "2"}] * 2, "two predictions"),
        ([{"key": "val-scene0011_00"}], "row 1, is not a prediction: text"),
    ],
)
def test_bad_predictions_are_named(cli, folder, tmp_path, rows, message):
    result = cli("score", write_json(tmp_path / "p.json", rows), "--task", "scanqa", "--data", folder.path)
    assert result.code == 1 and message in result.err


def test_score_starts_without_torch_and_says_what_it_left_out(folder, tmp_path):
    file = write_json(tmp_path / "p.json", [{"question_id": "val-scene0011_00", "text": "Two."}])
    command = [sys.executable, "-X", "importtime", "-m", "slim3d", "score", file, "--task", "scanqa"]
    done = subprocess.run([*command, "--data", folder.path], capture_output=True, text=True, check=True)
    assert "Only 1 of the 2 rows" in done.stdout and "METEOR is left out" in done.stdout
    assert "torch" not in done.stderr.split()
