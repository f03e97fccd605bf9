"""ScanNet's true objects and a detector's proposals, from raw scans or from lists of objects."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from slim3d.errors import InputError
from slim3d.files import read_json, read_jsonl, write_json
from slim3d.progress import track
from slim3d.scene import Scene
from slim3d.scene.readers import scannet
from slim3d.scene.readers.native import scene_from_json
from slim3d.tasks.benchmarks.duplicates import without_duplicates
from slim3d.tasks.folder import PROPOSALS, TRUTH


@dataclass(frozen=True)
class RawScan:
    """The work on one scan. Its result is kept under a name that changes whenever its inputs do."""

    folder: Path
    predictions: Path | None
    label_map: Path | None
    training: bool
    max_proposals: int
    duplicate_iou: float

    def files(self) -> list[Path]:
        name = scannet.scan_name(self.folder)
        annotation = [scannet.SEGMENTS, scannet.AGGREGATION] if self.annotated else []
        return [self.folder / f"{name}{suffix}" for suffix in (scannet.MESH, scannet.INFO, *annotation)]

    @property
    def annotated(self) -> bool:
        """Test scans have neither file; a scan with one of the two has lost the other."""
        return any(any(self.folder.glob(f"*{suffix}")) for suffix in (scannet.SEGMENTS, scannet.AGGREGATION))

    def cache_name(self) -> str:
        inputs = [path.stat() for path in (*self.files(), self.predictions, self.label_map) if path]
        state = repr((self, [(stat.st_size, stat.st_mtime_ns) for stat in inputs]))
        return f"{self.folder.name}-{hashlib.sha256(state.encode()).hexdigest()[:16]}.json"

    def read_into(self, path: Path) -> None:
        truth = scannet.read_scan(self.folder) if self.annotated else None
        sets = {TRUTH: truth.to_json()} if truth else {}
        if self.predictions:
            found = scannet.read_proposals(self.predictions, self.folder, self.label_map, self.max_proposals)
            kept = without_duplicates(found, truth if self.training else None, self.duplicate_iou)
            sets[PROPOSALS] = kept.to_json()
        write_json(path, sets)


def find_scans(paths: Sequence[Path]) -> dict[str, Path]:
    """The scans in these folders, by id. A folder may be one scan, `scans/`, or the folder above that."""
    scans: dict[str, Path] = {}
    for path in filter(Path.is_dir, paths):
        meshes = [
            mesh for depth in ("", "*/", "scans*/*/") for mesh in path.glob(f"{depth}[!.]*{scannet.MESH}")
        ]
        if not meshes:
            raise InputError(f"{path} holds no ScanNet scan: no sceneNNNN_NN/*{scannet.MESH}.")
        scans |= {scannet.scan_name(mesh.parent): mesh.parent.resolve() for mesh in sorted(meshes)}
    return scans


def find_predictions(paths: Sequence[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in filter(Path.is_dir, paths):
        if not (files := sorted(path.glob("scene*.txt"))):
            raise InputError(
                f"{path} holds no proposals in ScanNet's prediction format: no sceneNNNN_NN.txt."
            )
        found |= {file.stem: file.resolve() for file in files}
    return found


def read_lists(paths: Sequence[Path]) -> dict[str, Scene]:
    """The scenes of those paths that are files in our own format."""
    scenes = [
        scene_from_json(row, f"{path}, scene {number},")
        for path in paths
        if not path.is_dir()
        for number, row in enumerate(read_jsonl(path) if path.suffix == ".jsonl" else [read_json(path)], 1)
    ]
    return {scene.scene_id: scene for scene in scenes}


def read_raw(scans: Collection[RawScan], cache: Path, workers: int) -> Iterator[tuple[str, Scene]]:
    """Each scan's scenes with their set's name. Scans that an earlier run finished are not read again."""
    results = {scan: cache / scan.cache_name() for scan in scans}
    todo = {scan: path for scan, path in results.items() if not path.exists()}
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        run: Any = pool.map if min(workers, len(todo)) > 1 else map
        for _ in track(run(RawScan.read_into, todo, todo.values()), "Reading scans", len(todo)):
            pass
    for path in results.values():
        for scene_set, content in read_json(path).items():
            yield scene_set, scene_from_json(content, str(path))
