"""Scan2Cap (Chen et al., 2021): describe each object. Its references are ScanRefer's descriptions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from slim3d.scene import Scene
from slim3d.tasks.benchmarks import scanrefer
from slim3d.tasks.benchmarks.benchmark import TRAINING_IOU, Room, Split, grouped
from slim3d.tasks.benchmarks.classes import OTHERS
from slim3d.tasks.example import Example


def bare(caption: str) -> str:
    """A caption without the `sos` and `eos` that some files put round it."""
    return re.sub(r"^\s*sos\b\s*|\s*\beos\s*$", "", caption)


def capitalized(description: str) -> str:
    return " ".join(sentence.capitalize() for sentence in re.split(r"(?<=[.!?])\s+", description))


def claims(room: Room, described: Sequence[int]) -> dict[int, tuple[int, bool]]:
    """Each proposal claims the described object that it overlaps most, which keeps its best claimant.

    By true id: the claimant's row, and whether it is close enough to train on.
    """
    if room.seen is room.truth:
        return {true_id: room.match(true_id) for true_id in described}
    overlaps = room.overlaps[[room.truth.row_of(true_id) for true_id in described]]
    claimed, best = overlaps.argmax(0), overlaps.max(0)
    ranked = sorted(range(len(room.seen)), key=lambda row: (best[row], -row))  # the best is written last
    return {described[claimed[row]]: (row, bool(best[row] >= TRAINING_IOU)) for row in ranked}


def missed(scene: Scene, key: str, references: Sequence[str]) -> Example:
    """A described object that no proposal claims. No model is asked, but scores must count it."""
    return Example(scene, "describe", (0,), key=key, truth={"references": references, "missed": True})


def build(rows: Sequence[scanrefer.Description], split: Split) -> Iterator[Example]:
    for scene_id, in_scene in grouped(rows, lambda row: row.scene_id).items():
        room = split.rooms[scene_id]
        if split.hidden:
            for row, label in enumerate(room.seen.labels):
                truth = {"submit": {"class": split.classes.get(label or "", OTHERS)}}
                yield Example(room.seen, "describe", (row,), key=f"{scene_id}|{row}", truth=truth)
            continue
        objects = grouped(in_scene, lambda row: row.object_id)
        claimants = claims(room, sorted(objects))
        for true_id, descriptions in objects.items():
            key, captions = f"{scene_id}|{true_id}", [capitalized(d.description) for d in descriptions]
            row, good = claimants.get(true_id, (0, False))
            if split.training:
                yield from (Example(room.seen, "describe", (row,), (c,), key=key) for c in captions if good)
            elif true_id in claimants:
                known = {"references": captions, "boxes": room.boxes([true_id])}
                yield Example(room.seen, "describe", (row,), (captions[0],), key=key, truth=known)
            else:
                yield missed(room.seen, key, captions)


BENCHMARK = replace(scanrefer.BENCHMARK, build=build)
