"""Point clouds and meshes: PLY, PCD, LAS, LAZ, OBJ, GLB and XYZ."""

import io
import os
import re
import struct
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from slim3d.errors import InputError, needs_extra
from slim3d.files import read_text
from slim3d.scene.surface import sample_mesh, triangle_areas

MAX_POINTS = 100_000_000
_TEXTURE_SAMPLES = 2_000_000
_COLOR_NAMES = (("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))

Columns = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Cloud:
    """A file's points as they stand in it: its units and up axis are not known yet."""

    xyz: np.ndarray  # [P, 3]
    colors: np.ndarray | None = None  # [P, 3] uint8
    faces: np.ndarray | None = None  # [F, 3]
    columns: Columns = field(default_factory=dict)  # every property of the points, by lower-case name


def read_cloud(path: Path) -> Cloud:
    if (reader := CLOUD_READERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path} is not a point cloud or mesh: those end in {', '.join(CLOUD_READERS)}.")
    if not path.is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _cloud(path, *reader(path))
    except InputError:
        raise
    except Exception as error:  # the libraries raise errors of every kind on a damaged file
        kind = path.suffix[1:].upper()
        raise InputError(f"{path} is not a whole {kind} file: {error or type(error).__name__}") from error


def _cloud(path: Path, columns: Columns, faces: np.ndarray | None) -> Cloud:
    columns = {name.lower().removeprefix("scalar_"): values for name, values in columns.items()}
    if not {"x", "y", "z"} <= set(columns):
        raise InputError(f"{path} holds no points: it has no x, y and z.")
    xyz = np.stack([columns[axis] for axis in "xyz"], axis=1).astype(float)
    _check_count(path, len(xyz))
    if faces is not None and len(faces) and not 0 <= faces.min() <= faces.max() < len(xyz):
        raise InputError(f"{path} has a face whose corner is not one of its {len(xyz):,} vertices.")
    finite = (np.abs(xyz) < 1e12).all(1)  # scanners write NaN where a ray hit nothing
    if not finite.any():
        raise InputError(f"{path} holds no points.")
    if not finite.all():
        xyz, columns = xyz[finite], {name: values[finite] for name, values in columns.items()}
        faces = None if faces is None else (np.cumsum(finite) - 1)[faces[finite[faces].all(1)]]
    return Cloud(xyz, _colors(columns), faces if faces is not None and len(faces) else None, columns)


def _colors(columns: Columns) -> np.ndarray | None:
    for names in _COLOR_NAMES:
        if set(names) <= set(columns):
            colors = np.nan_to_num(np.stack([columns[name] for name in names], axis=1))
            most = colors.max()
            scale = 255 if most <= 1 and colors.dtype.kind == "f" else 1 / 257 if most > 255 else 1
            return (colors * scale).round().clip(0, 255).astype(np.uint8) if most > 0 else None
    return None


def _check_count(path: Path, count: int, least_bytes: int = 0) -> None:
    """Refuse what a header claims before memory is set aside for it."""
    if count > MAX_POINTS:
        raise InputError(
            f"{path} claims {count:,} points or faces; the limit is {MAX_POINTS:,}. Thin it first."
        )
    if least_bytes > (size := path.stat().st_size):
        raise InputError(f"{path} is cut short: it claims {count:,} points or faces, but has {size:,} bytes.")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 16)


def _named(table: np.ndarray) -> Columns:
    return {name: np.asarray(table[name]) for name in table.dtype.names or ()}


def _ply(path: Path) -> tuple[Columns, np.ndarray | None]:
    with needs_extra("scans"):
        from plyfile import PlyData, PlyElementParseError

    header = _head(path).partition(b"end_header")[0]
    for count in map(int, re.findall(rb"element\s+\S+\s+(\d+)", header)):
        _check_count(path, count, least_bytes=count)
    corners = ("vertex_indices", "vertex_index")
    if re.search(rb"format\s+ascii", header):
        ply = PlyData.read(io.StringIO(re.sub(r"\n\s*\n", "\n", read_text(path))))
    else:
        try:  # a hundred times faster, if every face is a triangle
            ply = PlyData.read(os.fspath(path), known_list_len={"face": dict.fromkeys(corners, 3)})
        except PlyElementParseError:
            ply = PlyData.read(os.fspath(path))
    faces = _named(ply["face"].data) if "face" in ply else {}
    polygons = next((faces[name] for name in corners if name in faces), np.zeros((0, 3)))
    if polygons.ndim == 1:
        polygons = np.array([(p[0], p[i], p[i + 1]) for p in polygons for i in range(1, len(p) - 1)])
    return _named(ply["vertex"].data) if "vertex" in ply else {}, polygons.astype(int).reshape(-1, 3)


def _pcd(path: Path) -> tuple[Columns, None]:
    with needs_extra("scans"):
        from pypcd4 import PointCloud

    head = _head(path)
    for count in map(int, re.findall(rb"(?m)^(?:POINTS|COUNT)((?: +\d+))", head)):
        _check_count(path, count, least_bytes=count // 10)  # LZF shrinks nothing a hundredfold
    if packed := re.search(rb"(?s)DATA binary_compressed\r?\n(.{8})", head):
        stored, unpacked = struct.unpack("<II", packed[1])
        _check_count(path, unpacked // 64, least_bytes=max(stored, unpacked // 100))
    cloud = PointCloud.from_path(path)
    columns = _named(np.atleast_1d(cloud.pc_data))
    if cloud.pc_data.size != cloud.points:
        raise ValueError(f"it has {cloud.pc_data.size:,} of its {cloud.points:,} points")
    if (rgb := columns.get("rgb", columns.get("rgba"))) is not None:
        # Three bytes in one field. Text files declare it as a float, but may print it as the integer.
        bits = (
            rgb.astype(np.uint32) if rgb.dtype.kind != "f" or rgb.max() >= 1 else rgb.copy().view(np.uint32)
        )
        columns |= {"red": bits >> 16 & 255, "green": bits >> 8 & 255, "blue": bits & 255}
    return columns, None


def _las(path: Path) -> tuple[Columns, None]:
    with needs_extra("scans"):
        import laspy

    records = struct.unpack_from("<I", _head(path), 100)[0]
    _check_count(path, records, least_bytes=54 * records)
    with laspy.open(path, read_evlrs=False, laz_backend=laspy.LazBackend.Lazrs) as file:
        header, count = file.header, file.header.point_count
        size = count // 20 if header.are_points_compressed else count * header.point_format.size
        _check_count(path, count, least_bytes=size)
        if header.are_points_compressed:
            _check_chunks(path, header.offset_to_point_data)
        points = file.read_points(count)
    wanted = {"red", "green", "blue", *points.point_format.extra_dimension_names}
    names = ["x", "y", "z", *wanted.intersection(points.point_format.dimension_names)]
    return {name: np.asarray(points[name]) for name in names}, None


def _check_chunks(path: Path, start: int) -> None:
    """The LAZ library ends the process if it cannot allocate the table of chunks that a file claims."""
    with path.open("rb") as file:
        file.seek(start)
        (table,) = struct.unpack("<q", file.read(8))
        if table <= start:  # a writer that could not seek back put the table's place at the end
            file.seek(-8, os.SEEK_END)
            (table,) = struct.unpack("<q", file.read(8))
        file.seek(table + 4)
        (chunks,) = struct.unpack("<I", file.read(4))
    _check_count(path, chunks, least_bytes=chunks)


def _xyz(path: Path) -> tuple[Columns, None]:
    """Columns of text: named by a first line, or else x y z, then any intensity, colour and normal."""
    lines = [line for line in read_text(path).splitlines() if line.strip(" \t,;")]
    start = next(
        (n for n, line in enumerate(lines) if re.match(r"\s*([-+.\d][-+.\deE]*([\s,;]+|$)){3}", line)), 0
    )
    # A comma is a decimal mark where something else separates the columns.
    comma = "." if re.search(r";|\d,\d+\s+[-+\d]", "".join(lines[start : start + 1])) else " "
    rows = (line.replace(",", comma).replace(";", " ") for line in lines[start:])
    table = np.loadtxt(rows, ndmin=2, comments=("#", "//"))
    names = re.findall(r"\w+", lines[start - 1].lower()) if start else []
    if len(names) == table.shape[1] and {"x", "y", "z"} <= set(names):
        return dict(zip(names, table.T, strict=True)), None
    columns = dict(zip("xyz", table.T, strict=False))
    for first in (4, 3, 6) if table.shape[1] in (7, 10) else (3, 6):
        rgb = table[:, first : first + 3]
        normals = np.allclose(np.linalg.norm(rgb, axis=1), 1, atol=0.02)
        if rgb.shape[1] == 3 and rgb.min() >= 0 and not normals:
            return columns | dict(zip("rgb", rgb.T, strict=True)), None
    return columns, None


def _mesh(path: Path) -> tuple[Columns, np.ndarray | None]:
    """Every part of an OBJ or glTF file, in place. Textured parts become coloured points."""
    with needs_extra("scans"):
        import PIL  # noqa: F401 (without it trimesh drops textures silently)
        import trimesh

    parts: list[Any] = [
        part for part in trimesh.load_scene(path, process=False).dump() if len(getattr(part, "vertices", ()))
    ]
    if not parts:
        raise InputError(f"{path} holds no points.")
    faces = [np.asarray(getattr(part, "faces", np.zeros((0, 3), int))) for part in parts]
    if any(_texture(part) is not None for part in parts):
        areas = np.array([triangle_areas(p.vertices, f).sum() for p, f in zip(parts, faces, strict=True)])
        counts = (areas / areas.sum() * _TEXTURE_SAMPLES).astype(int)
        rows = [_sampled(part, count) for part, count in zip(parts, counts, strict=True) if count]
        joined = None
    else:
        rows = [np.hstack([part.vertices, _vertex_colors(part)]) for part in parts]
        starts = np.cumsum([0, *map(len, rows)])
        joined = np.concatenate([own + start for own, start in zip(faces, starts, strict=False)])
    table = np.concatenate(rows).T
    return dict(zip("xyzrgb", [*table[:3], *table[3:].round().astype(np.uint8)], strict=True)), joined


def _texture(part: Any) -> Any:
    material = getattr(part.visual, "material", None)
    image = getattr(material, "baseColorTexture", getattr(material, "image", None))
    # Where an OBJ's texture is missing, trimesh puts a grey square of two pixels.
    return image if getattr(part.visual, "uv", None) is not None and image and image.width > 2 else None


def _vertex_colors(part: Any) -> np.ndarray:
    """Black where the part has none."""
    from trimesh.visual.color import to_rgba

    visual, colors = part.visual, (0, 0, 0)
    if visual.kind == "texture":
        colors = visual.vertex_attributes.get("color", visual.material.main_color)
    elif visual.kind is not None and len(visual.vertex_colors):
        colors = visual.vertex_colors
    values = np.asarray(colors)
    return np.broadcast_to(
        to_rgba(values // 257 if values.dtype == np.uint16 else values)[..., :3], part.vertices.shape
    )


def _sampled(part: Any, count: int) -> np.ndarray:
    from trimesh.visual.color import uv_to_color

    texture = _texture(part)
    values = _vertex_colors(part) if texture is None else part.visual.uv
    xyz, values = sample_mesh(np.asarray(part.vertices), np.asarray(values), np.asarray(part.faces), count)
    return np.hstack([xyz, values if texture is None else uv_to_color(values, texture)[:, :3]])


CLOUD_READERS: dict[str, Callable[[Path], tuple[Columns, np.ndarray | None]]] = {
    ".ply": _ply,
    ".pcd": _pcd,
    ".las": _las,
    ".laz": _las,
    ".obj": _mesh,
    ".glb": _mesh,
    ".gltf": _mesh,
    ".xyz": _xyz,
    ".pts": _xyz,
}
