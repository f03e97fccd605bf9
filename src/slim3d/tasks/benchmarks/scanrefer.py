"""ScanRefer (Chen et al., 2020): find the one object that a description fits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from slim3d.tasks.benchmarks.benchmark import Benchmark, Split
from slim3d.tasks.benchmarks.classes import OTHERS
from slim3d.tasks.benchmarks.downloads import LABEL_MAP, Row, Wanted, json_rows
from slim3d.tasks.example import Example

SOURCE = "https://github.com/daveredrum/ScanRefer"


class Description(Row):
    object_id: int
    object_name: str
    ann_id: str
    description: str

    @property
    def label(self) -> str:
        return self.object_name.replace("_", " ")


def build(rows: Sequence[Description], split: Split) -> Iterator[Example]:
    # An object is unique if no other *described* object of its scene has its class.
    classes = {(row.scene_id, row.object_id): split.classes.get(row.label, OTHERS) for row in rows}
    counts = Counter((scene_id, kind) for (scene_id, _), kind in classes.items())
    for row in rows:
        room, key = split.rooms[row.scene_id], f"{row.scene_id}-{row.object_id}-{row.ann_id}"
        if split.hidden:
            names = {"object_id": str(row.object_id), "ann_id": row.ann_id}
            yield Example(room.seen, "find", (row.description,), key=key, truth={"submit": names})
            continue
        target, good = room.match(row.object_id)
        if good or not split.training:
            unique = counts[row.scene_id, classes[row.scene_id, row.object_id]] == 1
            truth = {
                "boxes": room.boxes([row.object_id]),
                "label": row.label,
                "subsets": ["unique" if unique else "multiple"],
            }
            yield room.grounding(key, row.description, target, truth)


BENCHMARK = Benchmark(
    {
        split: [Wanted(f"ScanRefer_filtered_{split}.json", SOURCE, (f"ScanRefer_filtered_{split}_*.json",))]
        for split in ("train", "val", "test")
    },
    partial(json_rows, Description),
    build,
    needs=[LABEL_MAP],
    hidden=["test"],
)
