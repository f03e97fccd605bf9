"""`slim3d eval`: check everything, then answer each task, keep the answers, and score them."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any

from filelock import FileLock, Timeout

from slim3d.errors import InputError
from slim3d.evaluation.journal import Journal
from slim3d.evaluation.scoring import OBJECTS, TASKS, check_task, has_answers, reporting_split, score
from slim3d.evaluation.workers import Chunk, Run, Setup, Worker, workers
from slim3d.files import write_json, write_text
from slim3d.metrics.meteor import Meteor
from slim3d.metrics.protocol import DEFAULT, Protocol
from slim3d.metrics.report import Report
from slim3d.metrics.tables import markdown
from slim3d.progress import note, track
from slim3d.tasks.example import Example
from slim3d.tasks.folder import DataFolder
from slim3d.tasks.prediction import Prediction

CHUNK = 256  # the same for any number of processes, so that every run forms the same batches


@dataclass(frozen=True)
class Job:
    """One task's rows."""

    whole: Chunk
    examples: Sequence[Example]  # of the whole split
    scene_set: str

    @classmethod
    def plan(cls, folder: DataFolder, task: str, split: str, limit: int | None) -> "Job":
        examples = folder.examples(task, split)
        if not examples or len({example.key for example in examples}) < len(examples):
            raise InputError(f"{folder.examples_path(task, split)} needs rows, each with a key of its own.")
        rows = sorted(Random(0).sample(range(len(examples)), min(limit or len(examples), len(examples))))
        return cls(Chunk(task, split, rows), examples, folder.scene_set_of(task, split) or "")

    def chunks(self) -> list[Chunk]:
        rows = sorted(self.whole.rows, key=lambda row: self.examples[row].scene.scene_id)
        return [
            Chunk(self.whole.task, self.whole.split, rows[n : n + CHUNK]) for n in range(0, len(rows), CHUNK)
        ]

    def of(self, chunk: Chunk) -> list[Example]:
        return [self.examples[row] for row in chunk.rows]

    def identity(self, setup: Setup, fingerprint: str) -> dict[str, Any]:
        """What the answers depend on."""
        asked, digest = self.of(self.whole), hashlib.sha256()
        digest.update(repr([(e.key, e.kind, e.text, e.viewpoint) for e in asked]).encode())
        for scene in dict.fromkeys(example.scene for example in asked):
            digest.update(repr((scene.ids, scene.labels)).encode() + scene.centers.tobytes())
        return {
            "model": fingerprint,
            "split": self.whole.split,
            "set of examples": digest.hexdigest(),
            "--keep-top": setup.keep_top,
        }


def evaluate(
    setup: Setup,
    tasks: Sequence[str],
    out: Path,
    *,
    split: str | None = None,
    protocol: Protocol = DEFAULT,
    limit: int | None = None,
    processes: int = 1,
    meteor: bool = True,
    restart: bool = False,
) -> list[Report]:
    """Write `TASK.predictions.jsonl`, `scores.json` and `scores.md` into `out`. "all" is a task too."""
    folder = DataFolder(setup.data)
    jobs = [Job.plan(folder, *pair, limit) for pair in _wanted(folder, tasks, split)]
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", blocking=False), workers(setup, folder, processes) as run:
            fingerprint, *_ = run(Worker.check, [job.whole for job in jobs])
            journals = [Journal(out, j.whole.task, j.identity(setup, fingerprint), restart) for j in jobs]
            answers = [_answer(job, journal, run) for job, journal in zip(jobs, journals, strict=True)]
    except Timeout as error:
        raise InputError(f"Another evaluation is writing to {out}.") from error

    reports = []
    with Meteor() as java:
        for job, predictions in zip(jobs, answers, strict=True):
            task, asked = job.whole.task, job.of(job.whole)
            if not has_answers(task, asked):
                note(f"{task}.{job.whole.split} has no answers to score by; see `slim3d submit`.")
                continue
            report = score(task, asked, predictions, protocol, java if meteor else None)
            report.split, report.objects = job.whole.split, OBJECTS.get(job.scene_set, job.scene_set)
            if len(asked) < len(job.examples):
                report.notes.append(f"A sample of {len(asked):,} of the {len(job.examples):,} rows.")
            if setup.keep_top:
                report.notes.append(f"The model saw only each scene's top {setup.keep_top} objects.")
            reports.append(report)
    write_json(out / "scores.json", {report.task: asdict(report) for report in reports})
    write_text(out / "scores.md", markdown(reports))
    return reports


def _wanted(folder: DataFolder, tasks: Sequence[str], split: str | None) -> list[tuple[str, str]]:
    present = folder.splits()
    pairs = [
        (task, split or reporting_split(task, present)) for task in dict.fromkeys(tasks) if task != "all"
    ]
    for task, _ in pairs:
        check_task(task)
    if "all" in tasks:
        usual = [(task, split or reporting_split(task, present)) for task in TASKS]
        pairs += [pair for pair in usual if pair in present and pair not in pairs]
        pairs = pairs or usual
    folder.require(pairs)
    return pairs


def _answer(job: Job, journal: Journal, run: Run) -> list[Prediction]:
    chunks, task = job.chunks(), job.whole.task
    todo = [chunk for chunk in chunks if any(e.key not in journal.answers for e in job.of(chunk))]
    if journal.answers:
        note(f"{task}: {len(journal.answers):,} of {len(job.whole.rows):,} answers are there from before.")
    for predictions in track(run(Worker.predict, todo), task, len(chunks), len(chunks) - len(todo)):
        journal.add(predictions)
    return journal.finish([example.key for example in job.of(job.whole)])
