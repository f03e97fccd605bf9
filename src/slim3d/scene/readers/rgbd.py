"""Posed RGB-D frames, in the layout of ScanNet's export or of 7-Scenes. They are read one at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from slim3d.errors import InputError, needs_extra
from slim3d.files import read_text
from slim3d.progress import note, track
from slim3d.scene.surface import thinned
from slim3d.scene.views import Camera, View

MAX_FRAMES, MAX_PIXELS = 200_000, 50_000_000
_WIDEST, _FARTHEST = 640, 10.0
_INTRINSICS = ("intrinsic/intrinsic_depth.txt", "intrinsics_depth.txt", "camera-intrinsics.txt")
_COLOR_INTRINSICS = ("intrinsic/intrinsic_color.txt", "intrinsics_color.txt")
# 7-Scenes states the first and ships no file. Its Kinect sees wider in colour than in depth.
_KINECT, _KINECT_COLOR = (np.array([[f, 0, 320], [0, f, 240], [0, 0, 1]]) for f in (585.0, 525.0))


@dataclass(frozen=True, eq=False)
class _Files:
    number: int
    color: Path
    depth: Path
    pose: np.ndarray


@dataclass(frozen=True, eq=False)
class Frames:
    """Iterate to get the views, in the poses' world."""

    folder: Path
    intrinsics: np.ndarray
    color_intrinsics: np.ndarray | None  # None where colour and depth cover the same field
    files: list[_Files]

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[View]:
        return map(self._view, self.files)

    def at_most(self, count: int) -> "Frames":
        """Evenly spaced frames."""
        rows = np.linspace(0, len(self) - 1, min(count, len(self))).round().astype(int)
        return replace(self, files=[self.files[row] for row in rows])

    def every(self, step: int) -> "Frames":
        """The frames whose numbers are multiples of `step`; all of them, if that leaves only a few."""
        files = [files for files in self.files if files.number % step == 0]
        return replace(self, files=files) if len(files) >= 10 else self

    def camera_up(self) -> np.ndarray:
        """The mean direction of the top of the pictures: roughly up."""
        return -np.mean([files.pose[:3, 1] for files in self.files], axis=0)

    def fused(self, voxel: float) -> tuple[np.ndarray, np.ndarray]:
        """The points and colours of all frames, one for each cube of side `voxel`."""
        parts: list[tuple[np.ndarray, np.ndarray]] = []
        for view in track(self, "Fusing frames", len(self)):
            if len((points := view.points(step=2))[0]):
                parts.append(points)
            if len(parts) > 20:
                parts = [thinned(*_joined(parts), voxel)]
        if not parts:
            raise InputError(f"The frames in {self.folder} have no depth. It must be in millimetres.")
        return thinned(*_joined(parts), voxel)

    def _view(self, files: _Files) -> View:
        raw, color = np.array(_picture(files.depth)), _picture(files.color).convert("RGB")
        if raw.ndim != 2 or raw.dtype.itemsize < 2:
            raise InputError(f"{files.depth} must be a 16-bit grey PNG of depths in millimetres.")
        if self.intrinsics is _KINECT and raw.shape != (480, 640):
            raise InputError(f"{self.folder} has no intrinsics. Add one of: {', '.join(_INTRINSICS)}.")
        step = -(-raw.shape[1] // _WIDEST)
        depth = raw[::step, ::step] / 1000
        depth[depth > _FARTHEST] = 0  # 65535 means none
        if self.color_intrinsics is not None:
            corners = [[0, raw.shape[1]], [0, raw.shape[0]], [1, 1]]
            field = (self.color_intrinsics @ np.linalg.solve(self.intrinsics, corners))[:2].T
            color = color.crop(field.clip(-0.5 * max(color.size), 1.5 * max(color.size)).ravel().tolist())
        camera = Camera(self.intrinsics / [[step], [step], [1]], files.pose, *depth.shape)
        return View(camera, np.array(color.resize(depth.shape[::-1])), depth)


def _joined(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    xyz, colors = map(np.concatenate, zip(*parts, strict=True))
    return xyz, colors


def pose_files(folder: Path) -> list[Path]:
    """In the order of their numbers. A folder without any holds no frames."""
    found = [*folder.glob("pose/[!.]*.txt"), *folder.glob("[!.]*.pose.txt")]
    return sorted(found, key=lambda path: (_number(path), path.name))


def _number(path: Path) -> int:
    return int(["0", *re.findall(r"[0-9]+", path.name)][-1])


def read_frames(folder: Path) -> Frames:
    poses = pose_files(folder)
    if not 0 < len(poses) <= MAX_FRAMES:
        raise InputError(
            f"{folder} has {len(poses):,} frames; it needs from 1 to {MAX_FRAMES:,}, as color/N.jpg, "
            "depth/N.png and pose/N.txt, or as frame-N.color.png, frame-N.depth.png and frame-N.pose.txt."
        )
    files = []
    for path in poses:
        pose = _matrix(path, 4)
        if not np.isfinite(pose).all():
            continue
        rotation = pose[:3, :3]
        rigid = np.allclose(rotation.T @ rotation, np.eye(3), atol=0.02) and np.linalg.det(rotation) > 0
        if not rigid or not np.allclose(pose[3], (0, 0, 0, 1)):
            raise InputError(f"{path} is not a rotation and a translation, with 0 0 0 1 as its last row.")
        files.append(_Files(_number(path), _beside(path, "color"), _beside(path, "depth"), pose))
    if not files:
        raise InputError(f"None of the {len(poses):,} poses in {folder} is finite.")
    if skipped := len(poses) - len(files):
        note(f"Skipped {skipped:,} of the {len(poses):,} frames in {folder}: their poses are not finite.")
    depth = _intrinsics(folder, *_INTRINSICS, f"../{_INTRINSICS[-1]}")
    depth = _KINECT if depth is None else depth
    color = _intrinsics(folder, *_COLOR_INTRINSICS)
    if color is None and np.array_equal(depth, _KINECT):
        color = _KINECT_COLOR
    frames = Frames(folder, depth, color, files)
    _check_agreement(frames)
    return frames


def _intrinsics(folder: Path, *names: str) -> np.ndarray | None:
    for path in (folder / name for name in names):
        if path.is_file():
            matrix = _matrix(path, 3, 4)[:3, :3]
            if not np.isfinite(matrix).all() or min(matrix[0, 0], matrix[1, 1]) <= 0:
                raise InputError(f"{path} must hold finite intrinsics with positive focal lengths.")
            return np.array([[matrix[0, 0], 0, matrix[0, 2]], [0, *matrix[1, 1:]], [0, 0, 1]])
    return None


def _matrix(path: Path, *sides: int) -> np.ndarray:
    # Windows programs print a lost pose as -1.#INF.
    words = re.sub(r"-?1\.#\w+", "nan", read_text(path)).replace(",", " ").split()
    try:
        side = {side * side: side for side in sides}[len(words)]
        return np.array(words, dtype=float).reshape(side, side)
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} must hold a {sides[0]} by {sides[0]} matrix of numbers.") from error


def _beside(pose: Path, kind: str) -> Path:
    name = pose.name.removesuffix("pose.txt")
    stem = pose.parent.with_name(kind) / pose.stem if name == pose.name else pose.with_name(name + kind)
    for suffix in (".png", ".jpg", ".jpeg"):
        if (path := Path(f"{stem}{suffix}")).is_file():
            return path
    raise InputError(f"{pose} has no {kind} picture: {stem}.png is missing.")


def _picture(path: Path) -> Any:
    with needs_extra("scans"):
        from PIL import Image

    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError(f"it has more than {MAX_PIXELS:,} pixels")
            return image.copy()
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read the picture {path}: {error}") from error


def _check_agreement(frames: Frames) -> None:
    """Under right poses, no view looks through a surface that another has measured."""
    views = list(frames.at_most(10)) if len(frames) <= 30 else None
    pairs = pairwise(views) if views else _close_pairs(frames)
    given, inverted = np.zeros(2), np.zeros(2)
    for pair in pairs:
        given += _agreement(*pair)
        inverted += _agreement(*(view.posed(np.linalg.inv(view.camera.pose)) for view in pair))
    share, share_inverted = ((agree + 50) / (agree + clash + 50) for agree, clash in (given, inverted))
    backwards = inverted[0] > 2 * given[0] + 50 and share_inverted > max(share - 0.05, 0.7)
    if backwards or share < 0.6:
        advice = (
            "They do with each pose inverted, so these are world-to-camera: write camera-to-world."
            if backwards
            else "Poses must be camera-to-world in metres (x right, y down, z ahead); depths in millimetres."
        )
        raise InputError(f"The views in {frames.folder} do not agree about where surfaces are. {advice}")


def _close_pairs(frames: Frames) -> Iterator[tuple[View, View]]:
    """Frames of a long sequence that are near enough to overlap, and far enough apart to tell."""
    gap = min(len(frames) // 30, 30)
    for first in np.linspace(0, len(frames) - 1 - gap, 10).astype(int):
        yield frames._view(frames.files[first]), frames._view(frames.files[first + gap])


def _agreement(first: View, second: View) -> np.ndarray:
    """How many points of each view the other confirms, and how many it sees through."""
    counts = np.zeros(2)
    for one, other in ((first, second), (second, first)):
        _, pixels, depth = other.camera.project(one.points(one.camera.width // 64 + 1)[0])
        error = other.depth[pixels[:, 1], pixels[:, 0]] / depth - 1
        counts += np.count_nonzero(np.abs(error) < 0.04), np.count_nonzero(error > 0.1)
    return counts
