"""A raw scan of either kind as one thing: a level room in metres, and views of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slim3d.errors import InputError
from slim3d.progress import note
from slim3d.scan.cameras import plan_cameras
from slim3d.scan.level import file_up, find_units, find_up, levelling
from slim3d.scan.render import as_mesh, render
from slim3d.scan.room import VOXEL, Room
from slim3d.scene import Frame, Points
from slim3d.scene.readers.cloud import read_cloud
from slim3d.scene.readers.rgbd import pose_files, read_frames
from slim3d.scene.readers.scannet import MESH
from slim3d.scene.surface import sample_mesh, thinned, triangle_areas, voxels
from slim3d.scene.views import View, transformed

MAX_VIEWS, MAX_AREA = 2000, 5000  # the latter in square metres of surface
_FEWEST_POINTS, _FRAMES = 1000, 120
_WIDTH = 400  # a scan's colours are blurred, and a detector sees more in small pictures of them


@dataclass(frozen=True, eq=False)
class Source:
    room: Room
    views: Iterable[View]  # made one at a time
    count: int
    transform: np.ndarray  # [4, 4], from the scan's coordinates to the room's
    frame: Frame | None  # the scan's own, unless it had to be levelled or scaled


def open_source(path: Path, views: int | None, units: str | float | None, up: str | None) -> Source:
    """`units` is a name, or the metres in one unit."""
    if views is not None and not 0 < views <= MAX_VIEWS:
        raise InputError(f"--views must be from 1 to {MAX_VIEWS:,}, not {views}.")
    if isinstance(units, float) and not 0 < units < np.inf:
        raise InputError(f"--scale must be a positive number of metres, not {units}.")
    hint = None if up is None else file_up(up)
    if path.is_dir():
        mesh = next(path.glob(f"[!.]*{MESH}"), None)
        if mesh is None or pose_files(path):
            if units not in (None, "m"):
                raise InputError(
                    "--units and --scale are for clouds. Poses are in metres, depths in millimetres."
                )
            return _from_frames(path, views or _FRAMES, hint)
        path = mesh
    return _from_cloud(path, views, units, hint)


def _from_frames(folder: Path, count: int, hint: np.ndarray | None) -> Source:
    frames = read_frames(folder).at_most(count)
    xyz, colors = frames.fused(VOXEL)
    _check_enough(folder, len(xyz))
    transform, frame = levelling(find_up(_some(xyz), frames.camera_up() if hint is None else hint), "m")
    room = _room(folder, transformed(xyz, transform), colors)
    return Source(room, (view.moved(transform) for view in frames), len(frames), transform, frame)


def _from_cloud(path: Path, count: int | None, units: str | float | None, hint: np.ndarray | None) -> Source:
    cloud = read_cloud(path)
    if cloud.colors is None or (cloud.colors == cloud.colors[0]).all():
        raise InputError(
            f"{path} has no colours, or only one, and objects are recognised in pictures. What would work: "
            "a coloured or textured export; its RGB-D frames; or the output of a detector that needs no "
            "colour (Mask3D's predictions, SpatialLM's layout, or an instance property on each point), which "
            "every command reads as a scene."
        )
    faces = cloud.faces if cloud.faces is not None and triangle_areas(cloud.xyz, cloud.faces).any() else None
    spread = cloud.xyz if faces is None else sample_mesh(cloud.xyz, cloud.colors, faces, 200_000)[0]
    spread = _evened(spread)
    _check_enough(path, len(spread))
    up = find_up(spread, hint)
    unit = units or find_units(spread, up)
    if units is None and unit != "m":
        note(
            f"{path} is as high as a room if its units are {unit}, so it is read so. --units overrides this."
        )
    transform, frame = levelling(up, unit)
    points = Points(transformed(cloud.xyz, transform), cloud.colors, faces)
    return replace(rendered(points, path, count), transform=transform, frame=frame)


def rendered(points: Points, name: object, count: int | None = None, width: int = _WIDTH) -> Source:
    """Views from inside coloured points that are level and in metres already."""
    assert points.colors is not None
    xyz, colors, faces = points.xyz, points.colors, points.faces
    if faces is not None:
        area = triangle_areas(xyz, faces).sum()
        _check_area(name, area)
        xyz, colors = sample_mesh(xyz, colors, faces, int(4 * area / VOXEL**2) + 1)
    room = _room(name, *thinned(xyz, colors, VOXEL))
    loose = ~room.built_of("floor", "ceiling", "wall")[room.patches]
    floor_area = (voxels(room.xyz * (1, 1, 0), 0.25).max() + 1) * 0.25**2
    count = count or int(np.clip(5 * floor_area, 60, 800))
    cameras, mesh = plan_cameras(room.xyz, loose + 0.1, room.floor, count, width), as_mesh(points)
    return Source(room, (render(camera, mesh) for camera in cameras), len(cameras), np.eye(4), Frame())


def _room(path: object, xyz: np.ndarray, colors: np.ndarray) -> Room:
    _check_enough(path, len(xyz))
    _check_area(path, len(xyz) * VOXEL**2)
    return Room.from_points(xyz, colors)


def _evened(xyz: np.ndarray) -> np.ndarray:
    """Some tens of thousands of points at any scale, no denser near the scanner than far from it."""
    size = np.linalg.norm(np.ptp(np.quantile(_some(xyz), [0.02, 0.98], axis=0), axis=0)) / 150
    return _some(thinned(xyz, xyz[:, :1] * 0, size)[0]) if size > 0 else xyz[:1]


def _some(xyz: np.ndarray) -> np.ndarray:
    return xyz[:: len(xyz) // 60_000 + 1]


def _check_enough(path: object, count: int) -> None:
    if count < _FEWEST_POINTS:
        raise InputError(
            f"{path} is too small or too sparse to be a room: it has {count:,} distinct points, and needs "
            f"{_FEWEST_POINTS:,}. If it is one, check --units."
        )


def _check_area(path: object, area: float) -> None:
    if area > MAX_AREA:
        raise InputError(
            f"{path} has {area:,.0f} square metres of surface; the limit is {MAX_AREA:,}. "
            "Check --units, or scan one storey at a time."
        )
