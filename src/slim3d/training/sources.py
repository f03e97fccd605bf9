"""The examples of a run. Which ones come when depends on the seed and their place alone, so runs resume."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from slim3d.errors import InputError
from slim3d.scene import Scene
from slim3d.tasks.example import Example
from slim3d.tasks.folder import DataFolder
from slim3d.tasks.rooms import as_detected, generate_examples, with_detector_faults
from slim3d.training.recipe import Data


@dataclass(frozen=True)
class Source:
    name: str
    weight: float
    draw: Callable[[int, int], list[Example]]  # those from one place up to another
    held_out: Callable[[int], list[Example]]  # at most so many, for validation
    stored: tuple[Example, ...] = ()  # all of them, unless they are generated


class Mixture:
    def __init__(self, data: Data, seed: int) -> None:
        tasks = sorted(task for task, weight in data.tasks.items() if weight)
        self.sources: list[Source] = []
        if tasks or any(data.on_scenes.values()):
            if data.folder is None:
                raise InputError(
                    "This recipe needs a data folder from `slim3d prepare`: --set data.folder=DIR"
                )
            folder = DataFolder(data.folder)
            folder.require((task, "train") for task in tasks)
            self.sources += [_task(folder, task, data, seed) for task in tasks]
            if any(data.on_scenes.values()):
                train, held_out = (
                    folder.scenes_in("truth", split) for split in ("train", data.validation_split)
                )
                if not train:
                    raise InputError(f"data.on_scenes needs training scenes, and {data.folder} has none.")
                self.sources.append(_generated("on_scenes", data, seed, train, held_out))
        if any(data.on_rooms.values()):
            self.sources.append(_generated("on_rooms", data, seed, None, None))

    @property
    def stored(self) -> list[Example]:
        return [example for source in self.sources for example in source.stored]

    def draw(self, start: int, stop: int) -> list[Example]:
        spans = zip(self.sources, self._shares(start), self._shares(stop), strict=True)
        return [
            example for source, first, last in spans if last > first for example in source.draw(first, last)
        ]

    def _shares(self, total: int) -> list[int]:
        """How many of the first `total` examples each source gives. No share falls as `total` grows."""
        shares: list[int] = []
        for number, source in enumerate(self.sources):
            rest = sum(later.weight for later in self.sources[number:])
            shares.append(int((total - sum(shares)) * (source.weight / rest) + 0.5))
        return shares


def seed_of(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode())


def _task(folder: DataFolder, task: str, data: Data, seed: int) -> Source:
    examples = tuple(folder.examples(task, "train"))
    if not examples:
        raise InputError(f"{folder.examples_path(task, 'train')} has no examples.")

    @lru_cache(maxsize=2)
    def order(epoch: int) -> np.ndarray:
        return np.random.default_rng(seed_of(seed, task, epoch)).permutation(len(examples))

    def draw(start: int, stop: int) -> list[Example]:
        return [
            examples[order(place // len(examples))[place % len(examples)]] for place in range(start, stop)
        ]

    def draw_with_faults(start: int, stop: int) -> list[Example]:
        rng = np.random.default_rng(seed_of(seed, task, "faults", start))
        return [_detected(e, rng) if rng.random() < data.faults else e for e in draw(start, stop)]

    def held_out(count: int) -> list[Example]:
        if (task, data.validation_split) not in folder.splits():
            return []
        pool = [example for example in folder.examples(task, data.validation_split) if example.answer]
        return [pool[row] for row in np.random.default_rng(0).permutation(len(pool))[:count]]

    weight = data.tasks[task] * (len(examples) if data.by_size else 1)
    return Source(task, weight, draw_with_faults, held_out, examples)


def _detected(example: Example, rng: np.random.Generator) -> Example:
    """Scenes with scores are a detector's already, and made-up boxes would have no features."""
    if example.scene.features or np.isfinite(example.scene.scores).any():
        return example
    return as_detected(example, *with_detector_faults(example.scene, rng)) or example


def _generated(
    name: str, data: Data, seed: int, train: list[Scene] | None, dev: list[Scene] | None
) -> Source:
    mix = {family: weight for family, weight in sorted(getattr(data, name).items()) if weight}
    generate = partial(generate_examples, mix=mix, faults=data.faults)

    def draw(start: int, stop: int) -> list[Example]:
        return generate(seed_of(seed, name, start), stop - start, scenes=train)

    def held_out(count: int) -> list[Example]:
        return [] if dev == [] or not count else generate(seed_of("held out"), count, scenes=dev)

    return Source(name, sum(mix.values()), draw, held_out)
