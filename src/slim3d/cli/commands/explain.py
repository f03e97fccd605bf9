from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from slim3d.cli import options
from slim3d.cli.asking import load_scene, parse_viewpoint, show


def run(
    scene: options.SceneFile,
    text: Annotated[str, Argument(help="A description or a question; for --kind describe, an object's id.")],
    out: Annotated[Path, Option(help="The picture: .png, .svg or .pdf.")] = Path("explanation.png"),
    kind: Annotated[Literal["find", "find-all", "ask", "describe"], Option(help="What to ask.")] = "find",
    model: Annotated[
        list[str] | None,
        Option(help="A model folder, a hub id, or starter. Repeat it to compare. [default: starter]"),
    ] = None,
    object_id: Annotated[
        str | None, Option("--object", metavar="ID", help="Whose attention to show. [default: the answer's]")
    ] = None,
    viewpoint: options.Pose = None,
    as_json: options.Json = False,
    scene_id: options.SceneId = None,
    units: options.Units = None,
    up: options.Up = None,
    keep_top: options.KeepTop = None,
    device: options.Device = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Draw where a model looks while it answers."""
    room = load_scene(scene, scene_id, units, up, keep_top)
    pose = parse_viewpoint(viewpoint)
    if object_id is not None:
        room.row_of(object_id)  # refused before a model loads

    from slim3d.api import SceneModel
    from slim3d.pictures import check_format, draw_explanations, save
    from slim3d.progress import note

    check_format(out)
    names = model or ["starter"]
    explanations = [
        SceneModel.load(name, device=device, trust_code=trust_code).explain(
            room, text, kind="find_all" if kind == "find-all" else kind, viewpoint=pose
        )
        for name in names
    ]
    save(draw_explanations(explanations, names if len(names) > 1 else (), object_id), out)
    for explanation in explanations:
        show(explanation.answer, as_json)
    note(f"Wrote {out}")
