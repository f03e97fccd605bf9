"""From a path to a scene, by the reader that its format needs."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from slim3d.errors import InputError, problems
from slim3d.files import parse_json, read_json, read_jsonl, read_text
from slim3d.progress import note
from slim3d.scene.readers import scannet
from slim3d.scene.readers.cloud import CLOUD_READERS
from slim3d.scene.readers.conventions import settled
from slim3d.scene.readers.labelled import read_labelled
from slim3d.scene.readers.native import choose_scene, scene_from_json, with_companions
from slim3d.scene.readers.replica import read_replica
from slim3d.scene.readers.rgbd import pose_files
from slim3d.scene.readers.roomplan import read_roomplan
from slim3d.scene.readers.spatiallm import ENTITY, read_spatiallm
from slim3d.scene.readers.table import find_table, read_table
from slim3d.scene.scene import Scene

MAX_LIST_BYTES = 1 << 30
LABEL_MAP = "scannetv2-labels.combined.tsv"
_PREDICTION = re.compile(r"\s*\S.*\.txt[ \t]+[\d.]+[ \t]+\S+\s*(\n|$)")
_FORMATS = (
    "It can be our JSON, a CSV with x, y, z and sizes, RoomPlan or Replica JSON, a SpatialLM layout, "
    "a ScanNet scan folder or predictions, or a point cloud with instance labels."
)
_OTHERS = {
    (".xlsx", ".xls", ".ods", ".numbers"): "Save it as CSV.",
    (".usdz", ".usd", ".fbx", ".e57"): "Export RoomPlan's JSON, or the scan as PLY or GLB.",
    (".png", ".jpg", ".jpeg"): "Give its folder of posed RGB-D frames to `slim3d scan`.",
    (".safetensors",): "Give the .json file beside it.",
}


def read_scene(path: Path, *, scene_id: str | None, units: str | None, up: str | None) -> Scene:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _folder(path, units, up)
    if suffix in CLOUD_READERS:
        return read_labelled(path, units, up)
    for suffixes, advice in _OTHERS.items():
        if suffix in suffixes:
            raise InputError(f"{path} is not a list of objects that slim3d reads. {advice}")
    if path.is_file() and path.stat().st_size > MAX_LIST_BYTES:
        raise InputError(f"{path} is over {MAX_LIST_BYTES >> 30} GiB, the limit for a list of objects.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if suffix in (".jsonl", ".ndjson"):
        return _json(list(read_jsonl(path)), path, scene_id, units, up)
    if suffix == ".json":
        return _json(read_json(path), path, scene_id, units, up)
    text = read_text(path)
    if text.lstrip().startswith("{"):
        return _json(parse_json(text, path), path, scene_id, units, up)
    if table := find_table(text, str(path)):
        return read_table(table, path.stem, scene_id, units, up)
    if any(map(ENTITY.match, text.splitlines())):
        return read_spatiallm(text, path.stem, units, up)
    if _PREDICTION.match(text.lstrip()[:1000]):
        return _predictions(path, units, up)
    raise _not_a_scene(path)


def _not_a_scene(path: Path) -> InputError:
    if any(path.parent.glob(f"{path.name.partition('.')[0][:12]}{scannet.MESH}")):
        return InputError(f"{path} is one part of a ScanNet scan. Give its folder, {path.parent}.")
    if path.suffix == ".txt" and pose_files(path.parent):
        return InputError(f"{path} is one part of some RGB-D frames. Run `slim3d scan {path.parent}`.")
    return InputError(f"{path} holds no list of objects. {_FORMATS}")


def _json(content: Any, path: Path, scene_id: str | None, units: str | None, up: str | None) -> Scene:
    if isinstance(content, list) and content and all(isinstance(row, dict) for row in content):
        if "center" in content[0]:
            content = {"objects": content}
        else:
            content = content[choose_scene([row.get("scene_id") for row in content], scene_id, path)]
    if not isinstance(content, dict) or not {"objects", "walls"} & set(content):
        raise _not_a_scene(path)
    first: Any = next(
        (items[0] for key in ("objects", "walls") if isinstance(items := content.get(key), list) and items),
        {},
    )
    for key, kind, reader in (
        ("transform", "RoomPlan", read_roomplan),
        ("oriented_bbox", "Replica", read_replica),
    ):
        if isinstance(first, dict) and key in first and "center" not in first:
            try:
                return reader(content, path.stem, units, up)
            except ValidationError as error:
                raise InputError(f"{path} is not a valid {kind} file: {problems(error)}") from error
    choose_scene([content.get("scene_id") or path.stem], scene_id, path)
    stated = [value if isinstance(value := content.get(key), str) else None for key in ("units", "up")]
    scene = settled(
        lambda *frame: scene_from_json(content, path.stem, *frame), units or stated[0], up or stated[1]
    )
    return with_companions(scene, content, path)


def _folder(path: Path, units: str | None, up: str | None) -> Scene:
    if not any(path.glob(f"[!.]*{scannet.MESH}")):
        if pose_files(path):
            raise InputError(f"{path} holds RGB-D frames, not objects. `slim3d scan {path}` finds them.")
        raise InputError(f"{path} is a folder, but not a ScanNet scan. A scene is one file. {_FORMATS}")
    if not any(path.glob(f"*{scannet.AGGREGATION}")):
        raise InputError(f"{path} has no annotated objects. `slim3d scan {path}` finds them in its mesh.")
    _check_scannet_frame(path, units, up)
    return aligned(scannet.read_scan(path), path)


def _predictions(path: Path, units: str | None, up: str | None) -> Scene:
    """The masks number a mesh's vertices, so its scan has to be nearby."""
    _check_scannet_frame(path, units, up)
    above = path.absolute().parents[:3]
    places = (parent / below for parent in above for below in ("", path.stem, f"scans/{path.stem}"))
    scan = next((place for place in places if (place / f"{path.stem}{scannet.MESH}").is_file()), None)
    if scan is None:
        raise InputError(
            f"{path} holds ScanNet-format predictions, which need their scan. Put or link its folder at "
            f"{path.with_suffix('')}, or at {above[0].parent / 'scans' / path.stem}."
        )
    maps = (parent / LABEL_MAP for parent in (*above, scan, *scan.resolve().parents[:2]))
    if (label_map := next(filter(Path.is_file, maps), None)) is None:
        note(f"The objects of {path} have no labels. Put ScanNet's {LABEL_MAP} beside it to name them.")
    return aligned(scannet.read_proposals(path, scan, label_map), scan)


def _check_scannet_frame(path: Path, units: str | None, up: str | None) -> None:
    if units not in (None, "m") or up not in (None, "z"):
        raise InputError(f"{path} is from ScanNet, which is in metres with z up; leave out --units and --up.")


def aligned(scene: Scene, scan_folder: Path) -> Scene:
    """A ScanNet scene that knows the way from its frames' world to its own."""
    assert scene.points is not None
    alignment = scannet.read_alignment(scan_folder / f"{scene.scene_id}{scannet.INFO}")
    return replace(scene, points=replace(scene.points, from_scan=alignment))
