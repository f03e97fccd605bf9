"""What `find`, `ask` and `describe` share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from slim3d.errors import InputError

if TYPE_CHECKING:
    from slim3d.answers import Answer, Match
    from slim3d.scene import Scene, Viewpoint


def load_scene(
    path: Path, scene_id: str | None, units: str | None, up: str | None, keep_top: int | None
) -> "Scene":
    from slim3d.scene import Scene

    scene = Scene.load(path, scene_id=scene_id, units=units, up=up)
    return scene if keep_top is None else scene.keep_top(keep_top)


def parse_viewpoint(text: str | None) -> "Viewpoint | None":
    from slim3d.scene import Viewpoint

    if text is None:
        return None
    try:
        x, y, z, fx, fy, fz = map(float, text.replace(",", " ").split())
    except ValueError as error:
        raise InputError(f"--viewpoint takes six numbers, X,Y,Z,FX,FY,FZ; not {text!r}.") from error
    return Viewpoint((x, y, z), (fx, fy, fz))


def show(answer: "Answer", as_json: bool) -> None:
    if as_json:
        print(json.dumps(answer.to_json()))
        return
    print(answer.verdict)
    for match in answer.objects:
        print(f"  {_line(match)}")
    if likely := [match for match in answer.candidates if (match.probability or 0) >= 0.05]:
        print("Also possible:", *map(_line, likely), sep="\n  ")


def _line(match: "Match") -> str:
    center, size = ([f"{value:.2f}" for value in vector] for vector in (match.center, match.size))
    chance = "" if match.probability is None else f"  {match.probability:.0%}"
    return f"{match.name}{chance}  at ({', '.join(center)})  size {' x '.join(size)}"
