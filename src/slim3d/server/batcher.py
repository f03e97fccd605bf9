"""Questions that arrive while the model is busy go through it together."""

import asyncio
import ctypes
import platform
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from slim3d.answers import Answer
from slim3d.prompt.question import Question

_MOST_AT_ONCE = 64
_TRIM_EVERY = 256  # questions
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


class Busy(Exception):
    """The queue is full."""


class Batcher:
    """No question waits for company, so a lone client pays nothing for the batching."""

    def __init__(self, answer: Callable[[Sequence[Question]], list[Answer]], limit: int) -> None:
        self._answer, self._limit = answer, limit
        self._thread = ThreadPoolExecutor(1, "model")
        self._worker: asyncio.Task[None] | None = None
        self.waiting: list[tuple[Question, asyncio.Future[Answer]]] = []
        self.answered = self.batches = 0

    async def answer(self, question: Question) -> Answer:
        if len(self.waiting) >= self._limit:
            raise Busy(f"The queue is full, at {self._limit} questions. Try again shortly.")
        future = asyncio.get_running_loop().create_future()
        self.waiting.append((question, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await future

    async def _work(self) -> None:
        while self.waiting:
            batch, self.waiting = self.waiting[:_MOST_AT_ONCE], self.waiting[_MOST_AT_ONCE:]
            questions, futures = zip(*batch, strict=True)
            results = await asyncio.wrap_future(self._thread.submit(self._results, questions))
            self.answered, self.batches = self.answered + len(batch), self.batches + 1
            if _GLIBC and self.answered % _TRIM_EVERY < len(batch):
                # Batches of changing shapes leave holes in the heap, which glibc would keep and add to.
                self._thread.submit(_GLIBC.malloc_trim, 0)
            for future, result in zip(futures, results, strict=True):
                if future.cancelled():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)

    def _results(self, questions: Sequence[Question]) -> list[Answer | Exception]:
        """A batch that fails is halved until the fault stands alone, so that it costs the others nothing."""
        try:
            return list(self._answer(questions))
        except Exception as error:  # handed to the request that caused it
            if len(questions) == 1:
                return [error]
        half = len(questions) // 2
        return self._results(questions[:half]) + self._results(questions[half:])
