import shutil

import numpy as np
import pytest
from painted_room import write_frames
from PIL import Image

from slim3d import InputError, Scene
from slim3d.scene.readers import rgbd
from slim3d.scene.readers.rgbd import pose_files, read_frames


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("rgbd") / "frames", "scannet")


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "frames")


def change_poses(folder, change):
    for path in pose_files(folder):
        np.savetxt(path, change(np.loadtxt(path)))


def test_frames_come_in_the_order_of_their_numbers(folder):
    assert [files.number for files in read_frames(folder).files] == list(range(12))


def test_lost_poses_are_skipped_and_counted(folder, capsys):
    (folder / "pose/3.txt").write_text("-inf -inf -inf -inf\n" * 4)
    (folder / "pose/4.txt").write_text("-1.#INF -1.#INF -1.#IND 0\r\n" * 4)
    assert len(read_frames(folder)) == 10
    assert "Skipped 2 of the 12 frames" in capsys.readouterr().err


def test_inverted_poses_are_named(folder):
    change_poses(folder, np.linalg.inv)
    with pytest.raises(InputError, match=r"do not agree.*world-to-camera"):
        read_frames(folder)


def test_poses_with_opengl_axes_do_not_agree(folder):
    change_poses(folder, lambda pose: pose @ np.diag([1, -1, -1, 1]))
    with pytest.raises(InputError, match="do not agree"):
        read_frames(folder)


def test_real_frames_agree_until_their_poses_are_inverted(shared, tmp_path):
    folder = shutil.copytree(
        shared / "data/scans/rgbd_kitchen", tmp_path / "k", copy_function=shutil.copyfile
    )
    assert len(read_frames(folder)) == 10
    change_poses(folder, np.linalg.inv)
    with pytest.raises(InputError, match="world-to-camera"):
        read_frames(folder)


def test_colour_is_brought_into_the_depth_camera(folder):
    expected = next(iter(read_frames(folder))).color
    for path in folder.glob("color/*"):
        wider = np.pad(np.array(Image.open(path)), ((10, 30), (40, 0), (0, 0)))
        Image.fromarray(wider).save(path)
    intrinsics = np.loadtxt(folder / "intrinsic/intrinsic_depth.txt")
    intrinsics[:2, 2] += (40, 10)
    np.savetxt(folder / "intrinsic/intrinsic_color.txt", intrinsics)
    assert np.array_equal(next(iter(read_frames(folder))).color, expected)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "depth/5.png").unlink(), r"5\.png is missing"),
        (lambda folder: (folder / "depth/0.png").write_bytes(b"\x89PNG"), "Cannot read the picture"),
        (lambda folder: Image.new("L", (320, 240)).save(folder / "depth/0.png"), "16-bit"),
        (lambda folder: (folder / "pose/1.txt").write_text("1 2 3"), "4 by 4"),
        (lambda folder: change_poses(folder, np.transpose), "last row"),
        (lambda folder: shutil.rmtree(folder / "intrinsic"), "no intrinsics"),
        (lambda folder: shutil.rmtree(folder / "pose"), "has 0 frames"),
    ],
)
def test_damage_is_named(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message):
        read_frames(folder)


@pytest.mark.parametrize("limit", ["MAX_FRAMES", "MAX_PIXELS"])
def test_limits(folder, monkeypatch, limit):
    monkeypatch.setattr(rgbd, limit, 11)
    with pytest.raises(InputError, match="11"):
        read_frames(folder)


def test_loading_frames_as_a_scene_names_scan(folder):
    with pytest.raises(InputError, match="slim3d scan"):
        Scene.load(folder)
