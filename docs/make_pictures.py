"""Draw docs/images/ with the starter model. Needs the view and plot extras, Playwright and Chromium."""

import argparse
import sys
from pathlib import Path

from PIL import Image

from slim3d import Scene, SceneModel, pictures
from slim3d.api import STARTER
from slim3d.viewer import Viewer

DOCS = Path(__file__).parent
sys.path.append(str(DOCS.parent / "tests"))
from browser import ask, opened, settled  # noqa: E402

QUESTION = "the armchair closest to the plant"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", default=QUESTION, help="what to find")
    parser.add_argument("--out", type=Path, default=DOCS / "images")
    options = parser.parse_args()
    plan, explanation, view = (options.out / f"{name}.png" for name in ("plan", "explanation", "viewer"))

    model, scene = SceneModel.load(), Scene.load(STARTER / "room.json")
    explained = model.explain(scene, options.text)
    pictures.save(pictures.draw_answer(explained.answer), plan, dpi=120)
    pictures.save(pictures.draw_explanations([explained]), explanation, dpi=120)
    viewer = Viewer(model, scene)
    try:
        with opened(viewer.url, 1280, 720) as page:
            ask(page, options.text)
            view.write_bytes(settled(page))
    finally:
        viewer.stop()

    for path in (plan, explanation, view):
        Image.open(path).convert("RGB").save(path, optimize=True)
        print(f"{path}: {path.stat().st_size // 1024} kB")
    print(f"{options.text}: {explained.answer.verdict}")


if __name__ == "__main__":
    main()
