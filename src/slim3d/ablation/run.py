"""Training and scoring every run of a study, several at a time."""

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import torch

from slim3d.ablation.report import Scores, summarise, write_report
from slim3d.ablation.study import Study, read_study
from slim3d.errors import InputError, needs_extra
from slim3d.evaluation.evaluate import evaluate
from slim3d.evaluation.scoring import reporting_split
from slim3d.evaluation.workers import Setup
from slim3d.metrics.report import SCORINGS
from slim3d.model.folder import choose_device
from slim3d.progress import note
from slim3d.tasks.folder import DataFolder
from slim3d.training.recipe import Recipe
from slim3d.training.run import train

_device: str | None = None  # a worker's own


def ablate(
    name: str, data: Path, out: Path, overrides: Sequence[str] = (), jobs: int = 1, device: str | None = None
) -> Path:
    """Returns the Markdown table's path. Finished runs are kept, and broken ones resume."""
    with needs_extra("plot"):
        import matplotlib  # noqa: F401
    study, rows = read_study(name, out, [*overrides, f"data.folder={data}"])
    folder, recipes = DataFolder(data), {recipe.out: recipe for row in rows for recipe in row.recipes}
    trained = [(task, "train") for r in recipes.values() for task, weight in r.data.tasks.items() if weight]
    folder.require(trained + [(t, study.split or reporting_split(t, folder.splits())) for t in study.tasks])

    spawn, place = multiprocessing.get_context("spawn"), choose_device(device)
    devices: Any = spawn.SimpleQueue()
    for job in range(jobs):
        devices.put(f"cuda:{job % torch.cuda.device_count()}" if str(place) == "cuda" else str(place))
    scores: dict[str, Scores] = {}
    faults = []
    with ProcessPoolExecutor(jobs, spawn, _start_worker, (devices, jobs)) as pool:
        running = {pool.submit(_run, study, recipe, data): key for key, recipe in recipes.items()}
        try:
            for done in as_completed(running):
                try:
                    scores[running[done]] = done.result()
                except InputError as error:  # the other runs are still worth finishing
                    faults.append(f"{running[done]}: {error}")
                note(
                    f"{len(scores)} of {len(recipes)} runs are done"
                    + f", {len(faults)} failed" * bool(faults)
                )
        finally:
            pool.shutdown(cancel_futures=True)
    if faults:
        raise InputError(f"{len(faults)} runs failed; the others are kept. The first: {faults[0]}")

    grounding = [task for task in study.tasks if task in ("nr3d", "sr3d", "scanrefer")]
    floor = (
        _scores(study, grounding, Setup("label-matching", data), out / "label-matching") if grounding else {}
    )
    return write_report(summarise(rows, scores, floor), out / Path(name).name.removesuffix(".toml"))


def _start_worker(devices: Any, jobs: int) -> None:
    global _device
    _device = devices.get()
    torch.set_num_threads(max(1, min(torch.get_num_threads(), (os.cpu_count() or 1) // jobs)))


def _run(study: Study, recipe: Recipe, data: Path) -> Scores:
    model = train(recipe, _device)
    return _scores(study, study.tasks, Setup(str(model), data, _device, trust_code=True), Path(recipe.out))


def _scores(study: Study, tasks: Sequence[str], setup: Setup, out: Path) -> Scores:
    reports = evaluate(
        setup, tasks, out / f"eval-{study.split or 'reporting'}", split=study.split, meteor=False
    )
    return {
        f"{report.task} {metric}": report.scores[metric] or 0.0
        for report in reports
        for metric in (SCORINGS[report.task].headline if report.task in SCORINGS else report.scores)
    }
