import json
import shutil

import numpy as np
import pytest
import torch
from benchmark_files import write_json

from slim3d.tasks.folder import DataFolder

SCENE, VERSION = "scene0011_00", "_nonoverlap_0.9"
BOXES = torch.tensor([[3.0 * slot, 0, 0, 1, 1, 1] for slot in range(4)])


@pytest.fixture
def source(tmp_path):
    """Four slots, of which the second is a discarded duplicate; and two true objects, in slots 2 and 3."""
    path = tmp_path / "annotations"
    scene = {"objects": ["chair", "chair", "desk", "lamp"], "locs": BOXES}
    row = {"scene_id": SCENE, "obj_id": 0, "prompt": 'Find "a desk".'}
    write_json(
        path / "scan2cap_val_corpus.json", {f"{SCENE}|0": ["sos A desk. eos"], f"{SCENE}|1": ["A lamp."]}
    )
    write_json(path / "scanrefer_unique_multiple_lookup.json", {SCENE: {"0": 0, "1": 1}})
    for name, rows in {
        "scanrefer_mask3d_val": [row | {"ref_captions": ["<OBJ002>."]}],
        "scan2cap_mask3d_val": [row | {"prompt": "Describe <OBJ002>.", "ref_captions": ["sos A desk. eos"]}],
        "scan2cap_mask3d_train": [
            row | {"prompt": f"<OBJ00{n}>?", "caption": "sos A lamp. eos"} for n in (1, 3)
        ],
    }.items():
        write_json(path / f"{name}{VERSION}_trainiou_0.5.json", rows)
    for name, table in {
        "scannet_mask3d_val_attributes": {SCENE: scene},
        f"scannet_mask3d_val_attributes{VERSION}": {
            SCENE: scene | {"valid": [1, 0, 1, 1], "obj_ids": [0, 1, 2, 7]}
        },
        "scannet_val_attributes": {
            SCENE: {"objects": ["desk", "lamp"], "locs": BOXES[2:].numpy(), "segids": [np.int64(1)]}
        },
        "scannet_mask3d_uni3d_feats": {
            f"{SCENE}_{n:02}": torch.full((4,), n + 1.0).half() for n in (0, 1, 7)
        },
        "scannet_mask3d_val_gnn_feats_2": {SCENE: torch.arange(8.0)[:, None].repeat(1, 3)},
    }.items():
        torch.save(table, path / f"{name}.pt")
    return path


def test_a_scene_holds_its_valid_slots_and_their_features(cli, source, tmp_path):
    result = cli("import", source, "--out", tmp_path / "d")
    scene = DataFolder(tmp_path / "d").scenes("proposals")[SCENE]
    assert (scene.ids, scene.labels) == ((0, 2, 3), ("chair", "desk", "lamp"))
    assert isinstance(scene.features["3d"], np.memmap)
    assert scene.features["3d"][:, 0].tolist() == [1, 0, 8]
    assert scene.features["edges"][:, :, 0].tolist() == [[0, 1], [4, 5], [6, 7]]
    assert "3d features: 1 of 3 objects have none" in result.err
    assert "2d" not in scene.features and "There is no scannet_mask3d_videofeats.pt" in result.err


def test_all_proposals_takes_the_files_without_deduplication(cli, source, tmp_path):
    cli("import", source, "--out", tmp_path / "d", "--all-proposals")
    assert DataFolder(tmp_path / "d").scenes("proposals")[SCENE].ids == (0, 1, 2, 3)


def test_prompts_stay_word_for_word_and_identifiers_become_rows(cli, source, tmp_path):
    assert "1 rows left out" in cli("import", source, "--out", tmp_path / "d").err
    folder = DataFolder(tmp_path / "d")
    (taught,), (asked, missed) = folder.examples("scan2cap", "train"), folder.examples("scan2cap", "val")
    assert (taught.text, taught.answer, taught.verbatim) == ((2, "?"), ("A lamp.",), True)
    assert asked.text == ("Describe ", 1, ".")
    assert missed.truth == {"references": ["A lamp."], "missed": True}


def test_our_predictions_score_the_same_against_either_folder(cli, source, tmp_path):
    cli("import", source, "--out", tmp_path / "d")
    file = write_json(tmp_path / "p.json", [{"key": "0", "text": "<OBJ002>.", "objects": [2]}])
    ours, theirs = (
        cli("score", file, "--task", "scanrefer", "--data", d, "--json") for d in (tmp_path / "d", source)
    )
    assert ours.out == theirs.out and json.loads(ours.out)["scores"]["unique Acc@0.5"] == 1


def test_a_file_that_would_run_code_is_refused(cli, source, tmp_path):
    class Touch:
        def __reduce__(self):
            return shutil.copy, (str(source / "scan2cap_val_corpus.json"), str(tmp_path / "ran"))

    torch.save({SCENE: Touch()}, source / "scannet_val_attributes.pt")
    result = cli("import", source, "--out", tmp_path / "d")
    assert result.code == 1 and "more than tensors" in result.err and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("bad", [torch.full((4,), torch.nan), torch.ones(5)])
def test_a_bad_feature_names_its_object(cli, source, tmp_path, bad):
    torch.save({f"{SCENE}_00": torch.ones(4), f"{SCENE}_02": bad}, source / "scannet_mask3d_uni3d_feats.pt")
    result = cli("import", source, "--out", tmp_path / "d")
    assert result.code == 1 and f"desk [2] in {SCENE}" in result.err


def test_missing_files_are_named(cli, source, tmp_path):
    (source / "scannet_val_attributes.pt").unlink()
    assert "needs scannet_val_attributes.pt" in cli("import", source, "--out", tmp_path / "d").err
    assert "neither a data folder" in cli("import", source.parent.parent, "--out", tmp_path / "d").err


def test_the_recorded_folder_is_imported_whole(cli, shared, tmp_path):
    result = cli("import", shared / "golden/tiny/annotations", "--out", tmp_path)
    assert (result.out.count("train: 12 examples"), result.out.count("val: 6 examples")) == (5, 5)
    assert "2d features: 6 of 126 objects have none" in result.err
