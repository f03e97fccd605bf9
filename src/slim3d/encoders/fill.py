"""Features for every scene of a data folder, from the ScanNet scans that it was prepared from."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from slim3d.encoders.extract import Extractor
from slim3d.errors import InputError
from slim3d.files import read_json, write_json
from slim3d.progress import note
from slim3d.scene import Scene
from slim3d.scene.readers import aligned, scannet


@dataclass(frozen=True)
class RawData:
    """Where each scene's files are, by its id."""

    scans: Mapping[str, Path]
    predictions: Mapping[str, Path] | None  # for a set of proposals
    frames: Path | None

    def lacking(self, scene_id: str) -> str | None:
        if scene_id not in self.scans:
            return "--scans"
        if self.predictions is not None and scene_id not in self.predictions:
            return "--proposals"
        return None if self.frames is None or (self.frames / scene_id).is_dir() else "--frames"

    def with_points(self, scene: Scene) -> Scene:
        scan = self.scans[scene.scene_id]
        if self.predictions is None:
            raw = scannet.read_scan(scan)
        else:
            lines = max((i + 1 for i in scene.ids if isinstance(i, int)), default=0)
            raw = scannet.read_proposals(self.predictions[scene.scene_id], scan, limit=lines)
        raw = aligned(raw, scan).select([raw.row_of(object_id) for object_id in scene.ids])
        if not np.allclose(raw.centers, scene.centers, atol=0.01):
            raise InputError(
                f"The objects of {scene.scene_id} in the data folder are not those of these files."
            )
        return replace(scene, points=raw.points, features={})


def fill(folder: Any, scene_set: str, raw: RawData, extractor: Extractor, names: Collection[str]) -> int:
    """Encode the scenes of a `DataFolder`'s set that lack features, and return how many.

    A scene is locked while it is encoded, so any number of processes can share the work.
    """

    def missing(scene_id: str) -> list[str]:
        return [name for name in names if not folder.feature_path(scene_set, name, scene_id).exists()]

    todo = [scene for scene in folder.scenes(scene_set).values() if missing(scene.scene_id)]
    if gaps := [f"{s.scene_id} ({option})" for s in todo if (option := raw.lacking(s.scene_id))]:
        some = ", ".join(gaps[:8]) + (", ..." if len(gaps) > 8 else "")
        raise InputError(f"{len(gaps):,} scenes of the set {scene_set!r} lack their raw files: {some}")
    done = 0
    for number, scene in enumerate(todo, 1):
        lock = FileLock(folder.path / ".locks" / scene_set / f"{scene.scene_id}.lock", timeout=0)
        with suppress(Timeout), lock:
            if wanted := missing(scene.scene_id):
                note(f"Encoding {scene_set} {scene.scene_id} ({number:,} of {len(todo):,})")
                _encode(folder, scene_set, scene, raw, extractor, wanted)
                done += 1
    return done


def _encode(
    folder: Any, scene_set: str, scene: Scene, raw: RawData, extractor: Extractor, names: list[str]
) -> None:
    """Features of two networks look alike and mean nothing together, so each kind records its maker."""
    makers = {
        "3d": extractor.uni3d,
        "2d": f"{extractor.dinov2} on {'frames' if raw.frames else 'rendered views'}",
    }
    records = {name: folder.feature_path(scene_set, name, "").with_name("made-by.json") for name in names}
    for name, record in records.items():
        if record.exists() and (earlier := read_json(record)) != makers[name]:
            raise InputError(
                f"{record.parent} was begun with {earlier}, not {makers[name]}. Delete it to start again."
            )
    frames = raw.frames and raw.frames / scene.scene_id
    for name, values in extractor.encode(raw.with_points(scene), names, frames).features.items():
        write_json(records[name], makers[name])
        folder.write_features(scene_set, name, scene.scene_id, values)
