import json
import shutil
from collections import Counter

import numpy as np
import pytest
from benchmark_files import DEV, OTHER_VAL, TRAIN, VAL, prepared, write_downloads
from hypothesis import given
from hypothesis import strategies as st

from slim3d.tasks.benchmarks import scans
from slim3d.tasks.benchmarks.duplicates import mask_iou
from slim3d.tasks.benchmarks.splits import divide
from slim3d.tasks.example import mentions
from slim3d.tasks.folder import DataFolder
from slim3d.tasks.rooms import generate_examples


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("all"))


@pytest.fixture
def downloads(tmp_path):
    return write_downloads(tmp_path)


def named(example, phrase):
    return [example.scene.ids[row] for row in mentions(phrase)]


def contents(path):
    return {file.relative_to(path): file.read_bytes() for file in path.rglob("*.json*")}


def test_of_duplicates_validation_keeps_the_first_and_training_the_best(folder):
    assert folder.scenes("proposals")[VAL].ids == (0, 2, 4, 5)
    assert folder.scenes("proposals")[TRAIN].ids == (1, 2, 4, 5)


def test_scanrefer_trains_on_good_matches_and_is_scored_on_all(folder):
    assert [named(e, e.answer) for e in folder.examples("scanrefer", "train")] == [[1], [2], [4]]
    val = [e for e in folder.examples("scanrefer", "val") if e.scene.scene_id == VAL]
    assert [e.truth["subsets"] for e in val] == [["multiple"], ["multiple"], ["unique"], ["unique"]]
    assert val[3].truth["boxes"] == [[22.5, 20.5, 0.5, 1, 1, 1]]
    assert (val[0].text, val[0].roles) == (("a red chair. it is first.",), {"target": [0], "peer": [0, 1]})


def test_multi3dref_drops_a_training_row_whose_target_has_no_proposal(folder):
    several, none = folder.examples("multi3dref", "train")
    assert (several.answer, none.answer) == (("Yes. ", 0, " and ", 1, "."), ("No.",))
    assert len(folder.examples("multi3dref", "val")) == 6


def test_scan2cap_keeps_the_object_that_no_proposal_claims(folder):
    val = {e.key: e for e in folder.examples("scan2cap", "val")}
    assert val[f"{VAL}|4"].truth == {"references": ["The lamp, at the end."], "missed": True}
    assert named(val[f"{VAL}|2"], val[f"{VAL}|2"].text) == [4]
    assert folder.examples("scan2cap", "train")[0].answer == ("A red chair. It is first.",)


def test_questions(folder):
    assert [e.answer for e in folder.examples("scanqa", "train")] == [("2.",), ("A pair.",)]
    situated = folder.examples("sqa3d", "val")[0]
    assert situated.text == ("I sit. How many chairs are there?",)
    assert situated.truth == {"references": ["two"], "subsets": ["how"]}


def test_referit3d_uses_true_boxes_and_keeps_every_row(folder):
    first, second, *rest = folder.examples("sr3d", "test")
    assert (len(rest), folder.scene_set_of("sr3d", "test")) == (2, "truth")
    assert first.truth["subsets"] == ["easy", "view-dependent", "official"]
    assert second.truth["subsets"] == ["hard", "view-independent"]
    assert first.roles == {"target": [0], "peer": [0], "anchor": [2]}
    assert "anchor" not in folder.examples("nr3d", "test")[0].roles


def test_auxiliary_tasks(folder):
    labels = [e.answer[1] for e in folder.examples("obj_align", "train")]
    assert labels == [" is a chair.", " is a office chair.", " is a table."]
    caption = folder.examples("nr3d_caption", "train")[0]
    assert (named(caption, caption.text), caption.answer) == ([1], ("The chair, left of the table",))


def test_dev_rooms_are_out_of_every_training_split(folder):
    for task, split in folder.splits():
        examples = folder.examples(task, split)
        assert len({e.key for e in examples}) == len(examples)
        if split in ("train", "dev"):
            assert {e.scene.scene_id for e in examples} == {TRAIN if split == "train" else DEV}
    assert [scene.scene_id for scene in folder.scenes_in("truth", "dev")] == [DEV]


def test_dev_holds_whole_rooms():
    dev = divide([f"scene{room:04}_{scan:02}" for room in range(700) for scan in range(2)], False)["dev"]
    assert set(Counter(name[:9] for name in dev).values()) == {2}
    assert 0.06 < len(dev) / 1400 < 0.10


def test_keep_dev_trains_on_all_and_is_never_mixed_with_the_default(cli, downloads, tmp_path):
    assert cli("prepare", "nr3d", "--keep-dev", "--out", tmp_path / "d", *downloads.options).code == 0
    assert {e.scene.scene_id for e in DataFolder(tmp_path / "d").examples("nr3d", "train")} == {TRAIN, DEV}
    assert "--keep-dev" in cli("prepare", "sr3d", "--out", tmp_path / "d", *downloads.options).err


def test_the_same_files_in_any_task_order_and_with_any_workers(cli, downloads, tmp_path):
    cli("prepare", "sqa3d", "nr3d_caption", "--out", tmp_path / "a", *downloads.options)
    cli("prepare", "nr3d_caption", "sqa3d", "--out", tmp_path / "b", *downloads.options, "--workers", 2)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != {}


def test_a_second_run_reads_only_the_scans_that_were_not_finished(cli, downloads, tmp_path, monkeypatch):
    cli("prepare", "--out", tmp_path / "d", *downloads.options)
    next((tmp_path / "d/cache").glob(f"{VAL}*")).unlink()
    read, original = [], scans.scannet.read_scan
    monkeypatch.setattr(scans.scannet, "read_scan", lambda path: read.append(path.name) or original(path))
    assert cli("prepare", "scanqa", "--out", tmp_path / "d", *downloads.options).code == 0
    assert read == [VAL]


def test_other_proposals_never_go_under_existing_examples(cli, downloads, tmp_path):
    cli("prepare", "scanrefer", "--out", tmp_path / "d", *downloads.options)
    result = cli("prepare", "--duplicate-iou", 2, "--out", tmp_path / "d", *downloads.options)
    assert result.code == 1 and "already has other objects" in result.err


def test_every_missing_file_is_named_before_any_work(cli, downloads, tmp_path):
    gone = [
        downloads.language / "nr3d.csv",
        downloads.language / "scannetv2-labels.combined.tsv",
        downloads.language / "v1_balanced_sqa_annotations_val_scannetv2.json",
        downloads.scans / "scans" / VAL / f"{VAL}.aggregation.json",
    ]
    for path in gone:
        path.unlink()
    result = cli("prepare", "all", "--out", tmp_path / "d", *downloads.options)
    assert result.code == 1 and not (tmp_path / "d").exists()
    assert all(f"{path.name}, from https://" in result.err for path in gone)


def test_a_missing_validation_scene_is_an_error_unless_skipped(cli, downloads, tmp_path):
    (downloads.proposals / f"{OTHER_VAL}.txt").unlink()
    command = ["prepare", "scanrefer", "--out", tmp_path / "d", *downloads.options]
    assert f"the proposals (--proposals) of {OTHER_VAL}" in cli(*command).err
    assert "scanrefer.val: 4 rows left out" in cli(*command, "--skip-missing").err


def test_one_benchmark_needs_only_its_own_files(cli, downloads, tmp_path):
    (tmp_path / "only").mkdir()
    shutil.copy(downloads.language / "ScanQA_v1.0_val.json", tmp_path / "only")
    options = ["--downloads", tmp_path / "only", "--scans", downloads.scans, "--workers", 1]
    result = cli("prepare", "scanqa", "--out", tmp_path / "d", *options)
    assert "scanqa.val: 2 examples on truth" in result.out and "uses the true boxes" in result.err


def test_a_table_as_a_spreadsheet_saves_it(cli, downloads, folder, tmp_path):
    rows = [
        "Nr3D;;;;",
        "Scan ID;Target_ID;Utterance;Stimulus_ID;Correct_Guess",
        f"{VAL};0.0; The chair,\u00a0left  of the table;{VAL}-chair-2-0-1;TRUE",
        ";;;;",
    ]
    (downloads.language / "nr3d.csv").write_bytes("\r\n".join(rows).encode("utf-8-sig"))
    cli("prepare", "nr3d", "--out", tmp_path / "d", *downloads.options)
    (example,), clean = (
        DataFolder(tmp_path / "d").examples("nr3d", "test"),
        folder.examples("nr3d", "test")[0],
    )
    assert (example.text, example.truth) == (clean.text, clean.truth)


@pytest.mark.parametrize(("change", "message"), [("x", "row 1: object_id"), ("77", "no object with id 77")])
def test_a_bad_row_is_named(cli, downloads, tmp_path, change, message):
    path = downloads.language / "scanrefer/ScanRefer_filtered_val.json"
    path.write_text(json.dumps([json.loads(path.read_text())[0] | {"object_id": change}]))
    result = cli("prepare", "scanrefer", "--out", tmp_path / "d", *downloads.options)
    assert result.code == 1 and message in result.err


@given(st.lists(st.sets(st.integers(0, 12), min_size=1), min_size=1, max_size=5))
def test_mask_iou_equals_that_of_sets(sets):
    masks = [np.array(sorted(one)) for one in sets]
    np.testing.assert_allclose(
        mask_iou(masks, masks[:2]), [[len(a & b) / len(a | b) for b in sets[:2]] for a in sets]
    )


def test_the_real_files_are_read_whole(cli, shared, tmp_path):
    scenes = shared / "data/scenes"
    options = ["--scans", scenes / "scannet_gt.jsonl", "--proposals", scenes / "scannet_val_proposals.jsonl"]
    options += ["--downloads", shared / "data", "--split", "val", "--split", "test", "--out", tmp_path]
    printed = cli("prepare", "scanrefer", "scanqa", "sqa3d", "nr3d", *options).out
    for line in ("scanqa.val: 4,675", "sqa3d.val: 3,261", "sqa3d.test: 3,519", "nr3d.test: 7,485"):
        assert line in printed
    options = ["--model", "label-matching", "--data", tmp_path, "--out", tmp_path / "floor", "--json"]
    floor = json.loads(cli("eval", "--task", "scanrefer", *options).out)["scanrefer"]
    assert floor["subsets"] == {"unique": 1845, "multiple": 7663}
    assert (floor["scores"]["Acc@0.25"], floor["scores"]["Acc@0.5"]) == pytest.approx(
        (0.389, 0.351), abs=5e-4
    )


def test_generated_examples_come_back_from_the_folder_as_they_were_made(cli, tmp_path):
    assert (
        "generated.val: 6 examples"
        in cli("prepare", "generated", "--count", 60, "--seed", 3, "--out", tmp_path).out
    )
    for made, read in zip(
        generate_examples(3, 60), DataFolder(tmp_path).examples("generated", "train"), strict=True
    ):
        assert (read.kind, read.text, read.answer, read.viewpoint) == (
            made.kind,
            made.text,
            made.answer,
            made.viewpoint,
        )
        np.testing.assert_allclose(read.scene.centers, made.scene.centers, atol=1e-9)
