"""The readers of object lists: tables, other tools' JSON and text, and our own."""

import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import painted_room
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slim3d import InputError, Scene
from slim3d.scene import Frame
from slim3d.scene.boxes import aligned_boxes

CSV = "id,label,x,y,z,size_x,size_y,size_z\n"
CSV += "5,café chair,0.25,-1.5,0.5,0.5,0.6,1\n7,desk,1.125,2,0.4,1.6,0.8,0.8\n"
NATIVE = {
    "objects": [
        {"id": 5, "label": "café chair", "center": [0.25, -1.5, 0.5], "size": [0.5, 0.6, 1]},
        {"id": 7, "label": "desk", "center": [1.125, 2, 0.4], "size": [1.6, 0.8, 0.8]},
    ]
}
COS, SIN = np.cos(0.5), np.sin(0.5)
ROOMPLAN = {
    "objects": [
        {
            "identifier": "A",
            "category": {"washerDryer": {}},
            "dimensions": [2, 1, 0.5],
            "transform": [COS, 0, -SIN, 0, 0, 1, 0, 0, SIN, 0, COS, 0, 1, 0.5, -3, 1],
        }
    ]
}
REPLICA = {
    "objects": [
        {
            "id": 4,
            "class_name": "washer-dryer",
            "oriented_bbox": {
                "abb": {"center": [COS + 3 * SIN, 3 * COS - SIN, 0], "sizes": [2, 0.5, 1]},
                "orientation": {"rotation": [0, 0, np.sin(0.25), np.cos(0.25)], "translation": [0, 0, 0.5]},
            },
        }
    ]
}
LAYOUT = "door_0=Door(wall_0,1,2,1,0.8,2)\nwall_0=Wall(1,0,0,1,4,0,2.5,0)\n"
LAYOUT += "bbox_0=Bbox(washer_dryer,1,3,0.5,0.5,2,0.5,1)"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")

    def load(content, suffix=".csv", **options):
        path = folder / f"room{suffix if isinstance(content, str) else '.json'}"
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return Scene.load(path, **options)

    return load


def same(first, second):
    assert (first.ids, first.labels) == (second.ids, second.labels)
    assert aligned_boxes(first) == pytest.approx(aligned_boxes(second))


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "sep=;\n" + CSV.replace(",", ";").replace(".", ","),
        "Office, first floor\n,,,\n" + CSV + ",,,,,,,\nTotal,,1.375,0.5,0.9,2.1,1.4,1.8\nMeasured by laser\n",
        CSV.replace(",", "\t").replace("size_", "Size ").replace("é", "e\u0301").replace("-", "\u2212"),
        "Height (cm),Width (mm),Depth (m),X (m),Y (m),Z (m),Class,ID\n"
        '100,500,.6,.25,-1.5,.5,"café chair",5.0\n'
        '80,"1,600",.8,1.125,2,0.4,desk,7.0',
        "id;name;x;y;z;dx;dy;dz\n-;-;mm;mm;mm;mm;mm;mm\n5;café chair;250,0;-1.500;500;500;600;1.000\n"
        "7;desk;1.125;2 000;400;1.600,00;800;800",
        "id,label,x,y,z,width,depth,height,up\n5,café chair,0.25,0.5,1.5,0.5,0.6,1,y\n"
        "7,desk,1.125,0.4,-2,1.6,0.8,0.8,y",
    ],
)
def test_tables_as_they_are_saved(load, text):
    same(load(text), load(NATIVE))


def test_optional_columns(load):
    text = "scene,x,y,z,sx,sy,sz,Yaw (deg),colour,score\na,0,0,0,1,1,1,,,\nb,0,0,0,1,1,1,90,#ff0080,75%\n"
    found = load(text, scene_id="b").objects[0]
    assert (found.yaw, found.color, found.score) == (pytest.approx(np.pi / 2), (255, 0, 128), 0.75)
    with pytest.raises(InputError, match="2 scenes; choose one with --scene-id"):
        load(text)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.replace("1.125", "#REF!"), "line 3: x must be a number, not '#REF!'"),
        (CSV.replace("1.125", "nan"), r"desk \[7\] has a center that is not finite"),
        (CSV.replace("1.6", "-1.6"), r"desk \[7\] has a negative size"),
        (CSV.replace("\n7", "\n5"), "2 objects have the id 5"),
        (CSV.replace("size_z", "weight"), "no sizes"),
        ("x;y;z;sx;sy;sz\n1.250;0;0;500;500;900", "decimals or thousands"),
        ("x,y,z,sx,sy,sz,yaw\n0,0,0,1,1,1,90", "yaw_deg"),
        (CSV.partition("\n")[0], "no objects"),
        ("", "is empty"),
        (LAYOUT[:-9], "line 3"),
        (LAYOUT.replace("(wall_0", "(wall_9"), "no wall named 'wall_9'"),
        ({"objects": []}, "has 0 objects"),
        ({"version": 2, **NATIVE}, "format version 2"),
        ({"units": "furlong", **NATIVE}, "Unknown units"),
        ({"walls": [{"transform": [1]}]}, "not a valid RoomPlan file"),
        ({"name": "package"}, "holds no list of objects"),
    ],
)
def test_faults_are_named(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_our_json_as_programs_write_it(load):
    same(load([{**row, "id": float(row["id"])} for row in NATIVE["objects"]]), load(NATIVE))
    rows = [{"scene_id": "a", "objects": NATIVE["objects"][:1]}, {"scene_id": "b", **NATIVE}]
    same(load("\r\n".join(map(json.dumps, rows)), ".jsonl", scene_id="b"), load(NATIVE))
    with pytest.raises(InputError, match="0 scenes named 'c'"):
        load(NATIVE, scene_id="c")


def test_too_many_objects():
    with pytest.raises(InputError, match="from 1 to 100,000"):
        Scene.from_arrays(np.zeros((100_001, 3)), np.ones((100_001, 3)))


@pytest.mark.parametrize("content", [ROOMPLAN, REPLICA, LAYOUT])
def test_three_tools_describe_one_turned_box(load, content):
    scene = load(content, ".txt")
    assert scene.labels[-1] == "washer dryer"
    assert [*scene.centers[-1], *scene.sizes[-1], scene.yaws[-1]] == pytest.approx(
        [1, 3, 0.5, 2, 0.5, 1, 0.5]
    )


def test_answers_are_in_the_files_own_terms(load):
    found = load(ROOMPLAN).objects[0]
    assert (found.id, found.center, found.size) == ("A", (1, 0.5, -3), (2, 1, 0.5))


def test_a_door_turns_with_its_wall(load):
    boxes = aligned_boxes(load(LAYOUT, ".txt"))[:2]
    assert boxes == pytest.approx(np.array([[1, 2, 1, 0, 0.8, 2], [1, 2, 1.25, 0, 4, 2.5]]))


def test_a_leaning_box_gets_the_upright_one_around_it(load):
    item = ROOMPLAN["objects"][0] | {"transform": [COS, SIN, 0, 0, -SIN, COS, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]}
    assert load({"objects": [item]}).sizes[0] == pytest.approx([2 * COS + SIN, 0.5, 2 * SIN + COS])


@pytest.mark.parametrize("sample", [CSV, LAYOUT])
@settings(max_examples=150)
@given(data=st.data())
def test_any_text_loads_or_gets_a_message(load, sample, data):
    at, piece = (
        data.draw(st.integers(0, len(sample))),
        data.draw(st.text('019e.,;-"\n\r\0()=%é ', max_size=6)),
    )
    with suppress(InputError):
        assert np.isfinite(
            load(sample[:at] + piece + sample[at + data.draw(st.integers(0, 4)) :]).centers
        ).all()


@pytest.mark.parametrize(
    "sample", [NATIVE | {"units": "m", "arrays": None, "from_scan": None}, ROOMPLAN, REPLICA]
)
@settings(max_examples=150)
@given(data=st.data())
def test_any_json_loads_or_gets_a_message(load, sample, data):
    leaves = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3)
    junk = leaves | st.lists(leaves, max_size=4) | st.dictionaries(st.text(max_size=2), leaves, max_size=2)

    def spoilt(value):
        if not value or not isinstance(value, dict | list) or data.draw(st.integers(0, 5)) == 5:
            return data.draw(junk)
        copy = value.copy()
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        copy[key] = spoilt(value[key])
        return copy

    with suppress(InputError):
        assert np.isfinite(aligned_boxes(load(json.dumps(spoilt(sample)), ".json"))).all()


def test_predictions_find_their_scan_and_label_map(tmp_path):
    name, room = "scene0001_00", painted_room.mesh()
    (tmp_path / "out/pred_mask").mkdir(parents=True)
    (tmp_path / "out/pred_mask/0.txt").write_text("1\n" * 8 + "0\n" * 32)
    (path := tmp_path / f"out/{name}.txt").write_text("pred_mask/0.txt 5 0.75\n")
    with pytest.raises(InputError, match="need their scan"):
        Scene.load(path)
    (scan := tmp_path / "scans" / name).mkdir(parents=True)
    painted_room.write_ply(scan / f"{name}_vh_clean_2.ply", room.xyz, room.colors, room.faces)
    (scan / f"{name}.txt").write_text("axisAlignment = 1 0 0 10 0 1 0 0 0 0 1 0 0 0 0 1\n")
    (tmp_path / "scannetv2-labels.combined.tsv").write_text(
        "id\traw_category\tcategory\tnyu40class\n5\ta\tchair\tb"
    )
    scene = Scene.load(path)
    assert (scene.labels, scene.objects[0].center, scene.points.from_scan[0, 3]) == (
        ("chair",),
        (10.8, 0.8, 0.45),
        10,
    )
    with pytest.raises(InputError, match="no annotated objects"):
        Scene.load(scan)


@pytest.mark.parametrize(
    ("name", "count", "frame"),
    [
        ("roomplan.json", 14, Frame(up="y")),
        ("replica_room0_info_semantic.json", 92, Frame()),
        ("spatiallm_layout.txt", 15, Frame()),
        ("scene0000_00", 67, Frame()),
    ],
)
def test_real_rooms_have_furniture_on_the_floor_between_the_walls(shared, name, count, frame):
    scene = Scene.load(shared / "data/scans" / name)
    assert (len(scene), scene.frame) == (count, frame)
    boxes, labels = aligned_boxes(scene), np.array(scene.labels)
    low, high = boxes[:, :3] - boxes[:, 3:] / 2, boxes[:, :3] + boxes[:, 3:] / 2
    walls, furniture = labels == "wall", np.isin(labels, ["bed", "sofa", "couch", "table", "chair"])
    assert low[furniture, 2] == pytest.approx(low[walls, 2].min(), abs=0.2)
    assert (boxes[:, :3] > low[walls].min(0) - 0.2).all()
    assert (boxes[:, :3] < high[walls].max(0) + 0.2).all()


def test_reading_a_list_imports_neither_torch_nor_an_extra(tmp_path):
    (tmp_path / "a.csv").write_text(CSV, encoding="utf-8")
    code = (
        "import sys; from slim3d import Scene; Scene.load(sys.argv[1]); "
        "sys.exit(len({'torch', 'scipy', 'trimesh', 'PIL', 'laspy', 'plyfile', 'pypcd4'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "a.csv"], check=False).returncode == 0
