"""Answering chunks of a data folder's examples, in this process or in several."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from multiprocessing import get_context, parent_process
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from slim3d.errors import InputError
from slim3d.evaluation import label_matching
from slim3d.scene import Scene
from slim3d.tasks.example import Example, mentions
from slim3d.tasks.folder import DataFolder
from slim3d.tasks.prediction import Prediction

if TYPE_CHECKING:
    from slim3d.api import SceneModel


@dataclass(frozen=True)
class Setup:
    model: str | None
    data: Path
    device: str | None = None
    trust_code: bool = False
    keep_top: int | None = None


@dataclass(frozen=True)
class Chunk:
    task: str
    split: str
    rows: Sequence[int]


class Worker:
    def __init__(self, setup: Setup, folder: DataFolder | None = None) -> None:
        self._setup = setup
        self._examples = cache((folder or DataFolder(setup.data)).examples)
        self._reduced = cache(lambda scene: scene.keep_top(setup.keep_top))

    @cached_property
    def _model(self) -> "SceneModel | label_matching.LabelMatching":
        if self._setup.model == label_matching.NAME:
            return label_matching.LabelMatching()
        from slim3d.api import SceneModel

        return SceneModel.load(
            self._setup.model, device=self._setup.device, trust_code=self._setup.trust_code
        )

    def check(self, chunk: Chunk) -> str:
        """Refuse now what the model cannot answer, and give its fingerprint."""
        self._model.check(list(filter(None, map(self._question, self._of(chunk)))))
        return self._model.fingerprint

    def predict(self, chunk: Chunk) -> list[Prediction]:
        examples = self._of(chunk)
        questions = list(filter(None, map(self._question, examples)))
        answers = {answer.key: answer for answer in self._model.predict(questions)} if questions else {}
        return [answers.get(e.key) or Prediction(e.key, e.scene.scene_id, "") for e in examples]

    def _of(self, chunk: Chunk) -> list[Example]:
        examples = self._examples(chunk.task, chunk.split)
        return [examples[row] for row in chunk.rows]

    def _question(self, example: Example) -> Example | None:
        """What the model is asked; nothing, if it is about an object that the model does not see."""
        if example.truth.get("missed"):
            return None
        if self._setup.keep_top is None or len(example.scene) <= self._setup.keep_top:
            return example
        scene: Scene = self._reduced(example.scene)
        ids = example.scene.ids
        if any(ids[row] not in scene.ids for row in mentions(example.text)):
            return None
        text = tuple(part if isinstance(part, str) else scene.row_of(ids[part]) for part in example.text)
        return replace(example, scene=scene, text=text, answer=(), roles={})


Run = Callable[[Callable[[Worker, Chunk], Any], Sequence[Chunk]], Iterator[Any]]


@contextmanager
def workers(setup: Setup, folder: DataFolder, processes: int) -> Iterator[Run]:
    """Yield a function that runs one of `Worker`'s methods on each chunk, and gives results as they come."""
    if processes == 1:
        worker = Worker(setup, folder)
        yield lambda method, chunks: (method(worker, chunk) for chunk in chunks)
        return

    def run(method: Callable[[Worker, Chunk], Any], chunks: Sequence[Chunk]) -> Iterator[Any]:
        ranks = [(number % processes, chunk) for number, chunk in enumerate(chunks)]
        futures = [pools[rank].submit(_work, setup, rank, processes, method, chunk) for rank, chunk in ranks]
        try:
            yield from (future.result() for future in as_completed(futures))
        except BrokenExecutor as error:
            raise InputError(
                "A process died, perhaps out of memory. Run again with fewer --processes."
            ) from error

    pools = [ProcessPoolExecutor(1, get_context("spawn")) for _ in range(processes)]
    with ExitStack() as stack:
        for pool in pools:
            stack.callback(pool.shutdown, cancel_futures=True)
        yield run


def _work(
    setup: Setup, rank: int, processes: int, method: Callable[[Worker, Chunk], Any], chunk: Chunk
) -> Any:
    return method(_own_worker(setup, rank, processes), chunk)


@cache
def _own_worker(setup: Setup, rank: int, processes: int) -> Worker:
    """This process's worker, with its share of the cores and, unless one is named, of the GPUs."""
    Thread(target=_end_with_parent, daemon=True).start()
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // processes)))
    if setup.device in (None, "cuda") and setup.model != label_matching.NAME:
        import torch

        if gpus := torch.cuda.device_count():
            setup = replace(setup, device=f"cuda:{rank % gpus}")
    return Worker(setup)


def _end_with_parent() -> None:
    """A killed evaluation must not leave processes behind that hold the GPUs."""
    if parent := parent_process():
        parent.join()
        os._exit(1)
