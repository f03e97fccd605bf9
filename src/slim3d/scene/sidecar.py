"""The file beside a scene that holds its points and features."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from slim3d.errors import InputError
from slim3d.progress import note
from slim3d.scene.scene import Points, Scene

FORMAT, VERSION = "slim3d-arrays", "1"
_FEATURE = "features/"


def sidecar_of(scene: Scene) -> tuple[bytes, str]:
    """Its content; and a digest, by which the scene file recognises this very sidecar."""
    arrays = {_FEATURE + name: np.asarray(values) for name, values in scene.features.items()}
    if (points := scene.points) is not None:
        given = {"xyz": scene.frame.points_out(points.xyz), "colors": points.colors, "faces": points.faces}
        arrays |= {name: values for name, values in given.items() if values is not None}
        if len(points.members):
            arrays["members"] = np.concatenate(points.members).astype(np.int64)
            arrays["member_counts"] = np.array([len(indices) for indices in points.members], np.int64)
    arrays = {name: np.ascontiguousarray(arrays[name]) for name in sorted(arrays)}
    ids = json.dumps([str(object_id) for object_id in scene.ids])
    digest = hashlib.sha256(ids.encode())
    for values in arrays.values():
        digest.update(values.tobytes())
    metadata = {"format": FORMAT, "version": VERSION, "ids": ids, "digest": digest.hexdigest()[:16]}
    return save(arrays, metadata), metadata["digest"]


def with_sidecar(scene: Scene, path: Path, digest: str) -> Scene:
    """Rows are matched by id, so that the scene file may have been corrected by hand."""
    if not path.is_file():
        note(f"{path} is missing, so scene {scene.scene_id!r} has no points or features.")
        return scene
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if (metadata.get("format"), metadata.get("version")) != (FORMAT, VERSION):
                raise InputError(
                    f"{path} is not version {VERSION} of {FORMAT}. Upgrade slim3d, or make it again."
                )
            if metadata["digest"] != digest:
                note(f"{path} was written for another scene file, so its points and features are not used.")
                return scene
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        return _attached(scene, arrays, json.loads(metadata["ids"]), path)
    except InputError:
        raise
    except (SafetensorError, LookupError, ValueError, TypeError) as error:
        raise InputError(
            f"{path} is damaged ({error}). Run `slim3d scan` or `slim3d encode` again."
        ) from error


def _attached(scene: Scene, arrays: dict[str, np.ndarray], ids: list[str], path: Path) -> Scene:
    stored = {object_id: row for row, object_id in enumerate(ids)}
    rows = np.array([stored.get(str(object_id), -1) for object_id in scene.ids])
    features = {
        n.removeprefix(_FEATURE): values[rows] for n, values in arrays.items() if n.startswith(_FEATURE)
    }
    if features and (added := np.count_nonzero(rows < 0)):
        note(
            f"{path} has no features for {added} of the objects, so none are used. Run `slim3d encode` again."
        )
        features = {}
    for name, values in features.items():
        if (bad := ~np.isfinite(values).reshape(len(scene), -1).all(1)).any():
            raise InputError(
                f"{path}: {scene.name(int(bad.argmax()))} has a {name} feature that is not finite."
            )
    if "xyz" not in arrays:
        return replace(scene, features=features)
    xyz, members = scene.frame.points_in(arrays["xyz"]), []
    for name in ("members", "faces"):
        if name in arrays and ((arrays[name] < 0) | (arrays[name] >= len(xyz))).any():
            raise ValueError(f"its {name} are not among its points")
    if "members" in arrays:
        split = np.split(arrays["members"], np.cumsum(arrays["member_counts"]))  # the last is empty
        members = [split[row] for row in rows]
    return replace(
        scene, features=features, points=Points(xyz, arrays.get("colors"), arrays.get("faces"), members)
    )
