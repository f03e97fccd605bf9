import io
import json
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import tiny
from PIL import Image

from slim3d import Answer, Scene, SceneModel, Viewpoint, pictures
from slim3d.model.folder import save_network
from slim3d.scene import Points

AWKWARD = r"$\frac{$ <b>&"


@pytest.fixture(scope="module")
def model():
    return SceneModel(tiny.network(**tiny.EXTENDED))


@pytest.fixture
def room(tmp_path):
    (tmp_path / "room.json").write_text(json.dumps(tiny.scene().to_json()))
    return tmp_path / "room.json"


def saved(path, **settings):
    save_network(tiny.network(**settings), path, {})
    return path


def svg_texts(path):
    return [text.text for text in ElementTree.parse(path).iterfind(".//{*}text")]


def test_the_answer_is_outlined_with_its_yaw_in_metres_from_above(model):
    scene = Scene.from_arrays([[100, 50, 200]], [[200, 80, 100]], yaws=[np.pi / 2], units="cm", up="y")
    answer = model.find(scene, "the chair", viewpoint=Viewpoint((900, 0, 0), (-1, 0, 0)))
    (axes,) = pictures.draw_answer(answer).axes
    (outline,) = (patch.get_xy() for patch in axes.patches if patch.get_gid() == "mark")
    np.testing.assert_allclose([outline.min(0), outline.max(0)], [[0.5, -3], [1.5, -1]], atol=1e-9)
    assert axes.get_xlim()[1] > 9  # the speaker is in the picture


@matplotlib.rc_context({"svg.fonttype": "none"})
def test_labels_and_questions_stay_text(model, tmp_path):
    scene = replace(tiny.scene(2), labels=(AWKWARD, AWKWARD + "\x01"))
    explained = model.explain(scene, AWKWARD)
    for figure in (
        pictures.draw_answer(explained.answer),
        pictures.draw_explanations([explained], [AWKWARD]),
    ):
        pictures.save(figure, tmp_path / "picture.svg")
        texts = svg_texts(tmp_path / "picture.svg")
        assert f"“{AWKWARD}”" in texts
        assert any(text.startswith(AWKWARD) and "[0]" in text for text in texts)


def test_a_single_flat_object_with_points_can_be_drawn(model):
    scene = Scene.from_arrays([[1e6, 1e6, 0]], [[0, 0, 0]], ["floor"], points=Points(np.full((3, 3), 1e6)))
    assert pictures.png(pictures.draw_explanations([model.explain(scene, "it")])).startswith(b"\x89PNG")


def test_find_plots_the_answer_that_it_prints(cli, room, tmp_path):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ran = cli(
            "find",
            room,
            "the chair",
            "--model",
            saved(tmp_path / "m"),
            "--json",
            "--plot",
            tmp_path / "a.svg",
        )
    answer = json.loads(ran.out)
    assert set(answer) == {"text", "found", "objects", "candidates"}
    assert f"{answer['text']} {answer['objects'][0]['probability']:.0%}" in svg_texts(tmp_path / "a.svg")


def test_explain_sets_two_models_side_by_side(cli, room, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "slim"), saved(tmp_path / "causal", mask=tiny.MASKS["causal"])
    models = ("--model", "slim", "--model", "causal")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ran = cli("explain", room, "the chair", *models, "--object", 4, "--out", "e.svg")
    assert ran.out == "".join(cli("find", room, "the chair", "--model", name).out for name in models[1::2])
    texts = svg_texts("e.svg")
    assert [text.partition(":")[0] for text in texts if text.startswith(models[1::2])] == ["slim", "causal"]
    assert texts.count(f"{tiny.scene().name(4)} → instruction") == 2
    assert texts.count("The mask hides the") == 1


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("find", ["--plot", "a.gif"], ".png, .svg"),
        ("explain", ["--out", "a"], ".png, .svg"),
        ("explain", ["--object", "99"], "no object with id 99"),
    ],
)
def test_bad_options_are_refused_before_a_model_loads(cli, room, command, options, message):
    ran = cli(command, room, "the chair", "--model", room.parent / "absent", *options)
    assert ran.code == 1
    assert message in ran.err


def test_notebooks_get_pictures_or_without_matplotlib_the_plain_repr(model, monkeypatch):
    explained = model.explain(tiny.scene(), "the chair")
    shown = (tiny.scene(), explained.answer, explained)
    assert [Image.open(io.BytesIO(thing._repr_png_())).format for thing in shown] == ["PNG"] * 3
    assert Answer("Made by hand.")._repr_png_() is None
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert [thing._repr_png_() for thing in shown] == [None] * 3
