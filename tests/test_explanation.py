import numpy as np
import pytest
import tiny
import torch

from slim3d import InputError, SceneModel, geo_mask
from slim3d.explanation import object_graph
from slim3d.masks.sequence import Segment

TEXT = "a lamp near the table"
MODELS = {
    "extended": tiny.EXTENDED,
    "paper": {"objects": tiny.PAPER},
    "causal": {"objects": tiny.PAPER, "mask": tiny.MASKS["causal"]},
    "beams": {"mask": tiny.MASKS["geo"], "decoding": {"beams": 3}},
}


def backwards(count=14):
    """Under vocabulary identifiers its objects stand in the sequence by id, and so last row first."""
    return tiny.scene(count).select(range(count - 1, -1, -1))


@pytest.mark.parametrize("kind", ["find", "find_all", "ask", "describe"])
@pytest.mark.parametrize("name", MODELS)
def test_attention_is_zero_exactly_where_the_mask_is_closed_and_the_answer_is_the_usual(name, kind):
    model, scene = SceneModel(tiny.network(**MODELS[name])), backwards()
    asked = 3 if kind == "describe" else TEXT
    explained = model.explain(scene, asked, kind=kind)
    assert explained.answer == getattr(model, kind)(scene, asked)
    assert (explained.mask == 0).any()
    np.testing.assert_array_equal(explained.attention == 0, explained.mask == 0)
    np.testing.assert_allclose(explained.attention.sum(1), 1, atol=1e-5)
    assert explained.object_to_words.shape == (len(scene), len(explained.words))


def test_objects_attend_to_their_geo_neighbours_by_scene_row():
    network, scene = tiny.network(objects=tiny.PAPER), backwards()
    explained = SceneModel(network).explain(scene, TEXT)
    sees = geo_mask(scene.centers).numpy()
    assert not sees.all()
    np.testing.assert_array_equal(explained.object_to_objects > 0, sees)
    np.testing.assert_array_equal(object_graph(network, scene, network.config.mask), sees)
    assert (explained.object_to_words > 0).all()
    assert "".join(explained.words) == "find:alampnearthetableanswer:"


def test_under_the_causal_mask_objects_see_neither_later_ones_nor_words():
    network, scene = tiny.network(**MODELS["causal"]), backwards()
    explained = SceneModel(network).explain(scene, TEXT)
    earlier = np.triu(np.ones((len(scene), len(scene)), dtype=bool))
    np.testing.assert_array_equal(explained.object_to_objects > 0, earlier)
    np.testing.assert_array_equal(object_graph(network, scene, network.config.mask), earlier)
    assert not explained.object_to_words.any()


def test_the_weights_are_the_stock_decoders_mean_over_layers_and_heads():
    network, scene = tiny.network(**tiny.EXTENDED), tiny.scene()
    explained = SceneModel(network).explain(scene, TEXT)
    batch = network.collate([network.lay_out(explained.question, taught=False)])
    network.backbone.lm.set_attn_implementation("eager")
    with torch.no_grad():
        embeds, mask, *_ = network.inputs(batch)
        layers = network.backbone.lm.model(
            inputs_embeds=embeds,
            attention_mask=mask,
            position_ids=batch.tokens.position,
            output_attentions=True,
        ).attentions
    expected = torch.cat(layers).mean((0, 1)).numpy()
    np.testing.assert_allclose(explained.attention, expected, atol=1e-6)
    np.testing.assert_allclose(explained.answer_to_objects, expected[-1, batch.last_tokens[0]], atol=1e-6)
    assert set(np.unique(explained.mask)) <= {0, 0.5, 1}


def test_generated_text_joins_the_sequence_unseen_by_objects():
    model = SceneModel(tiny.network(decoding={"min_new_tokens": 6}))
    explained = model.explain(tiny.scene(), 2, kind="describe")
    is_answer = explained.segments == Segment.ANSWER
    assert is_answer.sum() == 5
    assert not explained.attention[explained.owners >= 0][:, is_answer].any()
    np.testing.assert_allclose(
        explained.answer_to_objects, explained.attention[-6:, explained.owners >= 0].mean(0), 1e-5
    )
    assert explained.subject == 2
    assert tiny.scene().name(2) in explained.words


def test_an_unknown_kind_is_refused():
    with pytest.raises(InputError, match="find, find_all, describe, ask"):
        SceneModel(tiny.network()).explain(tiny.scene(), TEXT, kind="locate")
