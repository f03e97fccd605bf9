import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from slim3d import InputError, Scene
from slim3d.scene import Points

POINTS = Points(
    np.arange(15.0).reshape(5, 3) + 100_000.001,
    np.arange(15, dtype=np.uint8).reshape(5, 3),
    np.array([[0, 1, 4]]),
    [np.array([0, 1]), np.array([1, 3, 4])],
    np.diag([2.0, 2, 2, 1]),
)
SCENE = Scene.from_arrays(
    [[0, 450, 0], [2000, 375, 10]],
    [[500, 900, 500], [1200, 750, 700]],
    ["chair", "table"],
    ids=["a", 7],
    yaws=[0.5, 0],
    features={"3d": np.array([[1, 2], [3, 4]], np.float32)},
    points=POINTS,
    units="mm",
    up="y",
)


@pytest.fixture
def path(tmp_path):
    SCENE.save(tmp_path / "room.json")
    return tmp_path / "room.json"


def edit(path, change):
    content = json.loads(path.read_text())
    path.write_text(json.dumps(content | {"objects": change(content["objects"])}))
    return Scene.load(path)


def test_a_saved_scene_comes_back_whole(path):
    loaded = Scene.load(path)
    assert (loaded.objects, loaded.frame) == (SCENE.objects, SCENE.frame)
    assert np.array_equal(loaded.features["3d"], SCENE.features["3d"])
    for name in ("xyz", "colors", "faces", "from_scan"):
        assert getattr(loaded.points, name) == pytest.approx(getattr(POINTS, name), abs=1e-8)
    assert [members.tolist() for members in loaded.points.members] == [[0, 1], [1, 3, 4]]


def test_rows_follow_ids_when_an_object_is_deleted_by_hand(path):
    scene = edit(path, lambda objects: objects[1:])
    assert (scene.features["3d"].tolist(), scene.points.members[0].tolist()) == ([[3, 4]], [1, 3, 4])


def test_an_added_object_gets_no_other_objects_rows(path, capsys):
    scene = edit(path, lambda objects: [*objects, objects[0] | {"id": "new"}])
    assert (scene.features, len(scene.points.members[2])) == ({}, 0)
    assert "no features for 1 of the objects" in capsys.readouterr().err


def test_a_missing_or_foreign_sidecar_is_reported_and_not_used(path, capsys):
    text = path.read_text()
    replace(SCENE, features={"3d": np.zeros((2, 2))}).save(path)
    path.write_text(text)
    assert not Scene.load(path).features
    path.with_suffix(".safetensors").unlink()
    assert Scene.load(path).points is None
    said = capsys.readouterr().err
    assert "another scene file" in said
    assert "is missing" in said


def test_bad_sidecars_are_refused(path):
    sidecar = path.with_suffix(".safetensors")
    sidecar.write_bytes(sidecar.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        Scene.load(path)
    save_file({}, sidecar, {"format": "slim3d-arrays", "version": "2"})
    with pytest.raises(InputError, match="not version 1"):
        Scene.load(path)
    replace(SCENE, features={"2d": np.array([[0.0], [np.nan]])}).save(path)
    with pytest.raises(InputError, match=r"table \[7\] has a 2d feature that is not finite"):
        Scene.load(path)
