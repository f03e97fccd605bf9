import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from slim3d.cli import options
from slim3d.cli.asking import load_scene


def run(
    path: Annotated[Path, Argument(help="A scene, a data folder or a model folder.")],
    as_json: options.Json = False,
    scene_id: options.SceneId = None,
    units: options.Units = None,
    up: options.Up = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Check and summarise a scene, data set or model."""
    if (path / "model.json").exists() or (path / "weights.safetensors").exists():
        summary = _model(path, trust_code)
    elif (path / "data.json").exists():
        summary = _data(path)
    else:
        scene = load_scene(path, scene_id, units, up, None)
        summary = scene.to_json() if as_json else _scene(scene)
    print(json.dumps(summary) if as_json else "\n".join(_lines(summary, "")))


def _scene(scene: Any) -> dict[str, Any]:
    from slim3d.scene.boxes import aligned_boxes

    boxes = aligned_boxes(scene)
    extent = (boxes[:, :3] + boxes[:, 3:] / 2).max(0) - (boxes[:, :3] - boxes[:, 3:] / 2).min(0)
    return {
        "scene": scene.scene_id,
        "objects": len(scene),
        "file": f"{scene.frame.units}, {scene.frame.up} up",
        "extent": "{:.2f} x {:.2f} m, {:.2f} m high".format(*extent),
        "points": None if scene.points is None else len(scene.points.xyz),
        "features": ", ".join(scene.features) or None,
        "labels": dict(Counter(label or "(none)" for label in scene.labels).most_common()),
    }


def _data(path: Path) -> dict[str, Any]:
    from slim3d.tasks.folder import DataFolder

    folder = DataFolder(path)
    return {
        "scenes": {name: len(folder.scenes(name)) for name in folder.scene_sets()},
        "features": {name: found for name in folder.scene_sets() if (found := folder.feature_names(name))},
        "examples": {f"{task}.{split}": len(folder.examples(task, split)) for task, split in folder.splits()},
    }


def _model(path: Path, trust_code: bool) -> dict[str, Any]:
    from slim3d.model.folder import check_folder, choose_device, load_network

    network = load_network(path, choose_device("cpu"), trust_code)
    stored = sum(tensor.numel() for tensor in network.own_state().values())
    return {"stored_numbers": stored} | check_folder(path).model_dump(mode="json")


def _lines(table: dict[str, Any], indent: str) -> list[str]:
    lines = []
    for key, value in table.items():
        if isinstance(value, dict):
            lines += [f"{indent}{key}:", *_lines(value, indent + "  ")] if value else []
        elif value is not None:
            lines.append(f"{indent}{key}: {value}")
    return lines
