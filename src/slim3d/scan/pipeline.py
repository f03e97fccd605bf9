"""Detect in each view, lift to the room's patches, merge across views, and make a scene."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from slim3d.errors import InputError
from slim3d.progress import track
from slim3d.scan.classes import ON_THE_FLOOR
from slim3d.scan.lift import lift
from slim3d.scan.merge import merge
from slim3d.scan.source import Source
from slim3d.scene import Frame, Points, Scene

MIN_SCORE = 0.25


class Detects(Protocol):
    classes: tuple[str, ...]

    def __call__(self, color: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Boxes `[D, 4]` as left, top, right and bottom in pixels, and probabilities `[D, classes]`."""


def find_objects(source: Source, detector: Detects, scene_id: str, min_score: float = MIN_SCORE) -> Scene:
    """The objects, the surest first, and then the floor, ceiling and walls."""
    room, classes = source.room, detector.classes
    views = track(source.views, "Detecting", source.count)
    looks = [lift(room, view, *detector(view.color), classes) for view in views]
    things = sorted(merge(room, looks, classes, min_score), key=lambda found: -found.score)
    parts = [(found.label, found.score, found.patches) for found in things]
    parts += [(label, 1.0, patches) for label, patches in room.structure]
    if not parts:
        raise InputError(f"Nothing was recognised in {scene_id}, not even a floor. Check --up and --units.")
    labels, scores, patches = zip(*parts, strict=True)
    members = [room.points_of(chosen) for chosen in patches]
    boxes, yaws = map(np.array, zip(*map(room.box, members), strict=True))
    # Legs are thin and often hidden.
    legs = np.isin(labels, list(ON_THE_FLOOR)) * (boxes[:, 2] - boxes[:, 5] / 2 - room.floor).clip(0)
    boxes[:, 2] -= legs / 2
    boxes[:, 5] += legs
    scene = Scene.from_arrays(
        boxes[:, :3].round(4),
        boxes[:, 3:].round(4),
        labels,
        yaws=yaws.round(4),
        colors=[room.colors[points].mean(0).round() for points in members],
        scores=np.round(scores, 3),
        points=Points(room.xyz, room.colors, None, members, source.transform),
        scene_id=scene_id,
    )
    return replace(scene, frame=source.frame or Frame())
