import json
import zipfile

import pytest
from benchmark_files import TEST, prepared, write_json


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("all"))


@pytest.fixture
def submit(cli, folder, tmp_path):
    def run(task, split, name, text="", rows=slice(None)):
        answers = [{"key": e.key, "text": text, "objects": [4]} for e in folder.examples(task, split)]
        file = write_json(tmp_path / "predictions.json", answers[rows])
        return cli(
            "submit", file, "--task", task, "--split", split, "--data", folder.path, "--out", tmp_path / name
        )

    return run


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        (name,) = archive.namelist()
        return json.loads(archive.read(name))


def test_scanrefer_sends_corners_in_the_servers_order(submit, tmp_path):
    submit("scanrefer", "test", "s.zip")
    corners = [[7, 1, 1], [7, 0, 1], [6, 0, 1], [6, 1, 1], [7, 1, 0], [7, 0, 0], [6, 0, 0], [6, 1, 0]]
    assert unzipped(tmp_path / "s.zip")[1] == {
        "scene_id": TEST,
        "object_id": "1",
        "ann_id": "0",
        "bbox": corners,
    }


def test_scan2cap_sends_the_confident_proposals(submit, tmp_path):
    submit("scan2cap", "test", "s.zip", "It's an L-shaped seat, 2.5 m wide.")
    first, second = unzipped(tmp_path / "s.zip")[TEST]
    assert first["caption"] == "sos it 's an l-shaped seat , 2.5 m wide . eos"
    assert (first["sem_prob"], second["obj_prob"]) == ([0, 0, 1] + [0] * 15, [0, 0.95])


def test_scanqa(submit, tmp_path):
    submit("scanqa", "test_w_obj", "s.json", "Two.")
    assert json.loads((tmp_path / "s.json").read_text()) == [
        {"scene_id": TEST, "question_id": f"test-{TEST}", "answer_top10": ["two"] * 10, "bbox": []}
    ]


def test_what_a_server_would_reject_is_refused(submit):
    assert "Only 3 of the 4" in submit("scanrefer", "test", "s.zip", rows=slice(3)).err
    assert "Only the test splits" in submit("scanrefer", "val", "s.zip").err
    assert ".zip" in submit("scanrefer", "test", "s.json").err
