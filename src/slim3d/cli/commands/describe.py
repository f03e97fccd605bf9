from typing import Annotated

from typer import Argument

from slim3d.cli import options
from slim3d.cli.asking import load_scene, show


def run(
    scene: options.SceneFile,
    object_id: Annotated[str, Argument(metavar="ID", help="The object's id in the scene file.")],
    model: options.Model = None,
    as_json: options.Json = False,
    scene_id: options.SceneId = None,
    units: options.Units = None,
    up: options.Up = None,
    keep_top: options.KeepTop = None,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Describe an object and its place."""
    room = load_scene(scene, scene_id, units, up, keep_top)
    room.row_of(object_id)  # refused before the model loads

    from slim3d.api import SceneModel

    loaded = SceneModel.load(model, device=device, trust_code=trust_code)
    show(loaded.describe(room, object_id), as_json)
