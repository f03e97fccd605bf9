from dataclasses import replace

import numpy as np
import pytest
import tiny

from slim3d import InputError
from slim3d.files import write_jsonl
from slim3d.scene import Points
from slim3d.scene.boxes import aligned_boxes
from slim3d.tasks.example import Example
from slim3d.tasks.folder import DataFolder
from slim3d.viewer import read_mistakes

SCENES = [tiny.scene(seed=0), tiny.scene(seed=1)]
BOXES = aligned_boxes(SCENES[0])


def evaluated(path, task, cases):
    """`cases` are an example's fields and a prediction's. Returns the file and the data folder."""
    folder = DataFolder.create(path / "data")
    folder.write_scenes("truth", SCENES)
    usual = {"scene": SCENES[0], "kind": "find", "text": ("it",)}
    examples = [Example(**usual | fields, key=str(number)) for number, (fields, _) in enumerate(cases)]
    folder.write_examples(task, "val", "truth", examples)
    file = path / f"{task}.predictions.jsonl"
    write_jsonl(file, ({"key": str(number), "text": "", **said} for number, (_, said) in enumerate(cases)))
    return file, folder.path


def grounding(*rows):
    return {"truth": {"boxes": BOXES[list(rows)].tolist()}, "roles": {"target": rows}}


def generated(*rows, **fields):
    return {"roles": {"target": rows}, "answer": (*rows, "."), "truth": {"family": "find"}} | fields


QUESTION = {"kind": "ask", "truth": {"references": ["2"], "answers": ["two"]}}


@pytest.mark.parametrize(
    ("task", "example", "right", "wrong", "truth"),
    [
        ("scanrefer", grounding(1), {"objects": [1]}, {"objects": [2]}, SCENES[0].name(1)),
        ("nr3d", grounding(1), {"objects": [1]}, {"objects": [None, 99]}, SCENES[0].name(1)),
        ("multi3dref", grounding(), {}, {"objects": [2]}, "nothing"),
        ("scanqa", QUESTION, {"text": "Two."}, {"text": "Three."}, "2"),
        ("generated", generated(1), {"objects": [1]}, {"objects": [2]}, SCENES[0].name(1)),
        (
            "generated",
            generated(),
            {"objects": [2], "found": False},
            {"objects": [2], "found": True},
            "nothing",
        ),
        ("generated", QUESTION, {"text": "Two."}, {"text": "Three."}, "2"),
    ],
)
def test_only_wrong_rows_are_kept(tmp_path, task, example, right, wrong, truth):
    (mistake,) = read_mistakes(*evaluated(tmp_path, task, [(example, right), (example, wrong)]))
    assert (mistake.example.key, mistake.truth) == ("1", truth)
    assert mistake.rows == [2] * (wrong.get("objects") == [2])
    np.testing.assert_allclose(mistake.boxes, BOXES[list(example.get("roles", {}).get("target", ()))])


def test_a_scene_picks_its_own_mistakes_and_lends_them_its_points(tmp_path):
    files = evaluated(
        tmp_path, "generated", [(generated(1, scene=scene), {"objects": [2]}) for scene in SCENES]
    )
    scan = replace(SCENES[1], points=Points(np.zeros((1, 3))))
    (mistake,) = read_mistakes(*files, only=scan)
    assert (mistake.example.key, mistake.example.scene.points) == ("1", scan.points)
    with pytest.raises(InputError, match="no predictions about scene 'room-3-0'"):
        read_mistakes(*files, only=tiny.scene(3))


def test_the_command_says_why_there_is_nothing_to_show(cli, tmp_path):
    file, data = evaluated(tmp_path, "scanrefer", [(grounding(1), {"objects": [1]})])
    assert "go together" in cli("view", "--predictions", file).err
    assert "are right" in cli("view", "--predictions", file, "--data", data).err
    assert "Cannot judge" in cli("view", "--predictions", file, "--data", data, "--task", "scan2cap").err
