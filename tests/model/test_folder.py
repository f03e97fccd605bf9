import json

import pytest
import tiny
import torch
from safetensors.torch import load_file, save_file

from slim3d import InputError, SceneModel
from slim3d.model.backbone import Backbone, pretrained_tokenizer
from slim3d.model.config import ModelConfig
from slim3d.model.folder import save_network
from slim3d.model.network import Network
from slim3d.prompt.tokenizer import Codec

CPU = torch.device("cpu")


def with_lora(base, **backbone):
    config = ModelConfig.model_validate(
        {"backbone": {"name": base, **backbone}, "decoding": {"max_new_tokens": 5}}
    )
    network = Network(config, Codec(*pretrained_tokenizer(base)), CPU).eval()
    for parameter in network.parameters():
        if parameter.requires_grad:
            parameter.data += 0.05 * torch.randn_like(parameter)
    return network


def assert_same_answers(first, second):
    scene = tiny.scene()
    assert first.ask(scene, tiny.TEXTS) == second.ask(scene, tiny.TEXTS)
    a, b = (model.find(scene, "the chair").objects[0] for model in (first, second))
    assert (a.id, a.probability) == (b.id, pytest.approx(b.probability, rel=1e-3))


@pytest.mark.parametrize("settings", [{}, tiny.EXTENDED, {"objects": tiny.PAPER}])
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_a_small_model_comes_back_as_it_was(tmp_path, family, settings):
    network = tiny.network(family, seed=3, **settings)
    save_network(network, tmp_path, {})
    assert_same_answers(SceneModel(network), SceneModel.load(tmp_path, device="cpu"))


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_merged_lora_answers_as_unmerged_and_knows_its_base(tmp_path, family):
    base = tiny.saved_decoder(tmp_path / "base", family, tie_word_embeddings=True)
    (tmp_path / "base/generation_config.json").write_text('{"do_sample": true, "temperature": 5.0}')
    network = with_lora(base, train_head=True)
    save_network(network, tmp_path / "model", {})
    assert not any("base_layer" in name or "embed_tokens" in name for name in network.own_state())
    assert_same_answers(SceneModel(network), SceneModel.load(tmp_path / "model", device="cpu"))

    tiny.saved_decoder(tmp_path / "base", family, seed=1, tie_word_embeddings=True)
    with pytest.raises(InputError, match="other base weights"):
        SceneModel.load(tmp_path / "model")


def edit_description(change):
    def edit(path):
        content = json.loads((path / "model.json").read_text())
        change(content)
        (path / "model.json").write_text(json.dumps(content))

    return edit


def edit_weights(change):
    def edit(path):
        tensors = {name: tensor.clone() for name, tensor in load_file(path / "weights.safetensors").items()}
        change(tensors)
        save_file(tensors, path / "weights.safetensors")

    return edit


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: (path / "weights.safetensors").unlink(), "lacks weights.safetensors"),
        (lambda path: (path / "weights.safetensors").write_bytes(b"\0" * 99), "damaged"),
        (lambda path: (path / "tokenizer.json").write_text("{}"), "not this model's tokenizer"),
        (edit_weights(lambda t: t.pop("identifiers.to_key.bias")), "to_key.bias is missing"),
        (edit_weights(lambda t: t.update(extra=torch.ones(1))), "extra has no place"),
        (edit_weights(lambda t: t["identifiers.to_key.bias"].fill_(torch.nan)), "not finite"),
        (edit_description(lambda d: d["config"]["backbone"].update(width=64)), "has shape"),
        (edit_description(lambda d: d["config"]["mask"].update(k_mx=3)), "k_mx"),
        (edit_description(lambda d: d["config"]["mask"].update(objects="json:loads")), "--trust-code"),
        (edit_description(lambda d: d.update(version=2)), "version 2"),
    ],
)
def test_loading_is_strict(tmp_path, damage, message):
    save_network(tiny.network(), tmp_path, {})
    damage(tmp_path)
    with pytest.raises(InputError, match=message):
        SceneModel.load(tmp_path)


def test_a_mistyped_path_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no model folder"):
        SceneModel.load(str(tmp_path / "modle"))


def test_decoders_that_would_ignore_the_mask_are_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "lfm2"}')
    with pytest.raises(InputError, match="is a lfm2 model"):
        Backbone.pretrained(str(tmp_path), CPU)
    model, _ = tiny.stock_decoder()
    model.config._attn_implementation = "flash_attention_2"
    with pytest.raises(InputError, match="flash_attention_2 cannot honour"):
        Backbone(model)


def test_a_sequence_must_fit_the_sliding_window(tmp_path):
    model = SceneModel(with_lora(tiny.saved_decoder(tmp_path, "mistral", sliding_window=40)))
    with pytest.raises(InputError, match="has 40 positions"):
        model.ask(tiny.scene(), "the chair " * 20)
