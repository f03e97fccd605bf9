import numpy as np
import pytest
from benchmark_files import LABELS, VAL, write_language, write_proposals, write_scan

from slim3d import InputError, Scene
from slim3d.scene.readers.scannet import read_proposals, read_scan


@pytest.fixture
def scan(tmp_path):
    return write_scan(tmp_path / VAL)


def test_a_scan_is_aligned_and_knows_its_points(scan):
    scene = read_scan(scan.rename(scan.with_name("my copy")))
    assert (scene.scene_id, scene.labels) == (VAL, tuple(LABELS))
    assert scene.objects[2].center == (16.5, 20.5, 0.5)
    assert scene.objects[2].color == (20, 100, 200)
    assert scene.points.members[2].tolist() == list(range(80, 120))


def test_the_real_scan_has_its_published_boxes(shared):
    scene = read_scan(shared / "data/scans/scene0000_00")
    published = Scene.load(shared / "data/scenes/scannet_gt.jsonl", scene_id="scene0000_00")
    assert (scene.ids, scene.labels) == (published.ids, published.labels)
    np.testing.assert_allclose(scene.centers, published.centers, atol=1e-4, rtol=0)
    np.testing.assert_allclose(scene.sizes, published.sizes, atol=1e-4, rtol=0)


@pytest.mark.parametrize("listed", ["{}_{}.txt", "{}/{}.txt"])
@pytest.mark.parametrize("stored", ["{}_{}.txt", "{}/{}.txt"])
def test_proposals_in_either_layout(scan, tmp_path, listed, stored):
    write_language(tmp_path / "language")
    path = write_proposals(tmp_path / "mask3d", VAL, listed, stored)
    scene = read_proposals(path, scan, tmp_path / "language/scannetv2-labels.combined.tsv")
    assert scene.ids == (0, 1, 2, 4, 5)  # the empty mask keeps its number
    table = scene.objects[3]
    assert (table.label, table.score, table.center) == ("table", 0.7, (16.5, 20.5, 0.5))
    assert read_proposals(path, scan, None, limit=2).ids == (0, 1)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (f"mask3d/pred_mask/{VAL}_1.txt", "0\n1\n", "each of the mesh's 200 vertices"),
        (f"mask3d/{VAL}.txt", "pred_mask/x.txt chair\n", "mask_path label_id score"),
        (f"{VAL}/{VAL}.txt", "axisAlignment = 1 0 0", "16 numbers"),
        (f"{VAL}/{VAL}_vh_clean_2.ply", "<html>", "not a whole PLY"),
        (f"{VAL}/{VAL}.aggregation.json", "{}", "segGroups"),
        (f"{VAL}/{VAL}_vh_clean_2.0.010000.segs.json", '{"segIndices": [1]}', "the mesh has 200"),
    ],
)
def test_a_bad_file_is_named(scan, tmp_path, file, content, message):
    path = write_proposals(tmp_path / "mask3d", VAL)
    (tmp_path / file).write_text(content)
    with pytest.raises(InputError, match=message):
        read_scan(scan), read_proposals(path, scan, None)
