from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slim3d.cli import options
from slim3d.cli.asking import load_scene, parse_viewpoint, show


def run(
    scene: options.SceneFile,
    text: Annotated[str, Argument(help="A description: 'the chair next to the window'.")],
    every: Annotated[bool, Option("--all", help="Every object that fits: none, one or several.")] = False,
    model: options.Model = None,
    viewpoint: options.Pose = None,
    as_json: options.Json = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the answer on the plan: .png, .svg or .pdf.")
    ] = None,
    scene_id: options.SceneId = None,
    units: options.Units = None,
    up: options.Up = None,
    keep_top: options.KeepTop = None,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Find the object that fits a description."""
    room = load_scene(scene, scene_id, units, up, keep_top)
    pose = parse_viewpoint(viewpoint)
    if plot is not None:
        from slim3d import pictures

        pictures.check_format(plot)

    from slim3d.api import SceneModel

    loaded = SceneModel.load(model, device=device, trust_code=trust_code)
    answer = (loaded.find_all if every else loaded.find)(room, text, viewpoint=pose)
    show(answer, as_json)
    if plot is not None:
        pictures.save(pictures.draw_answer(answer), plot)
