import json
from pathlib import Path

import pytest
from scipy import stats

from slim3d import InputError
from slim3d.ablation.report import summarise
from slim3d.ablation.study import STUDIES, read_study
from slim3d.training.recipe import packaged_recipes


@pytest.mark.parametrize("name", packaged_recipes(STUDIES))
def test_every_row_and_seed_of_a_packaged_study_is_a_run_of_its_own(name):
    study, rows = read_study(name, Path("out"))
    assert len({recipe.out for row in rows for recipe in row.recipes}) == len(rows) * len(study.seeds) > 3


def test_studies_share_equal_runs():
    third, fourth = (
        {row.name: row.recipes for row in read_study(f"table{n}-small", Path())[1]} for n in (3, 4)
    )
    assert (third["A0 causal"], third["D1 Geo Mask"]) == (fourth["neither"], fourth["Geo Mask"])


def test_differences_are_paired_by_seed():
    rows = read_study("table4-small", Path())[1][:2]
    values = [[0.50, 0.60, 0.70], [0.52, 0.63, 0.74]]
    scores = {
        r.out: {"acc": v}
        for row, own in zip(rows, values, strict=True)
        for r, v in zip(row.recipes, own, strict=True)
    }
    base, other = (row["scores"]["acc"] for row in summarise(rows, scores, {})["rows"].values())
    assert (base["mean"], base["sd"], base["difference"]) == (pytest.approx(0.6), pytest.approx(0.1), None)
    assert other["interval"] == pytest.approx(list(stats.ttest_rel(*values[::-1]).confidence_interval()))


def test_a_bad_row_is_refused_before_anything_runs(tmp_path):
    (tmp_path / "s.toml").write_text('extends = "table3-small"\nvariants.mine = { mask.k_mx = 3 }')
    with pytest.raises(InputError, match=r"row 'mine'.*k_mx"):
        read_study(str(tmp_path / "s.toml"), tmp_path)


def test_a_study_with_a_mask_of_ones_own(tmp_path, cli):
    assert cli("prepare", "generated", "--out", tmp_path / "data", "--count", 100).code == 0
    (tmp_path / "mine.py").write_text(
        "def level(c, valid):\n    return (c[:, :, None, 2] - c[:, None, :, 2]).abs() < 1\n"
    )
    (tmp_path / "s.toml").write_text(
        'base = "tiny"\nseeds = [0, 1]\ntasks = ["generated"]\n[variants]\ngeo = {}\n'
        '"a|b" = { mask.objects = "mine.py:level" }\n'
    )
    short = ["train.examples=8", "train.batch=4", "train.length_groups=1", "train.validation_examples=0"]
    short += ["backbone.width=16", "backbone.heads=2", "decoding.max_new_tokens=2"]
    result = cli(
        "ablate",
        tmp_path / "s.toml",
        "--data",
        tmp_path / "data",
        "--out",
        tmp_path,
        "--jobs",
        2,
        *(f"--set={s}" for s in short),
    )
    assert result.code == 0, result.err
    assert "| a\\|b | geo |" in result.out
    row = json.loads((tmp_path / "s.json").read_text())["rows"]["a|b"]
    metric, cell = next(iter(row["scores"].items()))
    stored = [json.loads(Path(run, "eval-reporting/scores.json").read_text()) for run in row["runs"]]
    assert cell["values"] == [scores["generated"]["scores"][metric.split()[1]] for scores in stored]
    assert (tmp_path / "s.png").read_bytes().startswith(b"\x89PNG")
