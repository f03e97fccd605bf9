from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from slim3d.cli import options
from slim3d.cli.asking import load_scene, parse_viewpoint
from slim3d.errors import InputError


def run(
    scene: Annotated[
        Path | None,
        Argument(metavar="SCENE", help="A scene, in any supported format. Optional with --predictions."),
    ] = None,
    model: options.Model = None,
    viewpoint: options.Pose = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Step through the mistakes in this file of `slim3d eval`.")
    ] = None,
    data: Annotated[
        Path | None, Option(help="With --predictions: the data folder that was evaluated.")
    ] = None,
    task: Annotated[str | None, Option(help="[default: the start of the predictions' name]")] = None,
    split: Annotated[str | None, Option(help="[default: the one evaluated]")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
    host: Annotated[
        str, Option(help="The viewer has no password: prefer an SSH tunnel to this.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A further host name to answer to. Repeatable.")
    ] = None,
    scene_id: options.SceneId = None,
    units: options.Units = None,
    up: options.Up = None,
    keep_top: options.KeepTop = None,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Look at a scene, and ask about it, in the browser."""
    import time
    from contextlib import suppress

    from slim3d.listening import Address
    from slim3d.progress import note

    address = Address(host, port, allow_host or ())
    if not address.is_loopback:
        note(
            f"Warning: the viewer has no password, so anyone who reaches {host} can use it. "
            f"An SSH tunnel is safer: leave out --host, and at your own computer run "
            f"`ssh -L {port}:127.0.0.1:{port} THIS_MACHINE`."
        )
    if (predictions is None) != (data is None):
        raise InputError("--predictions and --data go together: the data folder holds the truth.")
    room = None if scene is None else load_scene(scene, scene_id, units, up, keep_top)
    pose = parse_viewpoint(viewpoint)

    from slim3d.api import SceneModel
    from slim3d.viewer import Viewer, read_mistakes

    mistakes = read_mistakes(predictions, data, task, split, room) if predictions and data else []
    if mistakes:
        room = mistakes[0].example.scene
    if room is None:
        raise InputError("Name a SCENE, or --predictions and --data.")
    loaded = SceneModel.load(model, device=device, trust_code=trust_code)
    viewer = Viewer(loaded, room, viewpoint=pose, mistakes=mistakes, address=address)
    print(viewer.url, flush=True)
    note("Open that address in a browser. Ctrl-C stops the viewer.")
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)
    viewer.stop()
