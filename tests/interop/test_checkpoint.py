"""Imported checkpoints against what the official code recorded for them."""

import json
import re
from dataclasses import replace

import pytest
import tiny
import torch

from slim3d import InputError, SceneModel
from slim3d.interop.annotations import import_annotations
from slim3d.interop.checkpoint import _renamed, import_checkpoint
from slim3d.model.config import Decoding
from slim3d.model.folder import load_network
from slim3d.model.loss import losses


@pytest.fixture(scope="module")
def data(shared, tmp_path_factory):
    return import_annotations(shared / "golden/tiny/annotations", tmp_path_factory.mktemp("data"), False)


@pytest.fixture(scope="module", params=["slim", "causal", "vicuna"])
def imported(request, shared, tmp_path_factory):
    source, out = shared / "golden/tiny" / request.param, tmp_path_factory.mktemp("model")
    import_checkpoint(source / "ckpt_49_500.pth", out, None, None)
    return out, json.loads((source / "expected.json").read_text())


def example(data, item, split):
    return data.examples(item["task"], split)[item["index"]]


def taught(network, question, answer=None):
    """Some recorded answers name a slot that is empty, which no phrase of ours can; so edit the ids."""
    if answer is None:
        return network.lay_out(question, taught=True)
    parts = re.split(r"<OBJ(\d+)>", answer)
    layout = network.lay_out(
        replace(question, answer=tuple(0 if i % 2 else p for i, p in enumerate(parts))), taught=True
    )
    ids = layout.ids[-layout.answer_tokens :]
    ids[ids >= network.codec.size] = [network.codec.size + int(slot) for slot in parts[1::2]]
    return layout


def mean_loss(network, layouts):
    return losses(network, network.collate(layouts)).answer / sum(layout.answer_tokens for layout in layouts)


@torch.no_grad()
def test_tokens_logits_and_losses(imported, data):
    path, expected = imported
    network = SceneModel.load(path, device="cpu").network
    for split in ("train", "val"):
        for item in expected[split]:
            question = example(data, item, split)
            layout, states = tiny.hidden(network, question, taught=split == "train")
            for segment, ids in {
                0: expected["prefix_ids"],
                2: expected["suffix_ids"],
                3: item["question_ids"],
            }.items():
                assert layout.ids[layout.segment == segment].tolist() == ids
            last = states[None, [len(layout) - layout.answer_tokens - 1]]
            top = network.logits(last, network.outlook(states[None], network.collate([layout])))[0, 0].topk(5)
            assert top.indices.tolist() == item["first_step_top5"]["ids"]
            assert top.values.tolist() == pytest.approx(item["first_step_top5"]["logits"], abs=1e-4)
            loss = mean_loss(network, [taught(network, question, item.get("probe_answer"))])
            assert float(loss) == pytest.approx(item.get("loss", item.get("probe_loss")), abs=1e-4)


def test_gradients(imported, data):
    path, expected = imported
    network, batch = load_network(path, torch.device("cpu")), expected["batch"]
    loss = mean_loss(
        network, [taught(network, example(data, item, "train"), item["answer"]) for item in batch["items"]]
    )
    loss.backward()
    norms = {name: float(p.grad.norm()) for name, p in network.named_parameters() if p.requires_grad}
    norms["backbone.lm.model.embed_tokens.weight"] = norms.pop("identifiers.embeddings")
    head = "backbone.lm.lm_head.weight"
    norms[head] = (norms[head] ** 2 + norms.pop("identifiers.head") ** 2) ** 0.5
    assert loss.item() == pytest.approx(batch["loss"], abs=1e-4)
    assert norms == pytest.approx(
        {_renamed(name): norm for name, norm in batch["grad_norms"].items()}, abs=1e-4
    )


def test_answers(imported, data):
    path, expected = imported
    model = SceneModel.load(path, device="cpu")
    items = [*expected["val"], *expected["train_prompts_generated"]]
    asked = [example(data, item, "train" if "target" in item else "val") for item in items]
    assert [found.text for found in model.predict(asked)] == [item["pred"] for item in items]

    config = model.network.config
    greedy = Decoding(**config.decoding.model_dump() | {"beams": 1, "repetition_penalty": 1.0})
    model.network.config = config.model_copy(update={"decoding": greedy})
    assert [found.text for found in model.predict(asked)] == [item["greedy_pred"] for item in items]


def test_another_base_is_refused(shared, tmp_path):
    root = shared / "golden/tiny"
    with pytest.raises(InputError, match="other base weights"):
        import_checkpoint(root / "slim/ckpt_49_500.pth", tmp_path, str(root / "llm/tiny-vicuna"), None)
    assert not list(tmp_path.iterdir())


class Marks:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_in_a_checkpoint_is_run(tmp_path):
    torch.save({"model": {}, "config": Marks(tmp_path / "ran")}, tmp_path / "ckpt.pth")
    with pytest.raises(InputError, match="not read"):
        import_checkpoint(tmp_path / "ckpt.pth", tmp_path / "out", None, None)
    assert not (tmp_path / "ran").exists()


def test_a_3dgraphllm_checkpoint(tmp_path):
    """No real one was to hand, so this one is built from the names and shapes in that project's code."""
    decoder, tokenizer = tiny.stock_decoder()
    base, words, prefix = (
        tiny.saved_decoder(tmp_path / "llm"),
        len(tokenizer),
        "llama_model.base_model.model.",
    )
    embeddings = torch.cat([0.97 * decoder.model.embed_tokens.weight[:words], torch.randn(150, 32)])
    tensors = {
        prefix + "model.embed_tokens.weight": embeddings,
        prefix + "lm_head.weight": torch.randn(words + 150, 32),
    }
    for name, layer in decoder.named_modules():
        if name.endswith("_proj"):
            tensors[f"{prefix}{name}.lora_A.default.weight"] = torch.randn(4, layer.in_features)
            tensors[f"{prefix}{name}.lora_B.default.weight"] = torch.zeros(layer.out_features, 4)
    inputs = {"object_proj.0": 8, "object_img_proj.0": 6, "edge_proj.0": 512, "pos_proj.0": 128}
    for name, width in (
        inputs | dict.fromkeys(["object_proj.2", "object_img_proj.2", "edge_proj.4"], 32)
    ).items():
        tensors |= {f"{name}.weight": torch.randn(32, width), f"{name}.bias": torch.randn(32)}
    tensors |= {"edge_proj.3.weight": torch.ones(32), "edge_proj.3.bias": torch.zeros(32)}
    model = {"llama_model_path": base, "input_dim": 8, "img_input_dim": 6, "max_obj_num": 150, "knn": 2}
    model |= {"role": ("USER", "ASSISTANT"), "end_sym": "</s>", "max_txt_len": 4, "bidirection": False}
    config = {"model": model, "lora": {"lora_r": 4, "lora_alpha": 16, "lora_dropout": 0.05}}
    torch.save({"model": tensors, "config": config}, tmp_path / "ckpt.pth")
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts/system.txt").write_text("A room.")
    (tmp_path / "prompts/instruction.txt").write_text("[<REPLACE>]")

    import_checkpoint(tmp_path / "ckpt.pth", tmp_path / "model", None, None)
    loaded, scene = SceneModel.load(tmp_path / "model"), tiny.scene()
    assert len(loaded.network.config.objects.tokens) == 8
    scene.features["edges"] = scene.features["edges"].repeat(128, axis=2)
    assert loaded.find(scene, "the chair").objects
    del scene.features["edges"]
    with pytest.raises(InputError, match="VL-SAT"):
        loaded.find(scene, "the chair")
