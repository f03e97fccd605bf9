"""What is known about the classes of COCO, on which most detectors are trained."""

from functools import cache
from typing import NamedTuple

import numpy as np

_ANY = (0.0, np.inf)


class _Usual(NamedTuple):
    """The least and the most, in metres. `top` is above the floor, and so survives hidden legs."""

    length: tuple[float, float] = _ANY  # the longer side of the footprint
    width: tuple[float, float] = _ANY
    height: tuple[float, float] = _ANY
    top: tuple[float, float] = _ANY


_USUAL = {
    "backpack": _Usual((0.25, 0.65), (0.12, 0.5), (0.15, 0.65)),
    "bag": _Usual((0.2, 0.55), (0, 0.35), (0.1, 0.5)),
    "bed": _Usual((1.7, 2.3), (0.9, 2.2), top=(0.35, 1.3)),
    "bench": _Usual((0.9, 2.2), (0.25, 0.6), top=(0.35, 0.9)),
    "bicycle": _Usual((1.1, 2.0), (0, 0.7), top=(0.7, 1.3)),
    "book": _Usual((0.1, 0.45), (0, 0.35), (0, 0.4)),
    "bottle": _Usual((0, 0.16), height=(0.08, 0.4)),
    "bowl": _Usual((0.1, 0.35), (0.1, 0.35), (0.04, 0.18)),
    "chair": _Usual((0.3, 0.95), top=(0.45, 1.25)),
    "clock": _Usual((0.1, 0.6), (0, 0.2), (0.06, 0.6)),
    "couch": _Usual((1.3, 3.5), (0.7, 2.6), top=(0.6, 1.1)),
    "cup": _Usual((0.04, 0.18), height=(0.03, 0.2)),
    "keyboard": _Usual((0.28, 0.55), (0, 0.25), (0, 0.1)),
    "laptop": _Usual((0.25, 0.5), height=(0, 0.35)),
    "microwave": _Usual((0.4, 0.85), (0, 0.55), (0.22, 0.5), (0.7, 2.1)),
    "mouse": _Usual((0.05, 0.15), height=(0, 0.08)),
    "oven": _Usual((0.4, 1.0), (0, 0.75), (0.22, 1.1)),
    "phone": _Usual((0.06, 0.2), height=(0, 0.2)),
    "plant": _Usual((0.1, 1.3), height=(0.15, 2.3)),
    "refrigerator": _Usual((0.45, 1.1), top=(0.8, 2.1)),
    "remote": _Usual((0.1, 0.25), height=(0, 0.08)),
    "sink": _Usual((0.35, 1.0), (0.25, 0.65), top=(0.75, 1.2)),
    "suitcase": _Usual((0.35, 0.85), (0.15, 0.5), (0.2, 0.9)),
    "table": _Usual((0.5, 3.2), (0.35, 1.4), top=(0.35, 1.2)),
    "teddy bear": _Usual((0.1, 0.7), height=(0.1, 0.8)),
    "toaster": _Usual((0.2, 0.45), (0.12, 0.35), (0.12, 0.3), (0.7, 1.6)),
    "toilet": _Usual((0.55, 0.8), (0.35, 0.55), (0.4, 0.9), (0.4, 0.9)),
    "tv": _Usual((0.4, 1.9), (0, 0.6), (0.25, 1.1), (0.6, 2.8)),
    "vase": _Usual((0.06, 0.35), height=(0.1, 0.7)),
}
_RENAMED = {"cell phone": "phone", "dining table": "table", "handbag": "bag", "potted plant": "plant"}
# Some detectors of COCO spell these as Pascal VOC does.
_RENAMED |= {"diningtable": "table", "pottedplant": "plant", "sofa": "couch", "tvmonitor": "tv"}
ON_THE_FLOOR = frozenset({"bed", "bench", "chair", "couch", "refrigerator", "table", "toilet"})


def indoor_names(names: dict[int, str]) -> dict[int, str]:
    """A detector's classes by index. Of COCO's, only those of rooms: a giraffe indoors is a mistake."""
    names = {index: _RENAMED.get(name.lower(), name.lower()) for index, name in names.items()}
    coco = {"giraffe", "toaster"} <= set(names.values()) and len(names) < 100
    return {index: name for index, name in names.items() if name in _USUAL or not coco}


def size_fit(classes: tuple[str, ...], box: np.ndarray, floor: float, whole: bool) -> np.ndarray:
    """For each class, 1 if `box` could be one of it, falling to 0. Unless `whole`, it may be too small."""
    least, most = _limits(classes)
    measured = np.maximum([box[3:5].max(), box[3:5].min(), box[5], box[2] + box[5] / 2 - floor], 0.01)
    excess = np.maximum(measured / most, least / measured * whole).clip(1)
    return np.exp(-((np.log(excess) / 0.2) ** 2).sum(1))


@cache
def _limits(classes: tuple[str, ...]) -> np.ndarray:
    return np.array([_USUAL.get(name, _Usual()) for name in classes]).transpose(2, 0, 1)
