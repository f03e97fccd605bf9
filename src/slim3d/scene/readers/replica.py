"""The Replica data set's `info_semantic.json`."""

from typing import Any

import numpy as np
from pydantic import BaseModel, FiniteFloat

from slim3d.errors import InputError
from slim3d.scene.frame import Frame, Vector
from slim3d.scene.readers.oriented import OrientedBox, scene_of
from slim3d.scene.scene import Scene


class _Extent(BaseModel):
    center: Vector
    sizes: Vector


class _Pose(BaseModel):
    rotation: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]  # x, y, z, w
    translation: Vector


class _Box(BaseModel):
    abb: _Extent  # in the box's own frame, centre included
    orientation: _Pose


class _Object(BaseModel):
    id: int
    class_name: str
    oriented_bbox: _Box


class _Info(BaseModel):
    objects: list[_Object]
    gravity_dir: Vector = (0, 0, -1)


def read_replica(content: Any, name: str, units: str | None, up: str | None) -> Scene:
    from scipy.spatial.transform import Rotation  # slow to import

    info, boxes = _Info.model_validate(content), []
    for item in info.objects:
        extent, pose = item.oriented_bbox.abb, item.oriented_bbox.orientation
        label = None if item.class_name == "undefined" else item.class_name.replace("-", " ")
        if not 0.5 < np.abs(pose.rotation).sum() < 3:
            raise InputError(f"Scene {name!r}: the rotation of {label} [{item.id}] is not a unit quaternion.")
        axes = Rotation.from_quat(pose.rotation).as_matrix()
        center = axes @ extent.center + pose.translation
        boxes.append(OrientedBox(item.id, label, center, np.array(extent.sizes), axes))
    return scene_of(boxes, name, Frame(units or "m", up or ("y" if info.gravity_dir[1] < -0.9 else "z")))
