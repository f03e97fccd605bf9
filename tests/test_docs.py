"""The examples, and the docs' snippets that are marked `python`, run as they stand."""

import re
import runpy
from pathlib import Path

import pytest

from slim3d.training.recipe import read_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("name", ["README.md", "docs/asking.md", "docs/masks.md", "docs/generated-rooms.md"])
def test_snippets(name):
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / name).read_text(encoding="utf-8"), re.DOTALL)
    assert snippets
    exec("\n".join(snippets), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("demo", r"(?s)armchair \[21\].*probably nothing.*3\..*plate \[14\].*Left\."),
        ("own_room", r"^c1 \(-1.0, 0.45, -2.0\)"),
        ("own_llm", r"^loss \d"),
    ],
)
def test_examples(name, expected, capsys):
    runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)


def test_the_example_mask():
    import torch

    mask = read_recipe(ROOT / "examples/own_mask.toml").mask
    centers = torch.tensor([[[0.0, 0, 0], [1.8, 0, 0], [5, 0, 0]]])
    assert mask.neighbours(centers, torch.ones(1, 3).bool())[0, 0].tolist() == [True, True, False]
