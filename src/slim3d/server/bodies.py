"""What requests and replies hold. The OpenAPI description is made from these."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Discriminator, Field, StrictInt, Tag

from slim3d.answers import Match
from slim3d.errors import InputError
from slim3d.scene import Scene
from slim3d.scene.frame import METRES
from slim3d.scene.readers.native import scene_from_json
from slim3d.settings import Settings

# Wide enough for map coordinates in millimetres, and narrow enough that float32 holds their squares.
Number = Annotated[float, Field(ge=-1e12, le=1e12)]
Vector = tuple[Number, Number, Number]
Name = Annotated[str, Field(max_length=200)]
Id = Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)] | Name

_ROOM = {
    "objects": [
        {"id": 1, "label": "table", "center": [0, 0, 0.4], "size": [1.2, 0.8, 0.8]},
        {"id": 2, "label": "chair", "center": [0.9, 0, 0.45], "size": [0.5, 0.5, 0.9]},
    ]
}


class Box(BaseModel):
    id: Id
    center: Vector
    size: Vector
    label: Name | None = None
    color: Vector | None = Field(None, description="Red, green and blue, from 0 to 255.")
    score: Number | None = Field(None, description="A detector's confidence.")
    yaw: Number | None = Field(None, description="Radians, anticlockwise about the up axis.")


class SceneFile(BaseModel, json_schema_extra={"examples": [_ROOM]}):
    """The content of a scene's `.json` file."""

    objects: list[Box] = Field(min_length=1)
    scene_id: Name | StrictInt | None = None
    version: Literal[1] = 1
    units: Name = Field("m", json_schema_extra={"enum": [*METRES]})
    up: Name = Field("z", json_schema_extra={"enum": ["z", "y"]})
    features: dict[Name, list[list[Number]] | list[list[list[Number]]]] = Field(
        default_factory=dict, description="Only for models that need them: by name, a row for each object."
    )

    def scene(self) -> Scene:
        try:
            features = {name: np.array(rows, dtype=np.float32) for name, rows in self.features.items()}
        except ValueError as error:
            raise InputError("The rows of a feature must all have the same length.") from error
        return replace(scene_from_json(self.model_dump(exclude={"features"}), "scene"), features=features)


def _form(scene: Any) -> str:
    return "key" if isinstance(scene, str) else "inline"


class Pose(Settings):
    """Where the speaker stands and which way they face, in the scene's own coordinates."""

    position: Vector
    forward: Vector


class AboutScene(Settings):
    scene: Annotated[
        Annotated[SceneFile, Tag("inline")] | Annotated[Name, Tag("key")], Discriminator(_form)
    ] = Field(description="The scene itself, or the key that `POST /scenes` gave for it.")


class TextRequest(AboutScene, json_schema_extra={"examples": [{"scene": _ROOM, "text": "the chair"}]}):
    text: str = Field(min_length=1, max_length=1000)
    viewpoint: Pose | None = None


class ObjectRequest(AboutScene, json_schema_extra={"examples": [{"scene": _ROOM, "id": 2}]}):
    id: Id = Field(description="The object's id in the scene.")


class AnswerReply(BaseModel):
    """Boxes are in the scene's own units and axes."""

    text: str
    found: bool = Field(description="False if probably nothing fits.")
    objects: list[Match]
    candidates: list[Match] = Field(description="The runners-up, best first.")


class StoredScene(BaseModel):
    scene: str = Field(description="The key to send in place of the scene.")
    objects: int


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    scenes: int = Field(description="Scenes in the store.")
    waiting: int = Field(description="Questions in the queue.")
    answered: int = Field(description="Questions that have been through the model.")
    batches: int = Field(description="The batches that they made up.")


class Problem(BaseModel):
    detail: str
