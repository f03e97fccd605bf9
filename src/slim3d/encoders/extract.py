"""The paper's features for a scene that has points or frames: Uni3D as "3d" and DINOv2 as "2d"."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from slim3d.encoders.dinov2 import DEFAULT_DINOV2, Dinov2
from slim3d.encoders.uni3d import Uni3D
from slim3d.errors import InputError
from slim3d.progress import note, track
from slim3d.scan.source import rendered
from slim3d.scene import Points, Scene
from slim3d.scene.boxes import turned
from slim3d.scene.readers.rgbd import Frames, read_frames
from slim3d.scene.views import View, transformed

NAMES = ("3d", "2d")
_EVERY, _RENDERED_VIEWS, _MARGIN = 20, 100, 0.02


@dataclass(frozen=True)
class Extractor:
    """Each network is loaded when it is first needed, and kept."""

    uni3d: str = "g"
    dinov2: str = DEFAULT_DINOV2
    device: str = "cpu"

    @cached_property
    def _uni3d(self) -> Uni3D:
        return Uni3D.load(self.uni3d, self.device)

    @cached_property
    def _dinov2(self) -> Dinov2:
        return Dinov2(self.dinov2, self.device)

    def encode(self, scene: Scene, names: Collection[str] = NAMES, frames: Path | None = None) -> Scene:
        """The scene with these features added. Without a folder of `frames`, views are rendered."""
        check_names(names)
        posed = None if frames is None else read_frames(frames).every(_EVERY)
        points = _points(scene, posed)
        if points.colors is None and ("3d" in names or posed is None):
            raise InputError(f"Scene {scene.scene_id!r} has no colours. Give --frames and --features 2d.")
        # Both before any work, so that a missing one costs no time.
        uni3d, dinov2 = ("3d" in names and self._uni3d), ("2d" in names and self._dinov2)
        made = {}
        if dinov2:
            made["2d"] = dinov2.features(points, _views(scene, points, posed))
        if uni3d:
            made["3d"] = uni3d.features(points)
        for name, values in made.items():
            _report_empty(scene, name, values)
        return replace(scene, points=points, features={**scene.features, **made})


def check_names(names: Collection[str]) -> None:
    if not names or not set(names) <= set(NAMES):
        raise InputError(f"--features takes 3d, 2d or 3d,2d; not {','.join(names)!r}.")


def _points(scene: Scene, frames: Frames | None) -> Points:
    """The scene's own, or else the frames'. An object without points of its own has those in its box."""
    points = scene.points
    if points is None:
        if frames is None:
            raise InputError(
                f"Scene {scene.scene_id!r} has only boxes, and features are made from points or pictures. "
                "Give --frames, or encode a scene from `slim3d scan`, a ScanNet scan or a labelled cloud."
            )
        xyz, colors = frames.fused(0.02)
        points = Points(transformed(xyz, _placement(scene)), colors)
    own = points.members if len(points.members) else [np.zeros(0, int)] * len(scene)
    return replace(
        points, members=[m if len(m) else _in_box(scene, row, points.xyz) for row, m in enumerate(own)]
    )


def _in_box(scene: Scene, row: int, xyz: np.ndarray) -> np.ndarray:
    offsets = np.abs(turned(xyz - scene.centers[row], -scene.yaws[row]))
    return np.flatnonzero((offsets <= scene.sizes[row] / 2 + _MARGIN).all(1))


def _placement(scene: Scene) -> np.ndarray:
    """From the frames' world, which is in metres, to the scene's arrays."""
    if scene.points is not None and scene.points.from_scan is not None:
        return scene.points.from_scan
    return replace(scene.frame, units="m").matrix


def _views(scene: Scene, points: Points, frames: Frames | None) -> Iterable[View]:
    if frames is not None:
        return (view.moved(_placement(scene)) for view in track(frames, "DINOv2", len(frames)))
    source = rendered(points, f"Scene {scene.scene_id!r}", _RENDERED_VIEWS, width=640)
    return track(source.views, "DINOv2", source.count)


def _report_empty(scene: Scene, name: str, values: np.ndarray) -> None:
    empty = np.flatnonzero(~values.any(1))
    cause = "too few points" if name == "3d" else "no view that shows them large enough"
    if len(empty) == len(scene):
        raise InputError(
            f"All objects of scene {scene.scene_id!r} have {cause}. Are the frames of this room?"
        )
    if len(empty):
        some = ", ".join(map(scene.name, empty[:3])) + (", ..." if len(empty) > 3 else "")
        note(
            f"{scene.scene_id}: {len(empty)} of {len(scene)} objects have {cause}, "
            f"so their {name} features are zeros: {some}"
        )
