import re
from dataclasses import replace

import numpy as np
import painted_room
import pytest
from painted_room import PaintDetector, assert_finds_each_thing_once, write_frames, write_ply
from scipy.spatial.transform import Rotation

from slim3d import InputError, Scene
from slim3d.scan.cameras import looking
from slim3d.scan.detector import Detector
from slim3d.scan.level import find_up
from slim3d.scan.pipeline import find_objects
from slim3d.scan.render import as_mesh, render
from slim3d.scan.source import open_source
from slim3d.scene import Frame, Points
from slim3d.scene.surface import sample_mesh
from slim3d.scene.views import transformed

ROOM = painted_room.mesh()
TILT = Rotation.from_euler("x", 130, degrees=True).as_matrix()


def scan(path, views=10, units=None, up=None):
    return find_objects(open_source(path, views, units, up), PaintDetector(), "room")


def cloud(count):
    xyz, colors = sample_mesh(ROOM.xyz, ROOM.colors, ROOM.faces, count)
    return Points(xyz, colors.round().astype(np.uint8))


def test_a_mesh_in_millimetres_with_y_up_far_away_comes_back_in_its_own_frame(tmp_path):
    frame, shift = Frame("mm", "y"), (100_000, -5_000, 40)
    scene = scan(
        write_ply(tmp_path / "room.ply", frame.points_out(ROOM.xyz + shift), ROOM.colors, ROOM.faces)
    )
    assert scene.frame == frame
    assert_finds_each_thing_once(scene, shift)
    assert [scene.labels.count(label) for label in ("floor", "ceiling", "wall")] == [1, 1, 4]
    table = scene.objects[scene.labels.index("table")]
    assert table.size == pytest.approx((1200, 750, 700), abs=60)
    assert table.color == pytest.approx(painted_room.PAINT["table"], abs=12)


def test_a_tilted_cloud_without_scale_asks_for_it_and_is_levelled_by_its_floor(tmp_path):
    points = cloud(60_000)
    path = write_ply(tmp_path / "video.ply", points.xyz @ TILT.T * 1.5, points.colors)
    with pytest.raises(InputError, match=r"--scale in metres per unit, which is 0\.72"):
        scan(path)
    scene = scan(path, units=1 / 1.5)
    assert_finds_each_thing_once(scene)
    assert transformed(ROOM.xyz @ TILT.T * 1.5, scene.points.from_scan) == pytest.approx(ROOM.xyz, abs=0.03)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    world = np.eye(4)
    world[:3, :3] = TILT
    source = open_source(
        write_frames(tmp_path_factory.mktemp("walk") / "f", "scannet", world), None, None, None
    )
    return replace(source, views=list(source.views))


def test_frames_in_a_tilted_world(walk):
    assert_finds_each_thing_once(find_objects(walk, PaintDetector(), "room"))


def test_an_object_detected_in_fragments_gets_one_box(walk):
    class Halves(PaintDetector):
        def __call__(self, color):
            boxes, chances = super().__call__(color)
            tables = chances[:, 1] > 0
            lower = boxes[tables].astype(float)
            lower[:, 1] += 0.3 * (lower[:, 3] - lower[:, 1])
            return np.concatenate([boxes, lower, boxes]), np.concatenate([chances, chances[tables], chances])

    assert_finds_each_thing_once(find_objects(walk, Halves(), "room"))


def test_a_class_of_the_wrong_size_is_not_believed(walk):
    class Doubtful(PaintDetector):
        classes = (*PaintDetector.classes, "cup")

        def __call__(self, color):
            boxes, chances = super().__call__(color)
            return boxes, np.column_stack([chances * 0.4, np.full(len(boxes), 0.6)])

    assert_finds_each_thing_once(find_objects(walk, Doubtful(), "room"))


def test_a_flat_gives_the_objects_of_every_room(tmp_path):
    xyz = np.concatenate([ROOM.xyz, ROOM.xyz + np.array([4, 0, 0])])
    faces = np.concatenate([ROOM.faces, ROOM.faces + len(ROOM.xyz)])
    scene = scan(write_ply(tmp_path / "flat.ply", xyz, np.tile(ROOM.colors, (2, 1)), faces), views=20)
    for shift, rows in ((0, scene.centers[:, 0] < 3.9), (4, scene.centers[:, 0] > 3.9)):
        assert_finds_each_thing_once(scene.select(np.flatnonzero(rows)), (shift, 0, 0))


def test_rendered_depths_lead_back_to_the_surfaces():
    camera = looking(np.array([2.7, 0.9, 1.5]), np.pi / 2, -0.5, 0.6, 160)
    view = render(camera, ROOM)
    xyz, colors = view.points()
    assert len(xyz) == view.depth.size  # also the walls that reach behind the camera
    table = np.array(painted_room.THINGS[2][1])
    on_table = (colors == painted_room.PAINT["table"]).all(1)
    assert on_table.mean() > 0.1
    assert (np.abs(xyz[on_table] - table[:3]) / (table[3:] / 2)).max(1) == pytest.approx(1)
    from_cloud = render(camera, as_mesh(cloud(60_000)))
    assert np.mean(np.abs(from_cloud.depth - view.depth) < 0.05) > 0.93


def test_a_cube_of_a_room_needs_its_up_axis_named():
    xyz = cloud(20_000).xyz * (1 / 3.8, 1 / 3.2, 1 / 2.3)
    with pytest.raises(InputError, match="--up"):
        find_up(xyz, None)
    assert find_up(xyz, np.array([0.2, 0, 1])) == pytest.approx((0, 0, 1), abs=0.02)


@pytest.mark.parametrize(
    ("colors", "options", "message"),
    [
        (None, [], "no colours.*What would work"),
        (ROOM.colors, ["--scale", 1000], "the limit is 5,000"),
        (ROOM.colors, ["--units", "mm"], "too small"),
        (ROOM.colors, ["--scale", "nan"], "--scale must"),
        (ROOM.colors, ["--views", 10**6], "--views must"),
        (ROOM.colors, ["--out", "room.csv"], r"ends in \.json"),
    ],
)
def test_refusals(tmp_path, cli, monkeypatch, colors, options, message):
    monkeypatch.chdir(tmp_path)
    result = cli("scan", write_ply(tmp_path / "room.ply", ROOM.xyz, colors, ROOM.faces), *options)
    assert result.code == 1
    assert re.search(message, result.err)


@pytest.fixture
def tiny_detr(tmp_path):
    import torch
    from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessorPil, ResNetConfig

    torch.manual_seed(0)
    backbone = ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[4])
    sizes = {
        "d_model": 32,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "encoder_ffn_dim": 8,
        "decoder_ffn_dim": 8,
    }
    names = {0: "Wardrobe", 1: "Lamp"}
    model = DetrForObjectDetection(
        DetrConfig(backbone_config=backbone, num_queries=3, id2label=names, **sizes)
    )
    model.save_pretrained(tmp_path / "detr")
    DetrImageProcessorPil().save_pretrained(tmp_path / "detr")
    return tmp_path / "detr"


def test_the_command_runs_a_named_detector_and_its_scene_loads_with_points(
    tmp_path, cli, tiny_detr, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    frames = write_frames(tmp_path / "kitchen")
    result = cli("scan", frames, "--detector", tiny_detr)
    assert result.code == 0
    assert "2 classes in 12 views" in result.err
    scene = Scene.load("kitchen.json")
    floor = scene.points.xyz[scene.points.members[scene.labels.index("floor")]]
    assert np.median(floor[:, 2]) == pytest.approx(0, abs=0.01)
    assert "exists already" in cli("scan", frames, "--detector", tiny_detr).err


def test_a_detector_that_lacks_weights_is_refused(tiny_detr):
    from safetensors.torch import load_file, save_file

    assert Detector(str(tiny_detr)).classes == ("wardrobe", "lamp")
    weights = {k: v.clone() for k, v in load_file(tiny_detr / "model.safetensors").items()}
    del weights["class_labels_classifier.weight"]
    save_file(weights, tiny_detr / "model.safetensors")
    with pytest.raises(InputError, match="class_labels_classifier"):
        Detector(str(tiny_detr))
