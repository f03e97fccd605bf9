"""Object alignment, an auxiliary task: say what each annotated object is."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from slim3d.files import read_text
from slim3d.tasks.benchmarks.benchmark import Benchmark, Split
from slim3d.tasks.benchmarks.downloads import SCENE_LISTS, Row
from slim3d.tasks.example import Example

VAGUE = ("wall", "ceiling", "floor", "object", "item")


def read(paths: Sequence[Path]) -> list[Row]:
    return [Row(scene_id=name) for path in paths for name in sorted(read_text(path).split())]


def build(rows: Sequence[Row], split: Split) -> Iterator[Example]:
    for room in (split.rooms[row.scene_id] for row in rows):
        for true_id, label in zip(room.truth.ids, room.truth.labels, strict=True):
            target, good = room.match(true_id)
            if good and label and not any(word in label for word in VAGUE):
                yield Example(
                    room.seen,
                    "ask",
                    ("What kind of thing is ", target, "?"),
                    (target, f" is a {label}."),
                    verbatim=True,
                    key=f"{room.seen.scene_id}-{true_id}",
                )


BENCHMARK = Benchmark({"train": [SCENE_LISTS["train"]]}, read, build, auxiliary=True)
