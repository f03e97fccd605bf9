"""The model in the box. Right answers come from each file's own geometry."""

import numpy as np
import pytest

from slim3d import SAMPLE_ROOM, Scene, SceneModel
from slim3d.api import STARTER
from slim3d.evaluation.generated import score
from slim3d.model.folder import check_folder
from slim3d.tasks.rooms import generate_examples
from slim3d.training.recipe import read_recipe

# A target's label, and how it is singled out: by its distance from the one object with another label.
SAMPLES = {
    "roomplan.json": [
        ("window", "closest to", "sofa"),
        ("window", "farthest from", "sofa"),
        ("door", "closest to", "chair"),
        ("door", "farthest from", "chair"),
        ("window", "next to", "chair"),
    ],
    "replica_room0_info_semantic.json": [
        ("sofa", "closest to", "picture"),
        ("sofa", "next to", "basket"),
        ("stool", "closest to", "door"),
        ("table", "under", "indoor plant"),
        ("pillar", "farthest from", "cabinet"),
    ],
    "spatiallm_layout.txt": [
        ("door", "closest to", "nightstand"),
        ("door", "farthest from", "nightstand"),
        ("door", "farthest from", "bed"),
        ("nightstand", "next to", "bed"),
        ("cupboard", "under", "window"),
    ],
    "scene0000_00": [
        ("trash can", "next to", "desk"),
        ("nightstand", "closest to", "laundry basket"),
        ("window", "farthest from", "toilet"),
        ("stool", "closest to", "bed"),
        ("curtain", "near", "bicycle"),
    ],
}


@pytest.fixture(scope="module")
def model():
    return SceneModel.load()


def test_it_is_small_and_comes_from_its_packaged_recipe():
    assert sum(path.stat().st_size for path in STARTER.iterdir()) < 20e6
    described, recipe = check_folder(STARTER), read_recipe("starter")
    assert described.config == recipe.model
    assert {key: described.origin[key] for key in ("data", "train")} == {
        k: recipe.identity[k] for k in ("data", "train")
    }
    assert described.origin["steps_done"] == described.origin["steps"]


def test_it_answers_wording_that_it_was_not_trained_on(model):
    families = ["find", "find_viewpoint", "find_all", "describe", "count", "exists", "situated_viewpoint"]
    examples = generate_examples(0, 420, dict.fromkeys(families, 1), held_out=True)
    assert min(score(examples, model.predict(examples)).values()) > 0.7


def test_it_declines_what_is_absent_but_still_ranks(model):
    present, absent = model.find(Scene.load(SAMPLE_ROOM), ["the sofa", "the toilet"])
    assert (present.found, present.objects[0].label) == (True, "couch")
    assert not absent.found
    assert absent.objects[0].probability < 0.2


@pytest.mark.parametrize("count", [1, 4, 13, 27, 40])
def test_it_counts_rows_of_chairs(model, count):
    centers = [[0.7 * (n % 8), 1.0 * (n // 8), 0.45] for n in range(count)]
    scene = Scene.from_arrays(
        [[2.5, -2, 0.4], *centers],
        [[1.6, 0.8, 0.8]] + [[0.5, 0.5, 0.9]] * count,
        ["table"] + ["chair"] * count,
    )
    assert model.ask(scene, "how many chairs are there?").text == f"{count}."


def test_it_turns_with_a_pose_in_words(model):
    centers, labels = (
        [[0, 0, 0.4], [0, 3, 1.5], [-2, 0, 0.4], [2, 0, 0.4]],
        ["desk", "window", "bed", "couch"],
    )
    scene = Scene.from_arrays(centers, [[1.2, 0.7, 0.8], [1.2, 0.2, 1], [1.4, 2, 0.8], [0.9, 2, 0.8]], labels)
    asked = [
        f"I am at the desk {pose} the window. What is on my left?" for pose in ("facing", "with my back to")
    ]
    assert [answer.objects[0].label for answer in model.ask(scene, asked)] == ["bed", "couch"]


def test_each_description_is_about_its_object(model):
    scene = Scene.load(SAMPLE_ROOM)
    assert [answer.objects[0].id for answer in model.describe(scene, scene.ids)] == list(scene.ids)


@pytest.mark.parametrize("name", SAMPLES)
def test_other_tools_files(model, shared, name):
    scene = Scene.load(shared / "data/scans" / name)
    for label, relation, anchor in SAMPLES[name]:
        rows = [row for row, own in enumerate(scene.labels) if own == label]
        distances = np.linalg.norm(scene.centers[rows] - scene.centers[scene.labels.index(anchor)], axis=1)
        expected = rows[distances.argmax() if relation == "farthest from" else distances.argmin()]
        answer = model.find(scene, text := f"the {label} {relation} the {anchor}")
        assert (answer.found, answer.objects[0].id) == (True, scene.ids[expected]), text
