import pytest

from slim3d import InputError
from slim3d.training.recipe import packaged_recipes, read_recipe


@pytest.mark.parametrize(
    "name", [n for n in packaged_recipes() if n.startswith(("chat-scene", "3dgraphllm"))]
)
def test_the_papers_recipes_use_none_of_our_extensions(name):
    recipe = read_recipe(name)
    objects, mask = recipe.objects, recipe.mask
    assert (objects.identifiers, objects.positions) == ("vocabulary", "sequential")
    assert not any(
        [mask.distance_bias, mask.global_heads, recipe.roles, objects.has("attributes"), objects.align]
    )
    assert (mask.objects, mask.instruction) == (
        ("geo", True) if name.endswith("-slim") else ("causal", False)
    )
    assert recipe.backbone.train_head
    assert recipe.train.learning_rate == 3.2e-4


def test_inheritance_and_overrides(tmp_path):
    (tmp_path / "mine.toml").write_text('\ufeffextends = "small"\r\n[mask]\r\nk_max = 4\r\n', newline="")
    recipe = read_recipe(
        tmp_path / "mine.toml", ["data.folder=my data", "data.tasks.sr3d=0", "data.on_scenes={}"]
    )
    assert (recipe.mask.k_max, recipe.mask.distance_bias, recipe.out) == (4, True, "runs/mine")
    assert (recipe.data.folder, recipe.data.tasks, recipe.data.on_scenes) == (
        "my data",
        {"nr3d": 50, "sr3d": 0},
        {},
    )


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.lr=1", "train.lr: Extra inputs"),
        ("train.batch=many", "train.batch"),
        ("train.batch", "KEY=VALUE"),
        ("mask.objects=goe", "unknown mask 'goe'"),
        ("mask.k_min=12", "above k_max"),
        ("mask.objects=causal", "global_heads needs a local mask"),
        ("mask.instruction=false", "needs objects that see the instruction"),
        ("objects.identifiers=vocabulary", '"identifier"'),
        ('objects.tokens=["3d"]', 'needs "attributes"'),
        ("wording.find=Find it", "exactly one {}"),
        ("data.on_rooms={}", "nothing to train on"),
        ("data.on_rooms.fnd=1", "unknown family 'fnd'"),
        ("data.on_rooms.find_viewpoint=1", "needs objects.viewpoint"),
    ],
)
def test_choices_that_are_wrong_or_do_not_combine_are_refused(override, message):
    with pytest.raises(InputError, match=message.replace("{}", r"\{\}")):
        read_recipe("tiny", [override])


def test_bad_files_are_named(tmp_path):
    with pytest.raises(InputError, match=r"no recipe tinny.*tiny"):
        read_recipe("tinny")
    for text, message in {"seed = ": "not valid TOML", 'extends = "r.toml"': "extends itself"}.items():
        (tmp_path / "r.toml").write_text(text)
        with pytest.raises(InputError, match=message):
            read_recipe(tmp_path / "r.toml")
