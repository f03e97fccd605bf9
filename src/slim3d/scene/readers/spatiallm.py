"""SpatialLM's layout text: lines such as `bbox_0=Bbox(bed,x,y,z,yaw,sx,sy,sz)`."""

import math
import re

from slim3d.errors import InputError
from slim3d.scene.scene import Scene

ENTITY = re.compile(r"^\s*(\w+)\s*=\s*(Wall|Door|Window|Bbox)\s*\((.*)\)\s*$", re.IGNORECASE | re.MULTILINE)


def read_spatiallm(text: str, name: str, units: str | None, up: str | None) -> Scene:
    if up not in (None, "z"):
        raise InputError(f"{name} is a SpatialLM layout, whose walls rise along z; leave out --up.")
    entities = []
    for number, line in enumerate(text.splitlines(), 1):
        if match := ENTITY.match(line):
            entities.append(
                (number, match[1], match[2].lower(), [part.strip() for part in match[3].split(",")])
            )
        elif "=" in line and not line.lstrip().startswith("#"):
            raise InputError(
                f"{name}, line {number}, is not a whole Wall, Door, Window or Bbox: {line[:60]!r}"
            )
    rows: dict[int, tuple[str, list[float]]] = {}
    wall_yaws: dict[str, float] = {}
    for number, entity_id, kind, values in sorted(entities, key=lambda entity: entity[2] != "wall"):
        try:
            rows[number] = _box(kind, values, wall_yaws)
        except KeyError as error:
            raise InputError(f"{name}, line {number}: there is no wall named {error}.") from error
        except ValueError as error:
            raise InputError(f"{name}, line {number}: this {kind}'s numbers are wrong ({error}).") from error
        if kind == "wall":
            wall_yaws[entity_id] = rows[number][1][3]
    ordered = [rows[number] for number, *_ in entities]
    return Scene.from_arrays(
        [box[:3] for _, box in ordered],
        [box[4:] for _, box in ordered],
        [label for label, _ in ordered],
        ids=[entity_id for _, entity_id, *_ in entities],
        yaws=[box[3] for _, box in ordered],
        scene_id=name,
        units=units or "m",
    )


def _box(kind: str, values: list[str], wall_yaws: dict[str, float]) -> tuple[str, list[float]]:
    """A label, and the centre, yaw and size."""
    if kind == "wall":
        ax, ay, az, bx, by, bz, height, thickness = map(float, values)
        center = [(ax + bx) / 2, (ay + by) / 2, (az + bz + height) / 2]
        return kind, [*center, math.atan2(by - ay, bx - ax), math.hypot(bx - ax, by - ay), thickness, height]
    if kind == "bbox":
        x, y, z, yaw, sx, sy, sz = map(float, values[1:])
        return values[0].strip("'\"").replace("_", " "), [x, y, z, yaw, sx, sy, sz]
    x, y, z, width, height = map(float, values[1:])
    return kind, [x, y, z, wall_yaws[values[0]], width, 0.0, height]
