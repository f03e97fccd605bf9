import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slim3d.metrics.answers import cleaned
from slim3d.metrics.attempt import Attempt, Named
from slim3d.metrics.measure import calibration_error, mean
from slim3d.metrics.meteor import Meteor
from slim3d.metrics.protocol import protocol_named
from slim3d.metrics.report import report
from slim3d.metrics.tables import markdown

A, B = Named(0, np.array([0.0, 0, 0, 1, 1, 1]), "chair"), Named(1, np.array([5.0, 0, 0, 1, 1, 1]), "chair")


def scores(task, attempts, protocol="default"):
    return report(task, attempts, protocol_named(protocol)).scores


def finding(named, true, **more):
    truth = {"boxes": [one.box for one in true], "label": "chair", "subsets": ["unique"]}
    return Attempt("room", "", truth, named, first=A, **more)


def captioning(text, reference):
    return Attempt("room", text, {"boxes": [A.box], "references": [reference]}, subject=A)


@pytest.mark.parametrize("named", [[], [None], [None, A], [Named(0, A.box, discarded=True)]])
def test_no_valid_identifier_is_wrong_except_in_the_official_code(named):
    assert scores("scanrefer", [finding(named, [A])])["Acc@0.5"] == 0
    assert scores("scanrefer", [finding(named, [A])], "3d-slim")["Acc@0.5"] == 1


def test_thresholds_are_inclusive():
    quarter = Named(2, np.array([0.0, 0, 0, 1, 1, 0.25]))
    found = scores("scanrefer", [finding([quarter], [A])])
    assert (found["Acc@0.25"], found["Acc@0.5"]) == (1, 0)


@pytest.mark.parametrize(
    ("named", "true", "ours", "official"),
    [
        ([], [], 1, 1),
        ([None], [], 0, 1),
        ([A], [A, B], 2 / 3, 2 / 3),
        ([A, A], [A], 1, 2 / 3),
        ([], [A], 0, 0),
    ],
)
def test_f1(named, true, ours, official):
    assert scores("multi3dref", [finding(named, true)])["F1@0.5"] == pytest.approx(ours)
    assert scores("multi3dref", [finding(named, true)], "chat-scene")["F1@0.5"] == pytest.approx(official)


@given(*[st.lists(st.integers(0, 5), unique=True)] * 2)
def test_f1_of_boxes_that_do_not_touch_is_that_of_sets(named, true):
    apart = [Named(n, np.array([2.0 * n, 0, 0, 1, 1, 1])) for n in range(6)]
    found = scores("multi3dref", [finding([apart[n] for n in named], [apart[n] for n in true])])
    expected = 2 * len({*named} & {*true}) / (len(named) + len(true)) if named or true else 1
    assert found["F1@0.25"] == found["F1@0.5"] == pytest.approx(expected)


def test_referit3d_reports_class_and_calibration():
    found = scores("nr3d", [finding([A], [A], probability=0.95), finding([B], [A], probability=0.25)])
    assert (found["Acc"], found["right class"], found["ECE"]) == pytest.approx((0.5, 1, 0.15))


def test_errors_of_opposite_sign_cancel_only_within_a_bin():
    assert calibration_error([0.5, 0.5], [True, False]).value() == 0
    assert calibration_error([1.0, 0.0], [False, True]).value() == 1


def test_a_missed_object_counts_except_in_3d_slim():
    attempts = [
        captioning("a red chair", "a red chair"),
        Attempt("room", "", {"references": ["a lamp"], "missed": True}),
    ]
    assert scores("scan2cap", attempts, "3d-slim")["ROUGE-L@0.5"] == 1
    assert scores("scan2cap", attempts) == scores("scan2cap", attempts, "chat-scene")
    assert scores("scan2cap", attempts)["ROUGE-L@0.5"] < 0.85


def test_carriage_returns_and_markers_change_no_caption():
    references = ["a red chair", "sos the lamp by the bed eos", "a desk"]
    clean, odd = ["a red chair", "the lamp", "a desk"], ["a red\rchair", "sos the lamp eos", "a\u2028desk"]
    assert scores("scan2cap", list(map(captioning, odd, references))) == scores(
        "scan2cap", list(map(captioning, clean, references))
    )


def test_a_digit_matches_itself_except_in_the_official_code():
    attempts = [Attempt("room", "2", {"references": ["2"]})]
    assert (scores("scanqa", attempts)["EM"], scores("scanqa", attempts, "3d-slim")["EM"]) == (1, 0)


@pytest.mark.parametrize(("answer", "reference"), [("\n", "chair"), ("? ?", "chair"), ("chair", "?")])
def test_nothing_is_no_part_of_an_answer(answer, reference):
    assert scores("sqa3d", [Attempt("room", answer, {"references": [reference]})])["EM-R"] == 0


def test_cleaning():
    assert (
        cleaned("  On the  letf of a TV, 3 oclock; mat2 backwards!")
        == "on left of TV, three o'clock mat backward"
    )


def test_an_empty_subset_has_a_size_and_no_score():
    found = report("scanrefer", [finding([A], [A])])
    assert (found.subsets["multiple"], found.scores["multiple Acc@0.5"]) == (0, None)
    row = next(line for line in markdown([found]).splitlines() if line.startswith("| multiple"))
    assert row.replace("|", "").split() == ["multiple", "0", "-", "-", "-"]


def test_the_interval_resamples_scenes_not_rows():
    values = np.repeat(np.arange(100) % 2, 20)
    low, high = mean(values).interval([str(row // 20) for row in range(2000)])
    assert (low, high) == pytest.approx((0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05), abs=0.015)
    assert mean(values).interval(["one scene"] * 2000) is None


@pytest.mark.parametrize(("java", "reason"), [(None, "needs Java"), ("#!/bin/sh\nexit 1", "program stopped")])
def test_without_a_working_java_only_meteor_is_left_out(monkeypatch, tmp_path, java, reason):
    if java:
        (tmp_path / "java").write_text(java)
        (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with Meteor() as meteor:
        found = report("scanqa", [Attempt("room", "red", {"references": ["red"]})], meteor=meteor)
    assert "METEOR" not in found.scores and found.scores["EM"] == 1
    assert reason in markdown([found])
