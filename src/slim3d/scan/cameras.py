"""Where to stand in a scanned room, and which way to look, so as to see all that it holds."""

import numpy as np
from scipy.ndimage import minimum_filter
from scipy.spatial import KDTree

from slim3d.errors import InputError
from slim3d.scene.surface import group_means, voxels
from slim3d.scene.views import Camera

_EYE, _CLEARANCE, _REACH = 1.5, 0.35, 4.5  # metres
_HEADINGS, _PITCHES = 8, np.radians([-32, -12])
_ZOOMS = (0.48, 0.7)
_CELL = 0.1


def looking(position: np.ndarray, heading: float, pitch: float, zoom: float, width: int) -> Camera:
    """A 4:3 camera in a world with z up, whose focal length is `zoom` times its width."""
    forward = np.array([np.cos(heading) * np.cos(pitch), np.sin(heading) * np.cos(pitch), np.sin(pitch)])
    right = np.array([np.sin(heading), -np.cos(heading), 0])
    pose = np.eye(4)
    pose[:3] = np.stack([right, np.cross(forward, right), forward, position], axis=1)
    height, focal = width * 3 // 4, width * zoom
    intrinsics = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    return Camera(intrinsics, pose, height, width)


def plan_cameras(xyz: np.ndarray, wanted: np.ndarray, floor: float, count: int, width: int) -> list[Camera]:
    """Up to `count` cameras, each aimed at the `wanted` points that the earlier ones show least."""
    cells = voxels(xyz, _CELL)
    coarse, worth = group_means(cells, xyz), group_means(cells, wanted[:, None])[:, 0]
    tree = KDTree(coarse)
    aims, shown = [], []
    for number, position in enumerate(_standpoints(coarse, floor, count // 2 + 1)):
        near = np.array(tree.query_ball_point(position, _REACH), dtype=int)
        for turn in range(_HEADINGS):
            for pitch in _PITCHES:
                aims.append(
                    (position, 2 * np.pi * (turn / _HEADINGS + number * 0.618), pitch, _ZOOMS[turn % 2])
                )
                index, depth = _unhidden(looking(*aims[-1], 48), coarse[near])
                # Things are recognised best from about two metres: whole, and still large.
                shown.append((near[index], np.exp(-(np.log(depth / 2.0) ** 2) / 0.4)))
    left, cameras = list(range(len(aims))), []
    for _ in range(min(count, len(aims))):
        best = max(left, key=lambda aim: worth[shown[aim][0]] @ shown[aim][1])
        left.remove(best)
        worth[shown[best][0]] *= 1 - 0.2 * shown[best][1]
        cameras.append(looking(*aims[best], width))
    return cameras


def _unhidden(camera: Camera, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A rough and quick guess at the points that a camera would show, and their depths."""
    index, pixels, depth = camera.project(xyz)
    nearest = np.full((camera.width, camera.height), np.inf)
    np.minimum.at(nearest, tuple(pixels.T), depth)
    front = depth < minimum_filter(nearest, 3)[*pixels.T] + 3 * _CELL
    return index[front], depth[front]


def _standpoints(xyz: np.ndarray, floor: float, count: int) -> np.ndarray:
    """Up to `count` places at eye level, far apart, with something low beneath and nothing close by."""
    below = xyz[np.abs(xyz[:, 2] - floor - 0.4) < 0.55] * (1, 1, 0)
    spots = (group_means(voxels(below, 0.25), below) if len(below) else below) + np.array(
        [0, 0, floor + _EYE]
    )
    spots = spots[KDTree(xyz).query(spots)[0] > _CLEARANCE]
    if not len(spots):
        raise InputError("The scan has no open floor to look from. Is it a room? Check --up and --units.")
    chosen, distance = [], np.linalg.norm(spots - spots.mean(0), axis=1) + 1
    for _ in range(min(count, len(spots))):
        chosen.append(spots[distance.argmax()])
        distance = np.minimum(distance, np.linalg.norm(spots - chosen[-1], axis=1))
    return np.array(chosen)
