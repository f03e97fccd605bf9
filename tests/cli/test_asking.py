import json
import subprocess
import sys

import pytest
import tiny

from slim3d import Scene, SceneModel, Viewpoint
from slim3d.model.folder import save_network

CHAIR = {"id": 5, "label": "chair", "center": [30, 510, 1010], "size": [520, 1000, 540], "yaw": 0.3}
TABLE = {"id": "t", "label": "table", "center": [1500, 400, 0], "size": [1200, 800, 700]}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model")
    save_network(tiny.network(**tiny.EXTENDED), path, {})
    return path


@pytest.fixture
def room(tmp_path):
    (tmp_path / "room.json").write_text(json.dumps({"units": "mm", "up": "y", "objects": [CHAIR, TABLE]}))
    return tmp_path / "room.json"


def test_find_answers_in_the_files_own_terms(cli, model, room):
    found = json.loads(
        cli("find", room, "the chair", "--model", model, "--json", "--viewpoint=0,0,0,0,0,-1").out
    )
    assert found.keys() == {"text", "found", "objects", "candidates"}
    both = {match["id"]: match for match in found["objects"] + found["candidates"]}
    assert CHAIR.items() <= both[5].items()
    assert TABLE.items() <= both["t"].items()
    expected = SceneModel.load(model).find(
        Scene.load(room), "the chair", viewpoint=Viewpoint((0, 0, 0), (0, 0, -1))
    )
    assert found == json.loads(json.dumps(expected.to_json()))


def test_the_other_commands_print_what_python_returns(cli, model, room):
    loaded, scene = SceneModel.load(model), Scene.load(room)
    for arguments, answer in {
        ("ask", room, "how many chairs?"): loaded.ask(scene, "how many chairs?"),
        ("describe", room, "5"): loaded.describe(scene, 5),
        ("find", room, "chairs", "--all"): loaded.find_all(scene, ["chairs"])[0],
    }.items():
        assert cli(*arguments, "--model", model).out.splitlines()[0] == answer.text


def test_inspect(cli, model, room):
    chair = json.loads(cli("inspect", room, "--json").out)["objects"][0]
    assert (chair["center"], chair["size"]) == ([0.03, -1.01, 0.51], [0.52, 0.54, 1.0])
    assert "mm, y up" in cli("inspect", room).out
    assert json.loads(cli("inspect", model, "--json").out)["config"]["mask"]["distance_bias"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["describe", "9"], "no object with id 9"),
        (["find", " "], "not empty"),
        (["find", "it", "--viewpoint", "1,2"], "six numbers"),
        (["find", "it", "--viewpoint", "0,0,0,0,1,0"], "no horizontal part"),
        (["find", "it", "--device", "gpu"], "Unknown device"),
        (["ask", "why " * 5000], "limit is 10,000"),
    ],
)
def test_bad_input_gets_one_message(cli, model, room, arguments, message):
    result = cli(arguments[0], room, *arguments[1:], "--model", model)
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err


def test_help_and_import_load_nothing_heavy():
    code = "import sys, slim3d.cli; print(sorted({'torch', 'numpy', 'pydantic'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
