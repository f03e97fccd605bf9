"""Our own scene format: `.json` for one scene, `.jsonl` for many."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, FiniteFloat, StrictInt, StrictStr, ValidationError

from slim3d.errors import InputError, problems
from slim3d.files import replacing
from slim3d.scene.frame import Vector
from slim3d.scene.scene import Scene
from slim3d.scene.sidecar import sidecar_of, with_sidecar

VERSION = 1
_UNKNOWN = float("nan")
_Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


def _whole(value: Any) -> Any:
    """Spreadsheets and MATLAB write 5 as 5.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


class _Object(BaseModel):
    id: Annotated[StrictInt | StrictStr, BeforeValidator(_whole)]
    center: Vector
    size: Vector
    label: str | None = None
    color: Vector | None = None
    score: float | None = None
    yaw: float | None = None


class _Scene(BaseModel, coerce_numbers_to_str=True):
    scene_id: str | None = None
    units: str = "m"
    up: str = "z"
    objects: list[_Object]


class _Sidecar(BaseModel):
    file: str
    digest: str


class _Companions(BaseModel):
    arrays: _Sidecar | None = None
    from_scan: tuple[_Row, _Row, _Row, _Row] | None = None


def scene_from_json(content: Any, name: str, units: str | None = None, up: str | None = None) -> Scene:
    """A scene from parsed JSON. `name` stands in errors, and for a missing `scene_id`."""
    if isinstance(content, dict) and content.get("version", VERSION) not in (VERSION, str(VERSION)):
        raise InputError(f"{name} has format version {content['version']}; this slim3d reads {VERSION}.")
    try:
        parsed = _Scene.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{name} is not a valid scene: {problems(error)}") from error
    objects = parsed.objects
    return Scene.from_arrays(
        [o.center for o in objects],
        [o.size for o in objects],
        [o.label for o in objects],
        ids=[o.id for o in objects],
        yaws=[o.yaw or 0.0 for o in objects],
        colors=[o.color or (_UNKNOWN,) * 3 for o in objects],
        scores=[_UNKNOWN if o.score is None else o.score for o in objects],
        scene_id=parsed.scene_id or name,
        units=units or parsed.units,
        up=up or parsed.up,
    )


def choose_scene(names: list[Any], scene_id: str | None, where: object) -> int:
    """Which of a file's scenes is meant."""
    found = [at for at, name in enumerate(names) if scene_id is None or str(name) == scene_id]
    if len(found) != 1:
        named = f" named {scene_id!r}" if scene_id else "; choose one with --scene-id" if found else ""
        raise InputError(f"{where} holds {len(found)} scenes{named}.")
    return found[0]


def with_companions(scene: Scene, content: dict[str, Any], path: Path) -> Scene:
    """Add the points and features that the scene file at `path` names."""
    try:
        named = _Companions.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path} is not a valid scene: {problems(error)}") from error
    if named.arrays is not None:
        scene = with_sidecar(scene, path.parent / Path(named.arrays.file).name, named.arrays.digest)
    if scene.points is not None and named.from_scan is not None:
        scene = replace(scene, points=replace(scene.points, from_scan=scene.frame.matrix @ named.from_scan))
    return scene


def check_destination(path: Path) -> None:
    if path.suffix.lower() != ".json" or path.is_dir():
        raise InputError(f"A scene is written to a file whose name ends in .json, not to {path}.")


def write_scene(scene: Scene, path: Path) -> None:
    """One object a line, so that the file is easy to correct by hand."""
    check_destination(path)
    head: dict[str, Any] = {"version": VERSION} | scene.to_json(own_frame=True)
    rows = head.pop("objects")
    sidecar, arrays = path.with_suffix(".safetensors"), b""
    if scene.points is not None or scene.features:
        arrays, digest = sidecar_of(scene)
        head["arrays"] = {"file": sidecar.name, "digest": digest}
    if scene.points is not None and scene.points.from_scan is not None:
        head["from_scan"] = np.linalg.solve(scene.frame.matrix, scene.points.from_scan).tolist()
    keys = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in head.items())
    objects = ",\n".join(f"    {json.dumps(row, ensure_ascii=False)}" for row in rows)
    with replacing(path) as scratch:  # both are written before either takes an earlier one's place
        scratch.write_text(f'{{\n{keys}  "objects": [\n{objects}\n  ]\n}}\n', encoding="utf-8")
        if arrays:
            with replacing(sidecar) as other:
                other.write_bytes(arrays)
