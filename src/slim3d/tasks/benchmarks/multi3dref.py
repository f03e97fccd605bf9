"""Multi3DRefer (Zhang et al., 2023): find every object that a description fits, which may be none."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

from slim3d.tasks.benchmarks.benchmark import Benchmark, Split
from slim3d.tasks.benchmarks.downloads import Row, Text, Wanted, json_rows
from slim3d.tasks.example import Example, some_objects

SOURCE = "https://github.com/3dlg-hcvc/M3DRef-CLIP"


class Description(Row):
    description: Text
    object_ids: list[int]
    eval_type: Literal["zt_w_d", "zt_wo_d", "st_w_d", "st_wo_d", "mt"]


def build(rows: Sequence[Description], split: Split) -> Iterator[Example]:
    for row in rows:
        room = split.rooms[row.scene_id]
        targets = sorted({target for target, good in map(room.match, row.object_ids) if good})
        if len(targets) == len(row.object_ids) or not split.training:
            yield Example(
                room.seen,
                "find_all",
                (row.description,),
                some_objects(targets),
                key=row.scene_id,
                roles=room.roles(targets),
                truth={"boxes": room.boxes(row.object_ids), "subsets": [row.eval_type]},
            )


BENCHMARK = Benchmark(
    {split: [Wanted(f"multi3drefer_{split}.json", SOURCE)] for split in ("train", "val")},
    partial(json_rows, Description),
    build,
)
