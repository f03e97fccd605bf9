"""The real networks on real scans. They download about 250 MB and take minutes; `-s` prints the figures."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from slim3d import Scene
from slim3d.scan.detector import Detector
from slim3d.scan.pipeline import find_objects
from slim3d.scan.source import open_source
from slim3d.scene.boxes import aligned_boxes, aligned_sizes, box_iou
from slim3d.scene.views import transformed

STRUCTURE = ("floor", "ceiling", "wall")
SYNONYMS = {"coffee table": "table", "desk": "table", "stool": "chair", "toaster oven": "oven"}


def matches(found, truth, names):
    """Which found and which true objects pair off, one to one, with the same label and IoU 0.25."""
    alignment = truth.points.from_scan
    yaws = found.yaws + np.arctan2(alignment[1, 0], alignment[0, 0])
    boxes = np.hstack([transformed(found.centers, alignment), aligned_sizes(found.sizes, yaws)])
    fits = (box_iou(boxes, aligned_boxes(truth)) >= 0.25) & (
        np.array(found.labels)[:, None] == np.array(names)
    )
    rows, columns = linear_sum_assignment(fits, maximize=True)
    return [
        np.isin(range(n), side[fits[rows, columns]])
        for n, side in zip(fits.shape, (rows, columns), strict=True)
    ]


def report(found, truth, classes):
    """Print recall and precision, and return the recalls of the objects."""
    recalls = []
    for title, synonyms, labels in (
        ("exact names", {}, classes),
        ("synonyms", SYNONYMS, classes),
        ("structure", {}, STRUCTURE),
    ):
        names = [synonyms.get(label, label) for label in truth.labels]
        right, recalled = matches(found, truth, names)
        right, recalled = right[np.isin(found.labels, labels)], recalled[np.isin(names, labels)]
        print(f"{title}: recall {recalled.sum()}/{len(recalled)}, precision {right.sum()}/{len(right)}")
        recalls.append(recalled.mean())
    return recalls


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.fixture(scope="module")
def kitchen(shared, detector):
    return find_objects(
        open_source(shared / "data/scans/rgbd_kitchen", None, None, None), detector, "kitchen"
    )


def test_a_bare_mesh_gives_half_of_the_objects_that_the_detector_knows(shared, detector):
    folder = shared / "data/scans/scene0000_00"
    found = find_objects(
        open_source(folder / "scene0000_00_vh_clean_2.ply", None, None, None), detector, "mesh"
    )
    assert min(report(found, Scene.load(folder), detector.classes)) >= 0.5


def test_the_kitchen_has_one_table_with_five_chairs_and_two_mugs(kitchen):
    print(*(f"{item.name} {item.score} {item.center} {item.size}" for item in kitchen.objects), sep="\n")
    labels = np.array(kitchen.labels)
    (table,), chairs = np.flatnonzero(labels == "table"), np.flatnonzero(labels == "chair")
    assert kitchen.sizes[table, 2] == pytest.approx(0.8, abs=0.15)
    reach = np.linalg.norm(kitchen.centers[:, :2] - kitchen.centers[table, :2], axis=1)
    assert len(chairs) == 5
    assert reach[chairs].max() < 1.5
    assert np.count_nonzero((labels == "cup") & (reach < 1.1)) == 2
    overlap = np.triu(box_iou(*[aligned_boxes(kitchen)] * 2) * (labels[:, None] == labels), 1)
    assert overlap.max() < 0.25


def test_dinov2_finds_chairs_more_like_chairs_than_like_other_things(shared, kitchen, tmp_path, cli):
    kitchen.save(path := tmp_path / "kitchen.json")
    frames = shared / "data/scans/rgbd_kitchen"
    assert (
        cli("encode", path, "--frames", frames, "--features", "2d", "--dinov2", "facebook/dinov2-small").code
        == 0
    )
    features = Scene.load(path).features["2d"]
    seen, chairs = features.any(1), np.array(kitchen.labels) == "chair"
    assert features.shape[1] == 384
    assert seen[chairs].all()
    unit = features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-9)
    among = (unit[chairs] @ unit[chairs].T)[np.triu_indices(5, 1)]
    assert among.mean() > (unit[chairs] @ unit[seen & ~chairs].T).mean() + 0.05
