"""Apple RoomPlan's `CapturedRoom`, encoded as JSON."""

import re
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat

from slim3d.scene.frame import Frame, Vector
from slim3d.scene.readers.oriented import OrientedBox, scene_of
from slim3d.scene.scene import Scene

_SCORES = {"low": 0.33, "medium": 0.67, "high": 1.0}


def _case(value: Any) -> Any:
    """Swift writes an enumeration's case as an object's only key."""
    return next(iter(value), None) if isinstance(value, dict) else value


def _flat(value: Any) -> Any:
    nested = isinstance(value, list) and all(isinstance(column, list) for column in value)
    return [number for column in value for number in column] if nested else value


class _Item(BaseModel):
    identifier: str
    category: Annotated[str, BeforeValidator(_case)]
    confidence: Annotated[str | None, BeforeValidator(_case)] = None
    dimensions: Vector
    transform: Annotated[list[FiniteFloat], Field(min_length=16, max_length=16), BeforeValidator(_flat)]
    attributes: Any = None


class _Room(BaseModel):
    objects: list[_Item] = []
    walls: list[_Item] = []
    doors: list[_Item] = []
    windows: list[_Item] = []
    openings: list[_Item] = []
    floors: list[_Item] = []


def read_roomplan(content: Any, name: str, units: str | None, up: str | None) -> Scene:
    boxes = []
    for _, items in _Room.model_validate(content):
        for item in items:
            pose = np.reshape(item.transform, (4, 4)).T
            size, score = np.array(item.dimensions), _SCORES.get(item.confidence, np.nan)
            boxes.append(OrientedBox(item.identifier, _label(item), pose[:3, 3], size, pose[:3, :3], score))
    return scene_of(boxes, name, Frame(units or "m", up or "y"))


def _label(item: _Item) -> str:
    label = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", item.category).lower()
    attributes = item.attributes if isinstance(item.attributes, dict) else {}
    if (kind := attributes.get("StorageType")) in ("cabinet", "shelf"):
        return f"storage {kind}"
    if (kind := attributes.get("TableType")) in ("coffee", "dining"):
        return f"{kind} table"
    return "stool" if attributes.get("ChairType") == "stool" else label
