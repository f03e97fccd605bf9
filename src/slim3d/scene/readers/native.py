"""Our own scene format: `.json` for one scene, `.jsonl` for many."""

from typing import Any, Literal

from pydantic import BaseModel, StrictInt, StrictStr, ValidationError

from slim3d.errors import InputError, problems
from slim3d.scene.frame import Vector
from slim3d.scene.scene import Scene

_UNKNOWN = float("nan")


class _Object(BaseModel):
    id: StrictInt | StrictStr
    center: Vector
    size: Vector
    label: str | None = None
    color: Vector | None = None
    score: float | None = None
    yaw: float | None = None


class _Scene(BaseModel, coerce_numbers_to_str=True):
    version: Literal[1] = 1
    scene_id: str | None = None
    units: str = "m"
    up: str = "z"
    objects: list[_Object]


def scene_from_json(content: Any, name: str, units: str | None = None, up: str | None = None) -> Scene:
    """A scene from parsed JSON. `name` stands in errors, and for a missing `scene_id`."""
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
