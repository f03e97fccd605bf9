import pytest
import tiny

from slim3d.files import read_jsonl
from slim3d.interop.annotations import import_annotations
from slim3d.training.recipe import packaged_recipes

TASKS = ["scanrefer", "multi3dref", "scan2cap", "scanqa", "sqa3d"]


@pytest.fixture(scope="module")
def data(shared, tmp_path_factory):
    return import_annotations(shared / "golden/tiny/annotations", tmp_path_factory.mktemp("data"), False).path


@pytest.mark.parametrize(
    "name", [n for n in packaged_recipes() if n.startswith(("chat-scene", "3dgraphllm"))]
)
def test_it_trains_and_evaluates_on_five_benchmarks_with_a_tiny_decoder(name, shared, data, tmp_path, cli):
    family = next((family for family in ("qwen2", "qwen3") if family in name), None)
    llama = shared / "golden/tiny/llm" / ("tiny-vicuna" if "vicuna" in name else "tiny-llama3")
    settings = [f"backbone.name={tiny.saved_decoder(tmp_path / 'llm', family) if family else llama}"]
    settings += [
        f"data.folder={data}",
        f"out={tmp_path}",
        "data.tasks.obj_align=0",
        "data.tasks.nr3d_caption=0",
    ]
    settings += ["train.epochs=0.4", "train.batch=8", "decoding.max_new_tokens=3", "objects.edges=geometry"]
    trained = cli("train", name, *(f"--set={setting}" for setting in settings))
    assert trained.code == 0, trained.err
    assert len(list(read_jsonl(tmp_path / "log.jsonl"))) == 3

    scored = cli(
        "eval", "--model", tmp_path / "model", "--data", data, "--no-meteor", "--out", tmp_path / "eval"
    )
    assert scored.code == 0, scored.err
    for task in TASKS:
        assert len(list(read_jsonl(tmp_path / f"eval/{task}.predictions.jsonl"))) == 6
