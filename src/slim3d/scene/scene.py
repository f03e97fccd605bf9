"""A scene: one row per object, held in metres with z up whatever its file used."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from slim3d.errors import InputError
from slim3d.scene.frame import Frame, Vector

ObjectId = int | str
MAX_OBJECTS = 100_000


@dataclass(frozen=True)
class SceneObject:
    """One object as the user knows it: in the id, units and axes of the scene's file."""

    id: ObjectId
    label: str | None
    center: Vector
    size: Vector
    yaw: float = 0.0
    color: Vector | None = None
    score: float | None = None

    @property
    def name(self) -> str:
        return f"{self.label or 'object'} [{self.id}]"


@dataclass(frozen=True, eq=False)
class Points:
    """The scan behind a scene, in metres with z up."""

    xyz: np.ndarray  # [P, 3]
    colors: np.ndarray | None = None  # [P, 3] uint8
    faces: np.ndarray | None = None  # [F, 3], where the scan is a mesh
    members: Sequence[np.ndarray] = ()  # for each object, the indices of its points; they may overlap
    from_scan: np.ndarray | None = None  # [4, 4], from the raw scan or its frames' world to `xyz`


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """Build one with `Scene.load` or `Scene.from_arrays`.

    The arrays are in metres with z up; `objects` gives the same in the file's own `frame`.
    Inside the package an object is named by its row, and only users see `ids`.
    """

    scene_id: str
    ids: tuple[ObjectId, ...]
    labels: tuple[str | None, ...]
    centers: np.ndarray  # [N, 3]
    sizes: np.ndarray  # [N, 3], along the box's own axes
    yaws: np.ndarray  # [N]
    colors: np.ndarray  # [N, 3], 0 to 255; NaN where unknown
    scores: np.ndarray  # [N]; NaN where unknown
    frame: Frame = field(default_factory=Frame)
    features: Mapping[str, np.ndarray] = field(default_factory=dict)  # by name, each [N, ...]
    points: Points | None = None

    @classmethod
    def load(
        cls, path: str | Path, *, scene_id: str | None = None, units: str | None = None, up: str | None = None
    ) -> "Scene":
        """Read any supported file. `scene_id` picks one of many; `units` and `up` override the file's."""
        from slim3d.scene.readers import read_scene

        return read_scene(Path(path), scene_id=scene_id, units=units, up=up)

    def save(self, path: str | Path) -> None:
        """Write the scene format in the scene's own frame; points and features go to a file beside it."""
        from slim3d.scene.readers.native import write_scene

        write_scene(self, Path(path))

    @classmethod
    def from_arrays(
        cls,
        centers: ArrayLike,
        sizes: ArrayLike,
        labels: Sequence[str | None] | None = None,
        *,
        ids: Sequence[ObjectId] | None = None,
        yaws: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        scores: ArrayLike | None = None,
        features: Mapping[str, np.ndarray] | None = None,
        points: Points | None = None,
        scene_id: str = "scene",
        units: str = "m",
        up: str = "z",
    ) -> "Scene":
        """Check the columns of a scene, given in `units` with `up` upward, and convert them."""
        frame, where = Frame(units, up), f"Scene {scene_id!r}"
        count = len(np.atleast_1d(np.asarray(centers, dtype=object)))
        if not 0 < count <= MAX_OBJECTS:
            raise InputError(f"{where} has {count:,} objects; it needs from 1 to {MAX_OBJECTS:,}.")

        def column(name: str, given: Any, default: float, *tail: int) -> np.ndarray:
            try:
                values = np.full((count, *tail), default) if given is None else np.array(given, dtype=float)
            except (TypeError, ValueError) as error:
                raise InputError(f"{where}: {name} must be an array of numbers ({error}).") from error
            if values.shape != (count, *tail):
                raise InputError(f"{where}: {name} has shape {values.shape}, not {(count, *tail)}.")
            return values

        plain_ids = range(count) if ids is None else (i if isinstance(i, str) else int(i) for i in ids)
        names = [None] * count if labels is None else labels
        scene = cls(
            scene_id,
            tuple(plain_ids),
            tuple(" ".join(normalize("NFC", str(label or "")).split()) or None for label in names),
            column("centers", centers, np.nan, 3),
            column("sizes", sizes, np.nan, 3),
            column("yaws", yaws, 0.0),
            column("colors", colors, np.nan, 3),
            column("scores", scores, np.nan),
            frame,
            features or {},
            points,
        )
        scene._check(where)
        return replace(scene, centers=frame.points_in(scene.centers), sizes=frame.sizes_in(scene.sizes))

    def _check(self, where: str) -> None:
        for name in ("ids", "labels"):
            if (given := len(getattr(self, name))) != len(self):
                raise InputError(f"{where} has {len(self)} objects but {given} {name}.")
        repeated, times = Counter(map(str, self.ids)).most_common(1)[0]
        if times > 1:
            raise InputError(f"{where}: {times} objects have the id {repeated}.")
        known_color = ((self.colors >= 0) & (self.colors <= 255)).all(1)
        faults = {
            "a center that is not finite": ~np.isfinite(self.centers).all(1),
            "a size that is not finite": ~np.isfinite(self.sizes).all(1),
            "a negative size": (self.sizes < 0).any(1),
            "a yaw that is not finite": ~np.isfinite(self.yaws),
            "a color outside 0 to 255": ~known_color & ~np.isnan(self.colors).all(1),
            "an infinite score": np.isinf(self.scores),
        }
        for fault, rows in faults.items():
            if rows.any():
                raise InputError(f"{where}: {self.name(int(rows.argmax()))} has {fault}.")

    def __len__(self) -> int:
        return len(self.centers)

    def __repr__(self) -> str:
        return f"Scene({self.scene_id!r}, {len(self)} objects)"

    def _repr_png_(self) -> bytes | None:
        from slim3d.display import notebook_picture

        return notebook_picture(lambda pictures: pictures.draw_scene(self))

    def name(self, row: int) -> str:
        """How an object is printed: `chair [5]`."""
        return f"{self.labels[row] or 'object'} [{self.ids[row]}]"

    def row_of(self, object_id: ObjectId) -> int:
        if (row := self._rows.get(str(object_id))) is None:
            some = ", ".join(map(str, self.ids[:12])) + (", ..." if len(self) > 12 else "")
            raise InputError(f"Scene {self.scene_id!r} has no object with id {object_id}. Its ids: {some}")
        return row

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {str(object_id): row for row, object_id in enumerate(self.ids)}

    @cached_property
    def objects(self) -> tuple[SceneObject, ...]:
        centers, sizes = self.frame.points_out(self.centers), self.frame.sizes_out(self.sizes)
        return tuple(
            SceneObject(
                self.ids[row],
                self.labels[row],
                _tidy(centers[row]),
                _tidy(sizes[row]),
                float(self.yaws[row]),
                None if np.isnan(self.colors[row, 0]) else _tidy(self.colors[row]),
                None if np.isnan(self.scores[row]) else float(self.scores[row]),
            )
            for row in range(len(self))
        )

    def select(self, rows: ArrayLike) -> "Scene":
        """The objects in `rows`, in that order."""
        rows = np.asarray(rows, dtype=int)
        points = self.points
        if points is not None and len(points.members):
            points = replace(points, members=[points.members[row] for row in rows])
        return Scene(
            self.scene_id,
            tuple(self.ids[row] for row in rows),
            tuple(self.labels[row] for row in rows),
            self.centers[rows],
            self.sizes[rows],
            self.yaws[rows],
            self.colors[rows],
            self.scores[rows],
            self.frame,
            {name: values[rows] for name, values in self.features.items()},
            points,
        )

    def keep_top(self, count: int) -> "Scene":
        """The `count` objects with the highest scores, or without scores the largest, in their order."""
        if count < 1:
            raise InputError(f"--keep-top must be at least 1, not {count}.")
        ranked = np.lexsort((-self.sizes.prod(1), -np.nan_to_num(self.scores, nan=np.inf)))
        return self.select(np.sort(ranked[:count]))

    def to_json(self, own_frame: bool = False) -> dict[str, Any]:
        """The scene format: in metres with z up, or in the scene's `own_frame`, which it then names."""
        objects = self.objects if own_frame else replace(self, frame=Frame()).objects
        rows = [{k: v for k, v in vars(o).items() if v is not None and (k != "yaw" or v)} for o in objects]
        return {"scene_id": self.scene_id, **(vars(self.frame) if own_frame else {}), "objects": rows}


def _tidy(vector: np.ndarray) -> Vector:
    """Drop the last digits, which a change of units and back disturbs."""
    x, y, z = (float(f"{value:.14g}") + 0.0 for value in vector)
    return x, y, z
