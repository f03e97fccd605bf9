import numpy as np
import pytest
import tiny
import torch

from slim3d import SceneModel, geo_mask
from slim3d.files import read_jsonl
from slim3d.masks.objects import geo
from slim3d.model.inference import reply
from slim3d.training.recipe import read_recipe
from slim3d.training.run import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def test_the_mask_is_the_same_and_never_waits_for_the_gpu():
    centers = torch.rand(4, 100, 3, generator=torch.Generator().manual_seed(0))
    there, valid = centers.cuda(), torch.ones(4, 100, dtype=torch.bool, device="cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        mask = geo(there, valid)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.equal(mask.cpu(), geo_mask(centers))


@pytest.mark.parametrize("settings", [tiny.EXTENDED, {"objects": tiny.PAPER}])
def test_answers_equal_the_cpus(settings):
    network, asked = (
        tiny.network(**settings, decoding={"beams": 3}),
        tiny.questions([tiny.scene(9), tiny.scene(12)]),
    )
    expected = reply(network, asked, network.config.decoding)
    for found, wanted in zip(reply(network.cuda(), asked, network.config.decoding), expected, strict=True):
        assert found.tokens == wanted.tokens
        np.testing.assert_allclose(found.first, wanted.first, atol=1e-3)


def test_lora_trains_in_bfloat16_and_the_model_opens_on_a_cpu(tmp_path):
    settings = [
        f"backbone.name={tiny.saved_decoder(tmp_path / 'base')}",
        f"out={tmp_path}",
        "train.examples=640",
    ]
    path = train(read_recipe("tiny", [*settings, "train.optimizer=adamw"]))
    log = list(read_jsonl(tmp_path / "log.jsonl"))
    assert log[-1]["loss"] < log[0]["loss"]
    assert SceneModel.load(path).network.backbone.dtype == torch.bfloat16
    assert SceneModel.load(path, device="cpu").ask(tiny.scene(), "how many chairs?").found
