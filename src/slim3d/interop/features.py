"""The peers' feature files, one dictionary for all scenes, to one array for each scene."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from slim3d.errors import InputError
from slim3d.interop.peer_files import SPLITS, PeerFolder, Slots, load_table
from slim3d.progress import note, track
from slim3d.scene import Scene
from slim3d.tasks.folder import PROPOSALS, TRUTH, DataFolder

NEIGHBOURS = 2
# Where two files have a key, the later one's counts: `*_all.pt` is for the test scenes.
FILES = {
    PROPOSALS: {
        "3d": ["scannet_mask3d_uni3d_feats_all.pt", "scannet_mask3d_uni3d_feats.pt"],
        "2d": ["scannet_mask3d_videofeats_all.pt", "scannet_mask3d_videofeats.pt"],
        "edges": [f"scannet_mask3d_{split}_gnn_feats_2.pt" for split in reversed(SPLITS)],
    },
    TRUTH: {
        "3d": ["scannet_gt_uni3d_feats.pt"],
        "2d": ["scannet_gt_videofeats.pt"],
        "edges": [f"scannet_{split}_gnn_feats_2.pt" for split in reversed(SPLITS)],
    },
}


def import_features(peer: PeerFolder, folder: DataFolder, scene_set: str, slots: Mapping[str, Slots]) -> None:
    """What a file lacks is zeros, as in the official code, and is counted. A missing file gives nothing."""
    scenes = [folder.scenes(scene_set)[scene_id] for scene_id in slots]
    for name, files in FILES[scene_set].items():
        table: dict[str, Any] = {}
        for path in filter(None, map(peer.named, files)):
            table |= load_table(path)
        if not table:
            if scene_set == PROPOSALS and name != "edges":
                note(f"There is no {files[-1]}, so models that need {name} features will refuse this folder.")
            continue
        width, absent = _array(next(iter(table.values()))).shape[-1], 0
        for scene in track(scenes, f"{name} features"):
            pick = _edges if name == "edges" else _own
            rows = pick(table, scene, slots[scene.scene_id])
            shape = (NEIGHBOURS, width) if name == "edges" else (width,)
            absent += sum(row is None for row in rows)
            folder.write_features(scene_set, name, scene.scene_id, _stacked(rows, shape, scene, name))
        total = sum(map(len, scenes))
        note(f"{scene_set}, {name} features: {absent:,} of {total:,} objects have none, and get zeros.")


def _array(values: Any) -> np.ndarray:
    """From a tensor of any precision."""
    return np.atleast_1d(values.detach().float().numpy() if hasattr(values, "detach") else values)


def _own(table: Mapping[str, Any], scene: Scene, slots: Slots) -> list[np.ndarray | None]:
    keys = [f"{scene.scene_id}_{slots.obj_ids[int(slot)]:02}" for slot in scene.ids]
    return [_array(table[key]).ravel() if key in table else None for key in keys]


def _edges(table: Mapping[str, Any], scene: Scene, _: Slots) -> list[np.ndarray | None]:
    edges = _array(table.get(scene.scene_id, ()))
    pairs = [edges[NEIGHBOURS * int(slot) :][:NEIGHBOURS] for slot in scene.ids]
    return [pair if len(pair) else None for pair in pairs]


def _stacked(
    rows: Sequence[np.ndarray | None], shape: tuple[int, ...], scene: Scene, name: str
) -> np.ndarray:
    values = np.zeros((len(rows), *shape), dtype=np.float32)
    for row, given in enumerate(rows):
        if given is not None:
            if given.shape != shape or not np.isfinite(given).all():
                raise InputError(
                    f"The {name} feature of {scene.name(row)} in {scene.scene_id} must be finite numbers "
                    f"of shape {shape}."
                )
            values[row] = given
    return values
