"""Scenes: lists of boxes, their coordinate frames, and the files that they come from."""

from slim3d.scene.frame import Frame, Viewpoint
from slim3d.scene.scene import ObjectId, Points, Scene, SceneObject

__all__ = ["Frame", "ObjectId", "Points", "Scene", "SceneObject", "Viewpoint"]
