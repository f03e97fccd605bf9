"""ScanRefer (Chen et al., 2020): find the one object that a description fits."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from slim3d.tasks.benchmarks.benchmark import Benchmark, Split
from slim3d.tasks.benchmarks.classes import OTHERS
from slim3d.tasks.benchmarks.downloads import LABEL_MAP, Row, Text, Wanted, json_rows
from slim3d.tasks.example import Example

SOURCE = "https://github.com/daveredrum/ScanRefer"


class Description(Row):
    object_id: int
    object_name: Text
    ann_id: str
    description: Text

    @property
    def label(self) -> str:
        return self.object_name.replace("_", " ").lower()


def subsets(rows: Sequence[Description], classes: Mapping[str, int]) -> dict[str, str]:
    """By "SCENE|OBJECT": "unique" if no other *described* object of the scene has its class."""
    kinds = {f"{r.scene_id}|{r.object_id}": (r.scene_id, classes.get(r.label, OTHERS)) for r in rows}
    counts = Counter(kinds.values())
    return {key: "unique" if counts[kind] == 1 else "multiple" for key, kind in kinds.items()}


def build(rows: Sequence[Description], split: Split) -> Iterator[Example]:
    subset = subsets(rows, split.classes)
    for row in rows:
        room, key = split.rooms[row.scene_id], f"{row.scene_id}-{row.object_id}-{row.ann_id}"
        if split.hidden:
            names = {"object_id": str(row.object_id), "ann_id": row.ann_id}
            yield Example(room.seen, "find", (row.description,), key=key, truth={"submit": names})
            continue
        target, good = room.match(row.object_id)
        if good or not split.training:
            truth = {
                "boxes": room.boxes([row.object_id]),
                "label": row.label,
                "subsets": [subset[f"{row.scene_id}|{row.object_id}"]],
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
