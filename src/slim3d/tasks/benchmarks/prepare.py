"""From the official downloads to a data folder. Everything is checked before the slow work starts."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from slim3d.errors import InputError
from slim3d.progress import note
from slim3d.scene import Scene
from slim3d.tasks.benchmarks.benchmark import Room, Split
from slim3d.tasks.benchmarks.catalog import BENCHMARKS, missing_files, read_splits
from slim3d.tasks.benchmarks.classes import read_classes
from slim3d.tasks.benchmarks.downloads import LABEL_MAP, SCANNET, SCENE_LISTS, Downloads
from slim3d.tasks.benchmarks.duplicates import SAME_MASK
from slim3d.tasks.benchmarks.scans import RawScan, find_predictions, find_scans, read_lists, read_raw
from slim3d.tasks.benchmarks.splits import divide
from slim3d.tasks.example import Example
from slim3d.tasks.folder import PROPOSALS, TRUTH, DataFolder


@dataclass(frozen=True)
class Sources:
    downloads: Sequence[Path] = ()
    scans: Sequence[Path] = ()  # folders of raw scans, or lists of true objects
    proposals: Sequence[Path] = ()  # folders in ScanNet's prediction format, or lists of objects
    splits: Collection[str] = ()  # none means all
    max_proposals: int = 100
    duplicate_iou: float = SAME_MASK
    keep_dev: bool = False
    skip_missing: bool = False
    seed: int = 0
    workers: int = 1


@dataclass(frozen=True)
class _Part:
    task: str
    split: str
    scene_set: str
    rows: Sequence[Any]


def prepare(tasks: Sequence[str], out: Path, sources: Sources) -> DataFolder:
    """Add the scenes, and the examples of `tasks`, to the data folder `out`."""
    downloads = Downloads(sources.downloads)
    label_map = next(iter(downloads.find(LABEL_MAP)), None)
    earlier = DataFolder(out) if (out / "data.json").exists() else None
    raw = _raw_scans(sources, label_map, downloads.scene_list("train"))
    _require(_missing_files(tasks, downloads, sources, raw, earlier))

    scenes = {TRUTH: read_lists(sources.scans), PROPOSALS: read_lists(sources.proposals)}
    present = {name: set(listed) | set(_held(earlier, name)) for name, listed in scenes.items()}
    present[TRUTH] |= {scene_id for scene_id, scan in raw.items() if scan.annotated}
    present[PROPOSALS] |= {scene_id for scene_id, scan in raw.items() if scan.predictions}
    parts = _plan(tasks, downloads, present, sources)

    folder = DataFolder.create(out)
    _write_splits(folder, downloads, sources.keep_dev)
    for scene_set, scene in read_raw(raw.values(), out / "cache", sources.workers):
        scenes[scene_set][scene.scene_id] = scene
    for scene_set, added in scenes.items():
        folder.add_scenes(scene_set, added.values())
    classes = read_classes(label_map) if label_map else {}
    for part in parts:
        _write_examples(folder, part, classes, sources.seed)
    return folder


def _held(folder: DataFolder | None, scene_set: str) -> Mapping[str, Scene]:
    return folder.scenes(scene_set) if folder and scene_set in folder.scene_sets() else {}


def _raw_scans(sources: Sources, label_map: Path | None, training: Collection[str]) -> dict[str, RawScan]:
    predictions, settings = (
        find_predictions(sources.proposals),
        (sources.max_proposals, sources.duplicate_iou),
    )
    return {
        scene_id: RawScan(folder, predictions.get(scene_id), label_map, scene_id in training, *settings)
        for scene_id, folder in find_scans(sources.scans).items()
    }


def _missing_files(
    tasks: Sequence[str],
    downloads: Downloads,
    sources: Sources,
    raw: Mapping[str, RawScan],
    earlier: DataFolder | None,
) -> Iterator[str]:
    yield from (str(file) for task in tasks for file in missing_files(task, downloads))
    yield from (str(path) for path in (*sources.scans, *sources.proposals) if not path.exists())
    yield from (
        f"{path}, from {SCANNET}" for scan in raw.values() for path in scan.files() if not path.exists()
    )
    if not (sources.scans or sources.proposals or (earlier and earlier.scene_sets())):
        yield f"ScanNet's scans (--scans), from {SCANNET}"
    if predicted := find_predictions(sources.proposals):
        yield from (str(file) for file in (LABEL_MAP, SCENE_LISTS["train"]) if not downloads.find(file))
        if (meshless := predicted.keys() - raw.keys()) and not sources.skip_missing:
            yield f"the raw scans (--scans) that these proposals' masks refer to: {_some(meshless)}"


def _require(missing: Iterable[str], advice: str = "") -> None:
    if lines := list(dict.fromkeys(missing)):
        raise InputError("\n  ".join(["Nothing was prepared, because these are missing:", *lines]) + advice)


def _some(scene_ids: Collection[str]) -> str:
    more = f" and {len(scene_ids) - 5:,} more" if len(scene_ids) > 5 else ""
    return ", ".join(sorted(scene_ids)[:5]) + more


def _plan(
    tasks: Sequence[str], downloads: Downloads, present: Mapping[str, set[str]], sources: Sources
) -> list[_Part]:
    """Read every split, and choose the objects that it is posed on."""
    parts, missing = [], []
    for task in tasks:
        benchmark = BENCHMARKS[task]
        for split, rows in read_splits(task, downloads, sources.keep_dev):
            if sources.splits and split not in sources.splits:
                continue
            name, ids, hidden = f"{task}.{split}", {row.scene_id for row in rows}, split in benchmark.hidden
            detected = bool(ids & present[PROPOSALS]) and not benchmark.true_boxes
            scene_set = PROPOSALS if detected else TRUTH
            if hidden and not ids & present[scene_set]:
                note(f"{name}: left out, as there are no proposals for its scenes.")
                continue
            if not detected and not benchmark.true_boxes:
                note(f"{name}: there are no proposals for its scenes, so it uses the true boxes and labels.")
            needed = {scene_set} if hidden or not benchmark.boxes_scored else {scene_set, TRUTH}
            for needed_set in sorted(needed):
                absent = ids - present[needed_set]
                what = "scans" if needed_set == TRUTH else "proposals"
                if absent and (sources.skip_missing or (split == "train" and needed_set == PROPOSALS)):
                    kept = [row for row in rows if row.scene_id not in absent]
                    note(f"{name}: {len(rows) - len(kept):,} rows left out, for want of their {what}.")
                    rows = kept
                elif absent:
                    missing.append(f"for {name}, the {what} (--{what}) of {_some(absent)}")
            if rows:
                parts.append(_Part(task, split, scene_set, rows))
    _require(missing, f"\nScans come from {SCANNET}. --skip-missing leaves such rows out.")
    if empty := [task for task in tasks if all(part.task != task for part in parts)]:
        raise InputError(f"No rows of {', '.join(empty)} are left to prepare. Check --scans and --split.")
    return parts


def _write_splits(folder: DataFolder, downloads: Downloads, keep_dev: bool) -> None:
    earlier = folder.scene_splits()
    training = downloads.scene_list("train")
    splits = divide(training, keep_dev) | {"val": downloads.scene_list("val")}
    if training and earlier and bool(earlier.get("dev")) != bool(splits["dev"]):
        raise InputError(
            f"{folder.path} was prepared {'without' if keep_dev else 'with'} --keep-dev. "
            "Do the same now, or choose a new --out."
        )
    if training:
        folder.write_scene_splits(splits)


def _write_examples(folder: DataFolder, part: _Part, classes: Mapping[str, int], seed: int) -> None:
    benchmark, name = BENCHMARKS[part.task], f"{part.task}.{part.split}"
    seen, truth = folder.scenes(part.scene_set), _held(folder, TRUTH)
    rooms = {i: Room(seen[i], truth.get(i, seen[i])) for i in {row.scene_id for row in part.rows}}
    setting = Split(
        rooms, part.split == "train", part.split in benchmark.hidden, classes, Random(f"{seed} {name}")
    )
    try:
        examples = list(_with_unique_keys(benchmark.build(part.rows, setting)))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    folder.write_examples(part.task, part.split, part.scene_set, examples)


def _with_unique_keys(examples: Iterable[Example]) -> Iterator[Example]:
    seen: Counter[str] = Counter()
    for example in examples:
        seen[example.key] += 1
        yield replace(example, key=f"{example.key}#{n}") if (n := seen[example.key]) > 1 else example
