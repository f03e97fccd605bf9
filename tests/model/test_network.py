from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch

from slim3d import InputError, Scene, SceneModel, Viewpoint
from slim3d.encoders.graph import graph_neighbours
from slim3d.masks.sequence import Segment, is_open
from slim3d.model.inference import reply
from slim3d.model.loss import _labels, losses
from slim3d.prompt.question import Question
from slim3d.scene.boxes import turned
from slim3d.training.recipe import read_recipe

DESIGNS = {name: {"mask": mask, "objects": tiny.PAPER} for name, mask in tiny.MASKS.items()}
DESIGNS["extended"] = tiny.EXTENDED


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize("design", DESIGNS)
def test_what_each_token_may_depend_on(family, design):
    network = tiny.network(family, **DESIGNS[design])
    question = Question(tiny.scene(), "ask", ("the chair",), ("a door",))
    layout, states = tiny.hidden(network, question)
    prompt, objects = layout.segment < Segment.ANSWER, layout.segment == Segment.OBJECTS

    _, other_answer = tiny.hidden(network, replace(question, answer=("the table",)))
    assert torch.equal(states[prompt], other_answer[prompt])
    assert not torch.allclose(states[~prompt], other_answer[~prompt])

    _, other_instruction = tiny.hidden(network, replace(question, text=("the table",)))
    moved = (states[objects] - other_instruction[objects]).abs().amax(1)
    assert moved.min() > 1e-4 if network.config.mask.objects_see_instruction else moved.max() == 0


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_our_attention_equals_the_stock_one(family):
    network = tiny.network(family, **tiny.EXTENDED)
    batch = network.collate([network.lay_out(q, taught=True) for q in tiny.questions([tiny.scene(30)])])
    embeds, mask, *_ = network.inputs(batch)
    ours = [network.backbone(embeds, each, batch.tokens.position) for each in (mask, mask.detach())]
    network.backbone.lm.set_attn_implementation("eager")
    for states in ours:
        torch.testing.assert_close(states, network.backbone(embeds, mask, batch.tokens.position))


@pytest.mark.parametrize("design", ["geo+inst", "extended"])
def test_a_batch_has_the_losses_of_its_examples(design):
    network = tiny.network(**DESIGNS[design])
    asked = [replace(q, roles={"target": [1]}) for q in tiny.questions([tiny.scene(3), tiny.scene(12)])]
    layouts = [network.lay_out(q, taught=True) for q in asked]
    alone = [losses(network, network.collate([layout])) for layout in layouts]
    for together, parts in zip(
        losses(network, network.collate(layouts)), zip(*alone, strict=True), strict=True
    ):
        torch.testing.assert_close(together, sum(parts))


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize(
    "mask", [name for name in tiny.MASKS if name not in ("causal", "inst")] + ["extended"]
)
def test_pointers_and_shared_positions_ignore_the_order_of_objects(family, mask):
    settings = tiny.EXTENDED if mask == "extended" else {"mask": tiny.MASKS[mask]}
    network, scene = tiny.network(family, **settings), tiny.scene(16)
    scene = replace(scene, centers=scene.centers.round())  # ties
    order = np.random.default_rng(0).permutation(len(scene))
    asked = [Question(one, "find", ("the chair",)) for one in (scene, scene.select(order))]
    plain, shuffled = (np.exp(found.first) for found in reply(network, asked, None))
    np.testing.assert_allclose(plain[order], shuffled, rtol=1e-4)


def test_sequential_positions_do_not():
    network, scene = tiny.network(objects={"positions": "sequential"}), tiny.scene(16)
    asked = [Question(one, "find", ("the chair",)) for one in (scene, scene.select(range(15, -1, -1)))]
    plain, backwards = reply(network, asked, None)
    assert np.abs(plain.first[::-1] - backwards.first).max() > 1e-3


def test_global_heads_see_all_objects_and_the_bias_stays_among_objects():
    network = tiny.network(mask={"global_heads": 0.5, "distance_bias": True, "k_max": 2})
    layout = network.lay_out(Question(tiny.scene(12), "find", ("the chair",)), taught=False)
    mask = network.inputs(network.collate([layout])).mask[0]
    objects = torch.from_numpy(layout.segment == Segment.OBJECTS)
    assert is_open(mask)[:, objects][:, :, objects].sum(2).tolist() == [[3] * 12] * 2 + [[12] * 12] * 2
    assert torch.equal(is_open(mask) & (mask != 0), is_open(mask) & objects[:, None] & objects)


@pytest.mark.parametrize(("yaw", "shift"), [(0.0, 1e5), (0.5, 0.0), (np.pi / 2, 3.0), (4.0, 1e5)])
def test_the_files_origin_and_heading_do_not_matter(yaw, shift):
    model, scene = SceneModel(tiny.network(**tiny.EXTENDED)), tiny.scene(12)
    moved = replace(scene, centers=turned(scene.centers, yaw) + shift, yaws=scene.yaws + yaw)
    here, ahead = np.array([1.0, 0.5, 0]), np.array([0.3, 1.0, 0])
    before = model.find(scene, "the chair", viewpoint=Viewpoint(here, ahead))
    after = model.find(moved, "the chair", viewpoint=Viewpoint(turned(here, yaw) + shift, turned(ahead, yaw)))
    for a, b in zip(before.objects + before.candidates, after.objects + after.candidates, strict=True):
        assert (a.id, a.probability) == (b.id, pytest.approx(b.probability, rel=1e-3))


@pytest.mark.parametrize("edges", ["vlsat", "geometry"])
def test_3dgraphllm_has_eight_tokens_an_object(edges):
    tokens = read_recipe("3dgraphllm").objects.tokens
    network = tiny.network(objects=tiny.PAPER | {"tokens": tokens, "edges": edges, "width_edges": 4})
    scene = replace(tiny.scene(4), centers=np.array([[0.0, 0, 0], [1, 0, 0], [3, 0, 0], [7, 0, 0]]))
    question = Question(scene, "find", ("the chair",))
    layout = network.lay_out(question, taught=False, shuffle=np.random.default_rng(1))
    embeds = (
        network.inputs(network.collate([layout])).embeds[0, layout.segment == Segment.OBJECTS].view(4, 8, -1)
    )

    def projected(name):
        return network.encoder.project[name](
            torch.nn.functional.normalize(torch.tensor(scene.features[name]), dim=-1)
        )

    assert layout.order.tolist() != [0, 1, 2, 3]
    for found, row, slot in zip(embeds, layout.order, layout.slots, strict=True):
        first, second = [(1, 2), (0, 2), (1, 0), (2, 1)][row]
        own, links = projected("3d"), projected("edges")[row] if edges == "vlsat" else found[[3, 6]]
        expected = [network.identifiers.embeddings[slot], projected("2d")[row]]
        expected += [own[row], links[0], own[first], own[row], links[1], own[second]]
        torch.testing.assert_close(found, torch.stack(expected))
        assert not torch.allclose(found[3], found[6])


def test_graph_neighbours_skip_copies():
    boxes = np.array([[x, 0, 0, 1, 1, 1] for x in (0, 1, 1, 5)], dtype=float)
    assert graph_neighbours(boxes).tolist() == [[2, 3], [0, 3], [0, 3], [2, 0]]
    assert graph_neighbours(boxes[:1]).tolist() == [[0, 0]]


@pytest.mark.parametrize(
    "settings", [tiny.EXTENDED, {"objects": tiny.PAPER | {"tokens": ["identifier", "2d"]}}]
)
@pytest.mark.parametrize("centers", [[[0, 0, 1]], [[0, 0, 1], [1, 0, 1]], [[1, 1, 1]] * 4])
def test_degenerate_scenes_work(settings, centers):
    scene = Scene.from_arrays(
        centers, np.zeros((len(centers), 3)), features={"2d": np.zeros((len(centers), 6))}
    )
    assert 0 < SceneModel(tiny.network(**settings)).find(scene, "it").objects[0].probability < 1


@pytest.mark.parametrize("kept", ["3d", "2d"])
def test_one_kind_of_feature_is_enough_and_is_used(kept):
    model = SceneModel(tiny.network(objects=tiny.PAPER | {"tokens": ["identifier", kept]}))
    scene = tiny.scene()
    plain, negated = (
        model.find(replace(scene, features={kept: sign * scene.features[kept]}), "it") for sign in (1, -1)
    )
    assert plain.objects[0].probability != negated.objects[0].probability


def test_the_end_token_is_taught_although_it_also_pads():
    network = tiny.network()
    assert network.codec.end_id == 0
    batch = network.collate([network.lay_out(q, taught=True) for q in tiny.questions([tiny.scene()])])
    assert (batch.ids[batch.tokens.segment == Segment.PADDING] == 0).all()
    assert (_labels(network, batch)[1] == 0).sum() == len(batch.layouts)


def test_only_pointers_take_more_objects_than_there_are_identifiers():
    scene = tiny.scene(150)
    assert SceneModel(tiny.network()).find(scene, "the chair").objects
    limited = SceneModel(tiny.network(objects=tiny.PAPER))
    with pytest.raises(InputError, match=r"150 objects.*only 20.*--keep-top 20"):
        limited.find(scene, "the chair")
    assert limited.find(scene.keep_top(20), "the chair").objects


def test_bad_features_are_named():
    model, scene = SceneModel(tiny.network(objects=tiny.PAPER)), tiny.scene()
    with pytest.raises(InputError, match=r"3d features.*slim3d encode"):
        model.find(replace(scene, features={}), "the chair")
    with pytest.raises(InputError, match=r"needs \(7, 8\)"):
        model.find(replace(scene, features={"3d": np.ones((7, 9))}), "the chair")
    scene.features["2d"][4, 1] = np.inf
    with pytest.raises(InputError, match=r"\[4\] has a 2d feature that is not finite"):
        model.find(scene, "the chair")
    graph = tiny.network(objects=tiny.PAPER | {"tokens": ["identifier", "edge0"]})
    with pytest.raises(InputError, match="VL-SAT"):
        SceneModel(graph).find(replace(scene, features={}), "the chair")
