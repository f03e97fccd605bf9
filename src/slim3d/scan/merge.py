"""From the sightings of many views to objects, each of them once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from slim3d.scan.classes import size_fit
from slim3d.scan.lift import Look
from slim3d.scan.room import Room
from slim3d.scene.boxes import aligned_sizes, box_iou

_AGREEMENT = 0.35
_HABIT = 0.7
_VOTES = (0.35, 0.5, 0.65, 0.8)


@dataclass(eq=False)
class Found:
    label: str
    score: float
    patches: np.ndarray  # [S] bool
    views: set[int]  # where it was found


def merge(room: Room, looks: list[Look], classes: tuple[str, ...], min_score: float) -> list[Found]:
    sightings = [sighting for look in looks for sighting in look.sightings]
    if not sightings:
        return []
    views = np.repeat(np.arange(len(looks)), [len(look.sightings) for look in looks])
    seen, chances = np.array([look.seen for look in looks]), np.array([s.chances for s in sightings])
    columns, ends = [s.patches for s in sightings], np.cumsum([0, *(len(s.patches) for s in sightings)])
    held = sparse.csr_array((np.ones(ends[-1]), np.concatenate(columns), ends), (len(views), len(room.areas)))
    # A detector falls back on a few classes for whatever it cannot make out; a rarer word says more.
    habit = (chances.sum(0) + 10) ** _HABIT
    candidates = []
    groups = _groups(held, seen, views, room.areas)
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        best = np.zeros((len(looks), len(classes)))
        np.maximum.at(best, views[rows], chances[rows])
        readings = []
        # Each likely class has its own outlines, from generous to tight. Size decides between them.
        for kind in np.argsort(-best.sum(0) / habit)[:5]:
            weights, name = chances[rows, kind], classes[kind]
            share = weights @ held[rows] / (weights @ seen[views[rows]] + 0.1 * weights.sum() + 1e-9)
            for vote in _VOTES:
                if not (patches := share > vote).any():
                    break
                support = best[:, kind].sum() * _fit(room, name, patches) * (1 - vote / 4)
                # Of the views that could have found it, how many did? One alone is never quite convincing.
                occasions = (seen[:, patches] @ room.areas[patches]).sum() / room.areas[patches].sum()
                score = support / (support + 1 + 0.1 * occasions)
                sure = set(np.flatnonzero(best[:, kind] > 0.5 * best[:, kind].max()).tolist())
                readings.append((support / habit[kind], Found(name, float(score), patches, sure)))
        readings = [reading for reading in readings if reading[1].score >= min_score]
        candidates += sorted(readings, key=lambda reading: -reading[0])[:1]
    return _distinct(room, [found for _, found in sorted(candidates, key=lambda reading: -reading[0])])


def _fit(room: Room, name: str, patches: np.ndarray, whole: bool = True) -> float:
    return float(size_fit((name,), room.box(room.points_of(patches))[0], room.floor, whole)[0])


def _overlap(room: Room, *pair: Found) -> float:
    boxes, yaws = map(
        np.array, zip(*(room.box(room.points_of(found.patches)) for found in pair), strict=True)
    )
    boxes[:, 3:] = aligned_sizes(boxes[:, 3:], yaws)
    return float(box_iou(boxes[:1], boxes[1:])[0, 0])


def _groups(held: sparse.csr_array, seen: np.ndarray, views: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Number the sightings so that those agree which hold the same patches, of those that both views show."""
    if len(views) == 1:
        return np.zeros(1, int)
    weighted = held * areas
    shared, in_view = (weighted @ held.T).toarray(), (weighted @ seen.T)[:, views]
    # A sliver in common proves little, so at least part of the larger sighting counts against it.
    sizes = shared.diagonal()
    union = np.maximum(in_view + in_view.T - shared, 0.3 * np.maximum.outer(sizes, sizes))
    tree = linkage(squareform(1 - shared / union, checks=False), "average")
    return fcluster(tree, 1 - _AGREEMENT, "distance")


def _distinct(room: Room, candidates: list[Found]) -> list[Found]:
    """Best first: join fragments of one object, and drop second opinions about the same surface."""
    kept: list[Found] = []
    for new in candidates:
        area = room.areas[new.patches].sum()
        for old in kept:
            shared, other = room.areas[new.patches & old.patches].sum(), room.areas[old.patches].sum()
            if new.label == old.label:
                # Neighbours are found side by side in one view; fragments are found in different ones.
                apart = len(new.views & old.views) > 0.3 * min(len(new.views), len(old.views))
                adjoining = not apart and (room.touching @ new.patches)[old.patches].any()
                if adjoining and _fit(room, new.label, new.patches | old.patches, whole=False) > 0.8:
                    old.patches, old.views = old.patches | new.patches, old.views | new.views
                    break
                if shared > 0.3 * min(area, other) or _overlap(room, new, old) > 0.25:
                    break
            part = area < 0.3 * other and new.score > 0.55 * old.score  # a chair in its table's boxes
            if shared > 0.4 * area and not part:
                break
        else:
            kept.append(new)
    taken = np.zeros(len(room.areas), bool)
    for found in sorted(kept, key=lambda found: room.areas[found.patches].sum()):
        found.patches, taken = found.patches & ~taken, taken | found.patches
    return [found for found in kept if found.patches.any()]
