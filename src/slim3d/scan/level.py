"""Find which way is up in a scan, and how large its unit is."""

import numpy as np
from scipy.spatial.transform import Rotation

from slim3d.errors import InputError
from slim3d.scene.frame import METRES, Frame
from slim3d.scene.surface import local_shape

_PARALLEL = np.cos(np.radians(12))
_LEVEL_ENOUGH = np.cos(np.radians(2))
_CAPTURED_LEVEL = np.cos(np.radians(10))
# Heights of a room that only one of the usual units explains. Feet and inches have to be named.
_HEIGHTS = {"m": (1.0, 5.5), "cm": (200, 550), "mm": (1000, 5500)}


def file_up(name: str) -> np.ndarray:
    return Frame(up=name).points_out((0, 0, 1))


def find_up(xyz: np.ndarray, hint: np.ndarray | None) -> np.ndarray:
    """The floor's normal, for a few ten thousand points spread over a room at any scale.

    It is the one of the room's three axes that is nearest to `hint`. Without a hint it is the axis along
    which the room is clearly thinnest, pointing away from the side where the furniture is.
    """
    normals = local_shape(xyz, 16)[2][:, :, 0]
    first = _commonest(normals)
    across = normals[np.abs(normals @ first) < 0.2]
    second = _commonest(across) if len(across) else np.linalg.svd(first[None])[2][1]
    axes = np.array([_refined(normals, axis) for axis in (first, second, np.cross(first, second))])
    if hint is not None:
        axis = axes[np.abs(axes @ hint).argmax()]
        return axis * np.sign(axis @ hint)
    low, high = np.quantile(xyz @ axes.T, [0.01, 0.99], axis=0)
    place = (xyz @ axes.T - low) / np.maximum(high - low, 1e-9)
    thinnest, next_thinnest = np.argsort(high - low)[:2]
    inner = place[(np.abs(place - 0.5) < 0.42).all(1), thinnest]
    lean = 0.5 - inner.mean() if len(inner) else 0.0
    if (high - low)[thinnest] > 0.85 * (high - low)[next_thinnest] or abs(lean) < 0.03:
        raise InputError("The scan's shape does not show which way is up. Give --up z or --up y.")
    return axes[thinnest] * np.sign(lean)


def _commonest(normals: np.ndarray) -> np.ndarray:
    trials = normals[:: len(normals) // 300 + 1]
    return _refined(normals, trials[(np.abs(trials @ normals.T) > _PARALLEL).sum(1).argmax()])


def _refined(normals: np.ndarray, axis: np.ndarray) -> np.ndarray:
    for _ in range(5):
        cosines = normals @ axis
        axis = 1e-6 * axis + (np.sign(cosines) * (np.abs(cosines) > _PARALLEL)) @ normals
        axis /= np.linalg.norm(axis)
    return axis


def find_units(xyz: np.ndarray, up: np.ndarray) -> str:
    """The unit in which the scan is as high as a room."""
    height = float(np.ptp(np.quantile(xyz @ up, [0.005, 0.995])))
    # Scanners know gravity and scale. A tilted scan was probably made from video, which knows neither.
    if np.abs(up).max() > _CAPTURED_LEVEL:
        for units, (least, most) in _HEIGHTS.items():
            if least <= height <= most:
                return units
    raise InputError(
        f"The scan's scale is unclear: it is {height:.4g} units from floor to top. Give --units "
        f"({', '.join(METRES)}), or --scale in metres per unit, which is {2.5 / max(height, 1e-9):.4g} "
        "if that height is 2.5 m."
    )


def levelling(up: np.ndarray, units: str | float) -> tuple[np.ndarray, Frame | None]:
    """The transform to metres with z up, and the scan's own frame if a scene file can say it.

    `units` is a name, or the metres in one unit.
    """
    for name in ("z", "y"):
        if isinstance(units, str) and up @ file_up(name) > _LEVEL_ENOUGH:
            return Frame(units, name).matrix, Frame(units, name)
    transform = np.eye(4)
    scale = Frame(units).matrix[0, 0] if isinstance(units, str) else units
    transform[:3, :3] = Rotation.align_vectors([0, 0, 1], up)[0].as_matrix() * scale
    return transform, None
