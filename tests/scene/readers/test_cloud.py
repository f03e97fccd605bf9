import struct
import sys
from contextlib import suppress

import laspy
import numpy as np
import painted_room
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from painted_room import THINGS, write_ply
from PIL import Image
from pypcd4 import Encoding, PointCloud

from slim3d import InputError, Scene
from slim3d.scene import Frame
from slim3d.scene.readers.cloud import read_cloud

ROOM = painted_room.mesh()
NAMES = ["a.ply", "text.ply", "a.pcd", "text.pcd", "packed.pcd", "a.las", "a.laz", "a.obj", "a.glb", "a.xyz"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clouds")
    write_ply(folder / "a.ply", ROOM.xyz, ROOM.colors, ROOM.faces)
    write_ply(folder / "text.ply", ROOM.xyz, ROOM.colors, ROOM.faces, text=True)
    pcd = PointCloud.from_xyzrgb_points(np.column_stack([ROOM.xyz, PointCloud.encode_rgb(ROOM.colors)]))
    pcd.save(folder / "a.pcd")
    pcd.save(folder / "packed.pcd", Encoding.BINARY_COMPRESSED)
    header = (folder / "a.pcd").read_bytes().partition(b"DATA")[0].decode() + "DATA ascii"
    rows = np.column_stack([ROOM.xyz, ROOM.colors @ (65536, 256, 1)])
    np.savetxt(folder / "text.pcd", rows, "%.3f %.3f %.3f %d", header=header, comments="")
    las = laspy.create(point_format=2)
    las.xyz = ROOM.xyz
    las.red, las.green, las.blue = ROOM.colors.T.astype(np.uint16) * 257
    for suffix in ("las", "laz"):
        las.write(folder / f"a.{suffix}")
    for suffix in ("obj", "glb"):
        trimesh.Trimesh(ROOM.xyz, ROOM.faces, vertex_colors=ROOM.colors, process=False).export(
            folder / f"a.{suffix}"
        )
    np.savetxt(folder / "a.xyz", np.hstack([ROOM.xyz, ROOM.colors]), "%g")
    return folder


@pytest.mark.parametrize("name", NAMES)
def test_every_format_gives_the_same_points(files, name):
    cloud = read_cloud(files / name)
    assert cloud.xyz == pytest.approx(ROOM.xyz, abs=1e-5)
    assert np.array_equal(cloud.colors, ROOM.colors)
    if name[-3:] in ("ply", "obj", "glb"):
        assert np.array_equal(cloud.faces, ROOM.faces)


@pytest.mark.parametrize("name", NAMES)
@given(data=st.data())
def test_a_damaged_file_reads_or_gets_a_message(files, name, data):
    content = bytearray((files / name).read_bytes())
    places = st.integers(0, len(content) - 1)
    for place in data.draw(st.lists(places, max_size=3)):
        content[place] = data.draw(st.integers(0, 255))
    path = files / f"damaged-{name}"
    path.write_bytes(content[: data.draw(st.just(None) | places)])
    with suppress(InputError):
        assert np.isfinite(read_cloud(path).xyz).all()


@pytest.mark.parametrize(("count", "message"), [(4_000_000_000, "the limit is"), (90_000_000, "cut short")])
@pytest.mark.parametrize("name", ["a.ply", "text.ply", "a.pcd", "packed.pcd", "a.las", "a.laz"])
def test_a_small_file_that_claims_to_be_huge(files, tmp_path, name, count, message):
    content = bytearray((files / name).read_bytes())
    if name[-3:] in ("las", "laz"):
        struct.pack_into("<I", content, 107, count)
    for key in (b"vertex", b"POINTS"):
        content = content.replace(key + b" 40", key + b" %d" % count)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_cloud(tmp_path / name)


def test_a_laz_file_that_claims_endless_chunks(files, tmp_path):
    content = bytearray((files / "a.laz").read_bytes())
    (table,) = struct.unpack_from("<q", content, struct.unpack_from("<I", content, 96)[0])
    struct.pack_into("<I", content, table + 4, 4_000_000_000)
    (tmp_path / "a.laz").write_bytes(content)
    with pytest.raises(InputError, match="claims 4,000,000,000"):
        read_cloud(tmp_path / "a.laz")


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 3 10 20 30\n",
        "\ufeff1.5,2,3,10,20,30\r\n\r\n",
        "1,5;2;3;10;20;30",
        "1\n1.5 2 3 -1200 10 20 30\n",
        "//X\tY\tZ\tB\tG\tR\n1.5\t2\t3\t30\t20\t10\n",
        "1.5 2 3 0 0 1 10 20 30\nnan nan nan 0 0 1 0 0 0\n",
    ],
)
def test_columns_of_text(tmp_path, text):
    (tmp_path / "a.xyz").write_bytes(text.encode())
    cloud = read_cloud(tmp_path / "a.xyz")
    assert (cloud.xyz.tolist(), cloud.colors.tolist()) == ([[1.5, 2, 3]], [[10, 20, 30]])


def test_a_texture_is_sampled_between_the_vertices(tmp_path):
    picture = np.zeros((64, 64, 3), np.uint8)
    picture[:, :32, 0] = picture[:, 32:, 2] = 255
    corners = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)
    visual = trimesh.visual.TextureVisuals(corners[:, :2], image=Image.fromarray(picture))
    scene = trimesh.Scene()
    shift = trimesh.transformations.translation_matrix((0, 0, 5))
    scene.add_geometry(trimesh.Trimesh(corners, [[0, 1, 2], [0, 2, 3]], visual=visual), transform=shift)
    scene.export(tmp_path / "a.glb")
    cloud = read_cloud(tmp_path / "a.glb")
    assert np.allclose(cloud.xyz[:, 2], 5)
    assert (cloud.colors[np.abs(cloud.xyz[:, 0] - 0.25) < 0.2] == (255, 0, 0)).all()
    assert (cloud.colors[np.abs(cloud.xyz[:, 0] - 0.75) < 0.2] == (0, 0, 255)).all()


@pytest.mark.parametrize("unlabelled", [-1, 0])
def test_instance_labels_make_a_scene(tmp_path, unlabelled):
    frame = Frame("mm", "y")
    instance, label = (np.repeat(values, 8) for values in ([7, 3, 9, 12, unlabelled], [5, 5, 6, 8, 0]))
    path = write_ply(
        tmp_path / "room.ply", frame.points_out(ROOM.xyz), ROOM.colors, instance=instance, label=label
    )
    path.with_suffix(".labels.json").write_text('{"5": "chair", "6": "table", "8": "refrigerator"}')
    scene = Scene.load(path, up="y")
    assert (scene.frame, len(scene)) == (frame, 4)
    for object_id, (name, box) in zip([7, 3, 9, 12], THINGS, strict=True):
        row = scene.row_of(object_id)
        assert scene.labels[row] == name
        assert [*scene.centers[row], *scene.sizes[row]] == pytest.approx(box)
        assert scene.points.xyz[scene.points.members[row]].mean(0) == pytest.approx(box[:3])


def test_a_cloud_without_objects_names_scan(files):
    with pytest.raises(InputError, match=r"40 points but no objects.*slim3d scan"):
        Scene.load(files / "a.ply")


def test_a_missing_library_names_the_extra(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "laspy", None)
    with pytest.raises(InputError, match=r"\[scans\]"):
        read_cloud(files / "a.las")


def test_other_projects_test_files(shared):
    """Points, faces, and the first colour."""
    expected = {
        "cube_binary.ply": (8, 12, None),
        "cube_binary_starts_with_nl.ply": (8, 12, None),
        "float-color.ply": (3, 1, [0, 0, 255]),
        "points.ply": (4, 0, [255, 255, 255]),
        **{f"platonic_shelf{kind}.ply": (50, 80, None) for kind in ("", "_ascii", "_big_endian")},
        "diamond.ply": (6, 8, [255, 0, 0]),
        "diamond.xyz": (6, 0, None),
        "diamond_color.obj": (6, 8, [255, 0, 0]),
        "has_offsets.las": (20, 0, [138, 122, 127]),
        **{f"simple.{suffix}": (1065, 0, [68, 77, 88]) for suffix in ("las", "laz")},
        "metadata.ply": (4, 2, None),
        **{f"points_{kind}.ply": (5, 0, None) for kind in ("ascii", "ascii_with_lists", "bin")},
        "points_emptyface.ply": (1024, 0, None),
        "room_scan1.pcd": (112_586, 0, None),
    }
    paths = {path.name: path for path in shared.glob("data/*/**/*")}
    clouds = {name: read_cloud(paths[name]) for name in expected}
    for name, cloud in clouds.items():
        faces, color = 0 if cloud.faces is None else len(cloud.faces), cloud.colors
        assert (len(cloud.xyz), faces, color if color is None else color[0].tolist()) == expected[name], name
    for kind in ("_ascii", "_big_endian"):
        assert clouds[f"platonic_shelf{kind}.ply"].xyz == pytest.approx(clouds["platonic_shelf.ply"].xyz)
    with pytest.raises(InputError, match="holds no points"):
        read_cloud(paths["empty.ply"])
