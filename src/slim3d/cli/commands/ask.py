from typing import Annotated

from typer import Argument

from slim3d.cli import options
from slim3d.cli.asking import load_scene, parse_viewpoint, show


def run(
    scene: options.SceneFile,
    text: Annotated[str, Argument(help="A question: 'how many chairs are there?'")],
    model: options.Model = None,
    viewpoint: options.Pose = None,
    as_json: options.Json = False,
    scene_id: options.SceneId = None,
    units: options.Units = None,
    up: options.Up = None,
    keep_top: options.KeepTop = None,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Answer a question about a scene."""
    room = load_scene(scene, scene_id, units, up, keep_top)
    pose = parse_viewpoint(viewpoint)

    from slim3d.api import SceneModel

    loaded = SceneModel.load(model, device=device, trust_code=trust_code)
    show(loaded.ask(room, text, viewpoint=pose), as_json)
