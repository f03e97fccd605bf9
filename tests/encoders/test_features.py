"""Uni3D, DINOv2 and `encode`, on tiny networks with random weights."""

import json
from argparse import Namespace
from dataclasses import replace

import numpy as np
import painted_room
import pytest
import torch
from filelock import FileLock
from painted_room import THINGS, tiny_dinov2, tiny_uni3d, write_frames, write_ply

from slim3d import InputError, Scene
from slim3d.encoders import uni3d
from slim3d.encoders.dinov2 import Dinov2
from slim3d.encoders.extract import Extractor
from slim3d.encoders.uni3d import Uni3D, farthest_points
from slim3d.scene import Points
from slim3d.scene.surface import sample_mesh
from slim3d.scene.views import Camera, View
from slim3d.tasks.folder import DataFolder

ROOM = painted_room.mesh()
XYZ, _SHADES = sample_mesh(ROOM.xyz, np.column_stack([ROOM.colors, np.arange(40) // 8]), ROOM.faces, 20_000)
COLORS, OWNERS = _SHADES[:, :3].round().astype(np.uint8), _SHADES[:, 3].round().astype(int)
BOXES = np.array([box for _, box in THINGS])


@pytest.fixture(autouse=True)
def few_groups(monkeypatch):
    monkeypatch.setattr(uni3d, "GROUPS", 16)


@pytest.fixture(scope="module")
def networks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    tiny_uni3d(folder / "uni3d.pt")
    return ["--uni3d", str(folder / "uni3d.pt"), "--dinov2", str(tiny_dinov2(folder / "dino"))]


def test_farthest_points_against_the_plain_way():
    xyz = np.random.default_rng(0).normal(size=(60, 3))
    chosen = [0]
    while len(chosen) < 20:
        chosen.append(max(range(60), key=lambda i: min(np.linalg.norm(xyz[i] - xyz[j]) for j in chosen)))
    assert farthest_points(xyz, 20).tolist() == chosen


@pytest.mark.parametrize("gated", [False, True])
def test_uni3d_sees_shape_and_colour_but_not_place_or_scale(tmp_path, gated):
    tiny_uni3d(tmp_path / "model.pt", gated)
    rng = np.random.default_rng(0)
    shape, paint = rng.normal(size=(30, 3)), rng.integers(0, 255, (30, 3))
    xyz = np.vstack([shape, shape * 3 + 100, shape * (1, 1, 0.1), shape])
    members = [*np.arange(120).reshape(4, 30), np.arange(9)]
    points = Points(xyz, np.vstack([paint, paint, paint, paint // 4]), None, members)
    first, moved, flat, dark, tiny = Uni3D.load(str(tmp_path / "model.pt")).features(points)
    assert first.shape == (1024,)
    assert moved == pytest.approx(first, abs=1e-4)
    assert min(np.abs(flat - first).max(), np.abs(dark - first).max()) > 1e-3
    assert not tiny.any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights.pop("point_encoder.cls_pos"), "Missing.*cls_pos"),
        (lambda weights: weights.update({"point_encoder.visual.norm.bias": torch.ones(1)}), "Unexpected"),
        (
            lambda weights: weights.update({"point_encoder.cls_pos": torch.ones(1)}),
            "size mismatch for cls_pos",
        ),
        (lambda weights: weights.update(args=Namespace()), "plain tensors"),
        (lambda weights: weights.clear(), "it lacks"),
    ],
)
def test_uni3d_loads_strictly(tmp_path, change, message):
    change(weights := tiny_uni3d(tmp_path / "model.pt"))
    torch.save({"module": weights}, tmp_path / "model.pt")
    with pytest.raises(InputError, match=message):
        Uni3D.load(str(tmp_path / "model.pt"))


def test_dinov2_pools_the_rectangle_and_weighs_views_by_area(networks, monkeypatch):
    network = Dinov2(networks[3])
    grid = np.random.default_rng(0).normal(size=(16, 16, 16))
    assert network.patches(np.zeros((480, 640, 3), np.uint8)).shape == grid.shape
    monkeypatch.setattr(network, "patches", lambda color: grid)
    square = np.array([[90, 70, 1], [190, 70, 1], [190, 170, 1], [90, 170, 1]], float)
    xyz = np.vstack([square, square * 2, square * (0.15, 0.15, 1)])  # in view, hidden, and too small
    views = [
        View(Camera(np.diag([zoom, zoom, 1]), np.eye(4), 480, 640), None, np.ones((480, 640)))
        for zoom in (1, 2)
    ]
    seen, hidden, small = network.features(Points(xyz, members=np.arange(12).reshape(3, 4)), views)
    assert seen == pytest.approx(
        (grid[2:6, 2:5].mean((0, 1)) + 4 * grid[4:12, 4:10].mean((0, 1))) / 5, abs=1e-6
    )
    assert not np.any([hidden, small])


def test_boxes_and_frames_are_enough_in_any_units(tmp_path, networks):
    frames, extractor = write_frames(tmp_path / "frames"), Extractor(networks[1], networks[3])
    plain = Scene.from_arrays(BOXES[:, :3], BOXES[:, 3:])
    with pytest.raises(InputError, match="only boxes"):
        extractor.encode(plain)
    first = extractor.encode(
        Scene.from_arrays(BOXES[:, :3] * 1000, BOXES[:, 3:] * 1000, units="mm"), frames=frames
    )
    for name in ("2d", "3d"):
        distances = np.linalg.norm(first.features[name] - first.features[name][0], axis=1)
        assert 0 < distances[1] < distances[2:].min()  # the other chair is the most like the first
    with pytest.raises(InputError, match="Are the frames of this room"):
        extractor.encode(replace(plain, centers=plain.centers + 50), frames=frames)


def test_encode_renders_a_labelled_cloud_and_the_features_load(tmp_path, cli, networks, monkeypatch):
    monkeypatch.setattr("slim3d.encoders.extract._RENDERED_VIEWS", 6)
    instance = np.where(OWNERS == 4, -1, OWNERS)
    instance[-1] = 9
    path = write_ply(tmp_path / "room.ply", XYZ, COLORS, instance=instance)
    assert "--out" in cli("encode", path, *networks).err
    result = cli("encode", path, "--out", tmp_path / "room.json", "--features", "3d", *networks)
    assert "1 of 5 objects have too few points" in result.err
    assert cli("encode", tmp_path / "room.json", "--features", "2d", *networks).code == 0
    features = Scene.load(tmp_path / "room.json").features
    assert (features["3d"].shape, features["2d"].shape) == ((5, 1024), (5, 16))
    assert features["2d"].any(1).tolist() == features["3d"].any(1).tolist() == [True] * 4 + [False]


@pytest.fixture
def scannet(tmp_path):
    """Two scans of the room, aligned by a shift, their frames, proposals, and the data folder of them."""
    names, folder = ["scene0001_00", "scene0002_00"], DataFolder.create(tmp_path / "data")
    (tmp_path / "found").mkdir()
    for name in names:
        (scan := tmp_path / "scans" / name).mkdir(parents=True)
        write_ply(scan / f"{name}_vh_clean_2.ply", XYZ, COLORS)
        (scan / f"{name}.txt").write_text("axisAlignment = 1 0 0 10 0 1 0 0 0 0 1 0 0 0 0 1\n")
        groups = [{"label": label, "segments": [n]} for n, (label, _) in enumerate(THINGS)]
        (scan / f"{name}.aggregation.json").write_text(json.dumps({"segGroups": groups}))
        (scan / f"{name}_vh_clean_2.0.010000.segs.json").write_text(
            json.dumps({"segIndices": OWNERS.tolist()})
        )
        (tmp_path / f"found/{name}.txt").write_text("".join(f"{n}.txt 1 0.5\n" for n in (3, 0, 2)))
        write_frames(tmp_path / "frames" / name, "scannet", count=8)
    for n in range(4):
        (tmp_path / f"found/{n}.txt").write_text("\n".join(map(str, (n == OWNERS).astype(int))))
    folder.write_scenes("truth", [Scene.load(tmp_path / "scans" / name) for name in names])
    folder.write_scenes(
        "proposals", [Scene.load(tmp_path / f"found/{name}.txt").select([0, 2]) for name in names]
    )
    return folder


def test_a_data_folder_is_filled_once_whoever_does_it(tmp_path, cli, networks, scannet):
    command = [
        "encode",
        scannet.path,
        "--scans",
        tmp_path / "scans",
        "--frames",
        tmp_path / "frames",
        *networks,
    ]
    with FileLock(scannet.path / ".locks/truth/scene0001_00.lock"):  # as if another process were at it
        assert "encoded 1 scenes" in cli(*command).out
    assert "encoded 1 scenes" in cli(*command).out
    assert "encoded 0 scenes" in cli(*command).out
    assert "encoded 2 scenes" in cli(*command, "--proposals", tmp_path / "found").out
    truth, found = (DataFolder(scannet.path).scenes(name)["scene0002_00"] for name in ("truth", "proposals"))
    for name in ("2d", "3d"):
        assert truth.features[name].any(1).all()
        assert np.array_equal(found.features[name], truth.features[name][[3, 2]])
    scannet.feature_path("truth", "2d", "scene0001_00").unlink()
    assert "on frames, not" in cli(*command[:4], *networks).err


def test_missing_scans_are_named_before_any_network_loads(tmp_path, cli, scannet):
    result = cli("encode", scannet.path, "--scans", tmp_path / "scans/scene0001_00", "--uni3d", "absent.pt")
    assert "scene0002_00 (--scans)" in result.err
