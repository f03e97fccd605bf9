"""From a path to a scene, by the reader that its format needs."""

from pathlib import Path

from slim3d.errors import InputError
from slim3d.files import read_json, read_jsonl
from slim3d.scene.readers.native import scene_from_json
from slim3d.scene.scene import Scene


def read_scene(path: Path, *, scene_id: str | None, units: str | None, up: str | None) -> Scene:
    rows = list(read_jsonl(path)) if path.suffix.lower() == ".jsonl" else [read_json(path)]
    if scene_id is not None:
        rows = [row for row in rows if isinstance(row, dict) and row.get("scene_id") == scene_id]
    if len(rows) != 1:
        named = f" named {scene_id!r}" if scene_id else "; choose one with --scene-id"
        raise InputError(f"{path} holds {len(rows)} scenes{named}.")
    return scene_from_json(rows[0], path.stem, units, up)
