"""What every benchmark's module provides, and what it is given."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any, TypeVar

import numpy as np

from slim3d.scene import ObjectId, Scene
from slim3d.scene.boxes import aligned_boxes, box_iou
from slim3d.tasks.benchmarks.downloads import Wanted
from slim3d.tasks.example import Example, one_object

TRAINING_IOU = 0.5  # a proposal that overlaps its true box less than this teaches nothing
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Room:
    """One scan: the objects that a model sees, and the annotated ones. They may be the same."""

    seen: Scene
    truth: Scene

    @cached_property
    def true_boxes(self) -> np.ndarray:
        return aligned_boxes(self.truth)

    @cached_property
    def overlaps(self) -> np.ndarray:
        """IoU, `[true, seen]`."""
        return box_iou(self.true_boxes, aligned_boxes(self.seen))

    def boxes(self, true_ids: Iterable[ObjectId]) -> list[list[float]]:
        return [self.true_boxes[self.truth.row_of(true_id)].tolist() for true_id in true_ids]

    def match(self, true_id: ObjectId) -> tuple[int, bool]:
        """The seen object that overlaps a true one most, and whether that is enough to train on."""
        row = self.truth.row_of(true_id)
        if self.seen is self.truth:
            return row, True
        best = int(self.overlaps[row].argmax())
        return best, bool(self.overlaps[row, best] >= TRAINING_IOU)

    def roles(self, targets: Sequence[int]) -> dict[str, Sequence[int]]:
        labels = {self.seen.labels[row] for row in targets} - {None}
        peers = [row for row, label in enumerate(self.seen.labels) if label in labels]
        return {"target": targets} | ({"peer": peers} if peers else {})

    def grounding(self, key: str, description: str, row: int, truth: Mapping[str, Any]) -> Example:
        text, answer = (description,), one_object(row)
        return Example(self.seen, "find", text, answer, key=key, roles=self.roles([row]), truth=truth)


@dataclass(frozen=True)
class Split:
    """The setting in which a benchmark's rows become examples."""

    rooms: Mapping[str, Room]
    training: bool  # then rows without a good proposal are dropped, and each answer is an example
    hidden: bool  # then the answers and true boxes are the test server's secret
    classes: Mapping[str, int]  # ScanRefer's class of each ScanNet label
    random: Random


@dataclass(frozen=True)
class Benchmark:
    # By split, its files. Under "listed" is one table that ScanNet's scene lists divide.
    files: Mapping[str, Sequence[Wanted]]
    read: Callable[..., Sequence[Any]]  # from the paths found for each of a split's files, to rows
    build: Callable[[Sequence[Any], Split], Iterator[Example]]
    needs: Sequence[Wanted] = ()  # in every split
    listed_as: Mapping[str, str] | None = None  # its name for each of ScanNet's lists
    hidden: Sequence[str] = ()
    auxiliary: bool = False  # it is only trained on
    true_boxes: bool = False  # its protocol gives the model the annotated objects
    boxes_scored: bool = True  # its rows name annotated objects, so it needs those as well as proposals


def grouped(items: Iterable[T], key: Callable[[T], Any]) -> dict[Any, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
