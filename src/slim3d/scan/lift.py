"""From boxes in one picture to patches of the room."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from slim3d.scan.classes import size_fit
from slim3d.scan.room import Room
from slim3d.scene.views import View

_SEEN, _INSIDE = 0.15, 0.7  # the share of a patch that must show, and of that the share in the box
_LENIENCE = 0.25  # one view's patches include strays, which the other views will outvote


@dataclass(frozen=True, eq=False)
class Sighting:
    patches: np.ndarray  # indices
    chances: np.ndarray  # [classes]


@dataclass(frozen=True, eq=False)
class Look:
    """All that is kept of a view."""

    seen: np.ndarray  # [S] bool, the patches that it shows
    sightings: list[Sighting]


def lift(room: Room, view: View, boxes: np.ndarray, chances: np.ndarray, classes: tuple[str, ...]) -> Look:
    """In each box, the connected patches that lie within it and fill it best.

    What stands behind or in front of an object mostly reaches out of its box, or does not touch it.
    """
    index, pixels = view.visible(room.xyz, tolerance=0.04)
    patches, count = room.patches[index], len(room.areas)
    shown = np.bincount(patches, minlength=count)
    seen = shown >= _SEEN * room.areas
    loose, walls = seen & ~room.built_of("floor", "ceiling"), room.built_of("wall")
    spread = view.depth[pixels[:, 1], pixels[:, 0]] ** -2.0  # of a point, in the picture
    sightings = []
    for box, chance in zip(boxes, chances, strict=True):
        offset = np.abs(pixels - (box[:2] + box[2:]) / 2) / ((box[2:] - box[:2]) / 2 * 1.05 + 3)
        inside = np.flatnonzero(np.maximum(*offset.T) <= 1)
        weight = np.bincount(patches[inside], spread[inside] * (1.2 - (offset[inside] ** 2).mean(1)), count)
        held = loose & (np.bincount(patches[inside], minlength=count) >= _INSIDE * shown)
        if weight[held & ~walls].sum() > 0.3 * weight[held].sum():
            held &= ~walls  # else it is something flat on a wall
        if not held.any():
            continue
        chosen = np.flatnonzero(held)
        _, parts = connected_components(room.touching[chosen][:, chosen], directed=False)
        chosen = chosen[parts == np.bincount(parts, weight[chosen]).argmax()]
        points = inside[np.isin(patches[inside], chosen)]
        filled = np.ptp(pixels[points], axis=0).prod() / max((box[2:] - box[:2]).prod(), 1)
        chance = chance * size_fit(classes, room.box(index[points])[0], room.floor, whole=False) ** _LENIENCE
        if filled > 0.3 and chance.max() > 0.05:
            sightings.append(Sighting(chosen, chance))
    return Look(seen, sightings)
