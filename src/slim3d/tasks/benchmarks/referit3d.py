"""ReferIt3D (Achlioptas et al., 2020): Nr3D's and Sr3D's sentences, and Nr3D's turned into captions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from pydantic import Field

from slim3d.tasks.benchmarks.benchmark import Benchmark, Split
from slim3d.tasks.benchmarks.downloads import SCENE_LISTS, Row, Text, Wanted, csv_rows
from slim3d.tasks.example import Example

SOURCE = "https://referit3d.github.io"
VIEW_WORDS = {
    "front",
    "behind",
    "back",
    "right",
    "left",
    "facing",
    "leftmost",
    "rightmost",
    "looking",
    "across",
}
CAPTION_REQUESTS = (
    ("Tell ", " apart from the objects around it."),
    ("Where is ", ", among the things near it?"),
    ("Say how to find ", " from what is nearby."),
    ("Place ", " in relation to its neighbours."),
)


class Utterance(Row):
    scene_id: str = Field(alias="scan_id")
    target_id: int
    utterance: Text
    stimulus_id: str = Field(pattern=r"^[^-]+-[^-]+-\d+-")  # scene, class, how many of the class, ...
    tokens: str | None = None  # Python lists, as text
    anchor_ids: str | None = None
    reference_type: str | None = None
    mentions_target_class: bool = True
    correct_guess: bool | None = None

    def subsets(self) -> list[str]:
        if self.tokens:
            words = [word.strip(" '\"") for word in self.tokens.strip("[]").split(",")]
        else:
            words = re.findall(r"\w+", self.utterance.lower())
        return [
            "easy" if int(self.stimulus_id.split("-")[2]) <= 2 else "hard",
            "view-dependent" if VIEW_WORDS.intersection(words) else "view-independent",
            *(["official"] if self.mentions_target_class and self.correct_guess else []),
            *([self.reference_type] if self.reference_type else []),
        ]


def build_grounding(rows: Sequence[Utterance], split: Split) -> Iterator[Example]:
    for row in rows:
        room = split.rooms[row.scene_id]
        target, _ = room.match(row.target_id)
        truth = {"boxes": room.boxes([row.target_id]), "label": room.seen.labels[target]}
        example = room.grounding(row.stimulus_id, row.utterance, target, truth | {"subsets": row.subsets()})
        anchors = [room.match(anchor)[0] for anchor in re.findall(r"\d+", row.anchor_ids or "")]
        yield replace(example, roles={**example.roles, "anchor": anchors}) if anchors else example


def build_captions(rows: Sequence[Utterance], split: Split) -> Iterator[Example]:
    for row in rows:
        room = split.rooms[row.scene_id]
        target, good = room.match(row.target_id)
        if good:
            before, after = split.random.choice(CAPTION_REQUESTS)
            text = (before, target, after)
            yield Example(room.seen, "describe", text, (row.utterance,), verbatim=True, key=row.stimulus_id)


def _grounding(name: str) -> Benchmark:
    return Benchmark(
        {"listed": [Wanted(f"{name}.csv", SOURCE, (f"{name}_train*.csv", f"{name}_test*.csv"))]},
        partial(csv_rows, Utterance, column="scan_id"),
        build_grounding,
        needs=list(SCENE_LISTS.values()),
        listed_as={"train": "train", "val": "test"},
        true_boxes=True,
    )


NR3D, SR3D = _grounding("nr3d"), _grounding("sr3d")
NR3D_CAPTION = replace(
    NR3D, build=build_captions, listed_as={"train": "train"}, true_boxes=False, auxiliary=True
)
