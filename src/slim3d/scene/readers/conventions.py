"""The units and up axis of a file that does not state them: metres and z, unless its objects deny it."""

from collections.abc import Callable

import numpy as np

from slim3d.errors import InputError
from slim3d.progress import note
from slim3d.scene.frame import METRES
from slim3d.scene.scene import Scene

# The usual longest side, in metres.
_LONGEST = {
    **dict.fromkeys(("bed", "couch", "sofa", "door"), 2.0),
    **dict.fromkeys(("table", "desk", "window", "bookshelf", "refrigerator", "bathtub", "cabinet"), 1.45),
    **dict.fromkeys(("chair", "toilet", "tv", "stool"), 0.85),
    **dict.fromkeys(("nightstand", "monitor", "sink", "pillow", "lamp"), 0.6),
}
_STANDING = {"bed", "couch", "sofa", "door", "table", "desk", "chair", "toilet", "stool", "nightstand"}
_LEVEL = {"floor", "ceiling", "rug", "carpet"}
_UPRIGHT = {"wall", "door", "window", "picture", "curtain", "whiteboard", "mirror"}
_TYPICAL = (0.2, 4.5)  # what the middle object's longest side may be, in metres
_LARGEST_IN_METRES, _TALLEST_ROOM = 12.0, 4.5


def settled(build: Callable[[str, str], Scene], units: str | None, up: str | None) -> Scene:
    """The scene that `build(units, up)` makes, with what is not given inferred, or else refused."""
    scene = build(units or "m", up or "z")
    if units is None and (unit := _units(scene)) != "m":
        note(f"Scene {scene.scene_id!r} is read in {unit}, from its objects' sizes. --units overrides this.")
        scene = build(unit, up or "z")
    if up is None and _is_y_up(scene, turned := build(scene.frame.units, "y")):
        note(f"Scene {scene.scene_id!r} is read with y up, from how its objects stand. --up overrides this.")
        return turned
    return scene


def _kinds(scene: Scene) -> list[str]:
    """Each label's last word: an office chair is a chair."""
    return [(label or "").lower().rpartition(" ")[2] for label in scene.labels]


def _units(scene: Scene) -> str:
    longest = scene.sizes.max(1)
    if not longest.any():
        return "m"
    middle = float(np.median(longest[longest > 0]))
    ratios = [
        side / _LONGEST[kind] for kind, side in zip(_kinds(scene), longest, strict=True) if kind in _LONGEST
    ]
    ratio = float(np.median(ratios)) if ratios else 0.0
    like_feet = len(ratios) >= 2 and np.quantile(ratios, 0.25) > 1.8 and middle > 2
    if middle <= _LARGEST_IN_METRES and not like_feet:
        return "m"
    possible = [
        u for u, metres in METRES.items() if u != "m" and _TYPICAL[0] <= middle * metres <= _TYPICAL[1]
    ]
    likely = [units for units in possible if 0.7 < ratio * METRES[units] < 1.25]
    likely = likely or (possible if possible == ["mm"] else [])
    if len(likely) != 1 or likely == ["ft"]:  # three times too large may as well be carelessly typed
        raise InputError(
            f"Scene {scene.scene_id!r} seems not to be in metres: its objects are about {middle:,.0f} long. "
            f"Give --units ({' or '.join(likely or possible) or ', '.join(METRES)}), or --units m if it is."
        )
    return likely[0]


def _is_y_up(z_up: Scene, y_up: Scene) -> bool:
    if np.ptp(z_up.centers[:, 2]) < 0.05:  # a floor plan
        return False
    z_odd, y_odd = _oddity(z_up), _oddity(y_up)
    if z_odd >= 0.2 and z_odd > 3 * y_odd:
        return True
    (z_height, z_grounded), (y_height, y_grounded) = _stance(z_up), _stance(y_up)
    grounded = (
        y_height < min(z_height, _TALLEST_ROOM)
        and y_grounded > (1.2 if z_height > _TALLEST_ROOM else 3) * z_grounded
    )
    if len(z_up) >= 4 and z_odd >= y_odd and (grounded or z_odd > y_odd + 0.15):
        raise InputError(
            f"Scene {z_up.scene_id!r} may have y up: read with z up, its objects do not rest on one level. "
            "Give --up y, or --up z if z is up."
        )
    return False


def _oddity(scene: Scene) -> float:
    """From 0 to 1: how much floors stand on edge, and furniture floats, if the scene is read this way."""
    kinds, bottoms = _kinds(scene), scene.centers[:, 2] - scene.sizes[:, 2] / 2
    level = scene.sizes[[kind in _LEVEL for kind in kinds]]
    signs = [*(level[:, 2] > 2 * level[:, :2].min(1) + 0.2)] * 3
    upright = scene.sizes[[kind in _UPRIGHT for kind in kinds]]
    signs += [*(2 * upright[:, 2] < upright[:, :2].min(1))]
    standing = np.sort(bottoms[[kind in _STANDING for kind in kinds]])
    if len(standing) > 1:
        slack = 0.45 if len(scene) > 5 else 1.1  # in a few typed objects, a stool may well be on a table
        together = (np.searchsorted(standing, standing + slack) - np.arange(len(standing))).max()
        signs += [False] * (together - 1) + [True] * (len(standing) - together)
    return float(np.mean(signs)) if signs else 0.0


def _stance(scene: Scene) -> tuple[float, float]:
    """The scene's height, and the share of its objects that reach its lowest level."""
    bottoms, tops = (scene.centers[:, 2] + sign * scene.sizes[:, 2] / 2 for sign in (-1, 1))
    return float(tops.max() - bottoms.min()), float(np.mean(bottoms < bottoms.min() + 0.25))
