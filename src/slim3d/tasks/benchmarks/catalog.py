"""Every benchmark by name, and the reading of its splits from the downloads."""

from collections.abc import Iterator, Sequence
from typing import Any

from slim3d.errors import InputError
from slim3d.progress import note
from slim3d.tasks.benchmarks import multi3dref, obj_align, questions, referit3d, scan2cap, scanrefer
from slim3d.tasks.benchmarks.downloads import Downloads, Wanted
from slim3d.tasks.benchmarks.splits import divide

BENCHMARKS = {
    "scanrefer": scanrefer.BENCHMARK,
    "multi3dref": multi3dref.BENCHMARK,
    "scan2cap": scan2cap.BENCHMARK,
    "scanqa": questions.SCANQA,
    "sqa3d": questions.SQA3D,
    "nr3d": referit3d.NR3D,
    "sr3d": referit3d.SR3D,
    "obj_align": obj_align.BENCHMARK,
    "nr3d_caption": referit3d.NR3D_CAPTION,
}


def missing_files(task: str, downloads: Downloads) -> list[Wanted]:
    """What a task cannot do without: any one split will do, but none may be there in part."""
    benchmark = BENCHMARKS[task]
    begun = [files for files in benchmark.files.values() if any(map(downloads.find, files))]
    wanted = [*benchmark.needs, *(file for files in begun or benchmark.files.values() for file in files)]
    return [file for file in wanted if not downloads.find(file)]


def read_splits(task: str, downloads: Downloads, keep_dev: bool) -> Iterator[tuple[str, Sequence[Any]]]:
    """The rows of each split whose files are there."""
    for split, rows in _official_splits(task, downloads):
        if split != "train":
            yield split, rows
            continue
        for part, ids in divide((row.scene_id for row in rows), keep_dev).items():
            if ids and not (part == "dev" and BENCHMARKS[task].auxiliary):
                yield part, [row for row in rows if row.scene_id in ids]


def _official_splits(task: str, downloads: Downloads) -> Iterator[tuple[str, Sequence[Any]]]:
    benchmark = BENCHMARKS[task]
    for split, files in benchmark.files.items():
        if not all(paths := [downloads.find(file) for file in files]):
            note(f"{task}: no {split} split, as {files[0].name} is not among the downloads.")
            continue
        names = ", ".join(path.name for found in paths for path in found)
        if not (rows := benchmark.read(*paths)):
            raise InputError(f"{names} has no rows.")
        note(f"{task}: {len(rows):,} rows from {names}.")
        if benchmark.listed_as is None:
            yield split, rows
            continue
        lists = {name: downloads.scene_list(name) for name in ("train", "val")}
        if unlisted := sorted({row.scene_id for row in rows} - lists["train"] - lists["val"]):
            raise InputError(f"{names} has scenes in neither of ScanNet's lists, such as {unlisted[0]}.")
        for name, own_name in benchmark.listed_as.items():
            if listed := [row for row in rows if row.scene_id in lists[name]]:
                yield own_name, listed
