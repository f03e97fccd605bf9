"""A raw ScanNet scan, and a detector's proposals for one in ScanNet's prediction format."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from slim3d.errors import InputError, needs_extra, problems
from slim3d.files import read_json, read_text
from slim3d.scene.boxes import box_around
from slim3d.scene.scene import Points, Scene

MESH, INFO = "_vh_clean_2.ply", ".txt"
SEGMENTS, AGGREGATION = "_vh_clean_2.0.010000.segs.json", ".aggregation.json"


class _Group(BaseModel):
    label: str
    segments: list[int]


class _Annotation(BaseModel):
    segGroups: list[_Group]
    segIndices: list[int]


def scan_name(folder: Path) -> str:
    """The scan's id, from its mesh's name, so that the folder may have been renamed."""
    meshes = sorted(folder.glob(f"[!.]*{MESH}"))
    if len(meshes) != 1:
        raise InputError(f"{folder} is not one ScanNet scan: it has {len(meshes)} files named *{MESH}.")
    return meshes[0].name.removesuffix(MESH)


def read_mesh(folder: Path) -> Points:
    """The scan's mesh, turned by its `axisAlignment`. Test scans have none."""
    with needs_extra("scans"):
        from trimesh.exchange.ply import load_ply

    name = scan_name(folder)
    path = folder / f"{name}{MESH}"
    try:
        with path.open("rb") as file:
            mesh = load_ply(file, skip_materials=True)
        xyz = np.asarray(mesh["vertices"], dtype=float)
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(f"{path} is not a whole PLY mesh ({error}). Download it again.") from error
    alignment, colors = read_alignment(folder / f"{name}{INFO}"), mesh.get("vertex_colors")
    return Points(
        xyz @ alignment[:3, :3].T + alignment[:3, 3],
        None if colors is None else np.asarray(colors, dtype=np.uint8)[:, :3],
        mesh.get("faces"),
    )


def read_scan(folder: Path) -> Scene:
    """The annotated objects. An object's id is its place in the aggregation file, as in the benchmarks."""
    name, points = scan_name(folder), read_mesh(folder)
    try:
        files = [read_json(folder / f"{name}{suffix}") for suffix in (AGGREGATION, SEGMENTS)]
        annotation = _Annotation(
            **{k: v for file in files if isinstance(file, dict) for k, v in file.items()}
        )
    except ValidationError as error:
        raise InputError(f"{folder} has a bad aggregation or segments file: {problems(error)}") from error
    segments, groups = np.array(annotation.segIndices), annotation.segGroups
    if len(segments) != len(points.xyz):
        raise InputError(
            f"{name}{SEGMENTS} has {len(segments):,} vertices, but the mesh has {len(points.xyz):,}."
        )
    members = [np.flatnonzero(np.isin(segments, group.segments)) for group in groups]
    return _scene(name, points, members, [group.label for group in groups], [np.nan] * len(groups))


def read_proposals(
    prediction_txt: Path, scan_folder: Path, label_map: Path | None = None, limit: int | None = None
) -> Scene:
    """The first `limit` proposals, each with its line's index as id. Empty masks are left out."""
    points = read_mesh(scan_folder)
    names = {int(row["id"]): row["category"] for row in read_label_map(label_map)} if label_map else {}
    members, labels, scores = [], [], []
    lines = [line.strip() for line in read_text(prediction_txt).splitlines() if line.strip()]
    for line in lines[:limit]:
        try:
            mask, label_id, score = line.rsplit(maxsplit=2)
            labels.append(names.get(int(float(label_id))))
            scores.append(float(score))
        except (ValueError, OverflowError) as error:
            raise InputError(f"{prediction_txt}: {line!r} is not 'mask_path label_id score'.") from error
        members.append(_members(_mask_path(prediction_txt, mask), len(points.xyz)))
    return _scene(scan_name(scan_folder), points, members, labels, scores)


def read_label_map(path: Path) -> list[dict[str, str]]:
    """The rows of `scannetv2-labels.combined.tsv`."""
    table = csv.DictReader(read_text(path).splitlines(), delimiter="\t", restval="")
    needed = ("id", "raw_category", "category", "nyu40class")
    if not set(needed) <= set(table.fieldnames or ()):
        raise InputError(f"{path} is not ScanNet's label map: it needs tab-separated {', '.join(needed)}.")
    return [row for row in table if row["id"].isdecimal()]


def read_alignment(path: Path) -> np.ndarray:
    found = re.search(r"^\s*axisAlignment\s*=(.*)", read_text(path), re.MULTILINE)
    try:
        return np.array(found[1].split(), dtype=float).reshape(4, 4) if found else np.eye(4)
    except ValueError as error:
        raise InputError(f"{path}: axisAlignment must be 16 numbers.") from error


def _mask_path(prediction_txt: Path, relative: str) -> Path:
    """Mask3D writes `pred_mask/SCENE_N.txt`; Chat-Scene's copy has `pred_mask/SCENE/N.txt`."""
    written = prediction_txt.parent / relative.replace("\\", "/")
    scene, _, number = written.name.rpartition("_")
    others = (written.parent / scene / number, written.parent.with_name(f"{written.parent.name}_{number}"))
    return next((path for path in (written, *others) if path.is_file()), written)


def _members(path: Path, vertices: int) -> np.ndarray:
    flags = np.frombuffer(read_text(path).encode().translate(None, b" \t\r\n"), dtype=np.uint8) - ord("0")
    if len(flags) != vertices or (flags > 1).any():
        raise InputError(f"{path} must have a line of 0 or 1 for each of the mesh's {vertices:,} vertices.")
    return np.flatnonzero(flags)


def _scene(
    name: str, points: Points, members: list[np.ndarray], labels: Sequence[str | None], scores: list[float]
) -> Scene:
    ids = [index for index, vertices in enumerate(members) if len(vertices)]
    boxes = np.array([box_around(points.xyz[members[i]]) for i in ids]).reshape(-1, 6)
    return Scene.from_arrays(
        boxes[:, :3].round(6),  # the mesh is single precision
        boxes[:, 3:].round(6),
        [labels[i] for i in ids],
        ids=ids,
        colors=None if points.colors is None else [points.colors[members[i]].mean(0).round() for i in ids],
        scores=[scores[i] for i in ids],
        points=replace(points, members=[members[i] for i in ids]),
        scene_id=name,
    )
