"""A mix of families of examples, over generated rooms or given scenes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from slim3d.errors import InputError
from slim3d.scene import Scene
from slim3d.tasks.example import Example, Phrase, mentions, some_objects
from slim3d.tasks.rooms import describing, finding, questions, sets, situated
from slim3d.tasks.rooms.asking import Asker
from slim3d.tasks.rooms.faults import with_detector_faults
from slim3d.tasks.rooms.geometry import Room
from slim3d.tasks.rooms.scenes import Seed, generate_room, seed_name

# A family's function draws one example, or None if its draw does not work out in that room.
_FAMILIES: dict[str, tuple[Callable[[Asker], Example | None], float]] = {
    "find": (finding.find, 0.42),
    "find_distance": (finding.find_distance, 0.1),
    "find_plain": (finding.find_plain, 0.08),
    "find_viewpoint": (situated.find_viewpoint, 0.04),
    "find_all": (sets.find_all, 0.07),
    "describe": (describing.describe, 0.05),
    "count": (sets.count, 0.06),
    "exists": (sets.exists, 0.04),
    "colour": (questions.colour, 0.02),
    "relation_qa": (questions.relation_qa, 0.03),
    "situated": (situated.situated, 0.04),
    "situated_viewpoint": (situated.situated_viewpoint, 0.05),
}
FAMILIES: Mapping[str, float] = {name: weight for name, (_, weight) in _FAMILIES.items()}
_PER_ROOM = 16
_TRIES = 5  # for one example in one room; it then waits for the next room
_PATIENCE = 300  # rooms in a row that may yield nothing


def generate_examples(
    seed: Seed,
    count: int,
    mix: Mapping[str, float] | None = None,
    *,
    scenes: Sequence[Scene] | None = None,
    held_out: bool = False,
    faults: float = 0.0,
) -> list[Example]:
    """`count` examples, the same for the same arguments. Those of one room are neighbours in the list.

    `mix` weighs the FAMILIES. `scenes` take the place of generated rooms. `held_out` uses the phrasings that
    are reserved for evaluation. `faults` is the share of rooms that are seen as a detector would see them.
    """
    weights = _checked(FAMILIES if mix is None else mix)
    if count < 0 or not 0 <= faults <= 1:
        raise InputError(f"The count must be at least 0 and faults from 0 to 1, not {count} and {faults}.")
    if scenes is not None and not len(scenes):
        raise InputError("There are no scenes to ask about.")
    name = seed_name(seed)
    rng = Random(f"examples-{name}")
    waiting = rng.choices(list(weights), list(weights.values()), k=count)
    examples: list[Example] = []
    barren = 0
    while waiting:
        scene = generate_room(rng.getrandbits(56)) if scenes is None else rng.choice(scenes)
        asker = Asker(Room(scene), rng, held_out)
        seen = None
        if rng.random() < faults:
            seen = with_detector_faults(scene, np.random.default_rng(rng.getrandbits(64)))
        turn = [waiting.pop() for _ in range(min(len(waiting), _PER_ROOM, 2 * len(asker.room.things) + 1))]
        before, asked = len(examples), set[Phrase]()
        for family in turn:
            example = _draw(asker, family, seen, asked)
            if example is None:
                waiting.insert(rng.randint(0, len(waiting)), family)
            else:
                truth = {"family": family, **example.truth}
                examples.append(replace(example, key=f"{name}:{len(examples)}", truth=truth))
        barren = barren + 1 if len(examples) == before else 0
        if barren > _PATIENCE:
            raise InputError(
                f"These scenes allow no examples of {', '.join(sorted(set(waiting)))}; change the mix."
            )
    return examples


def _checked(mix: Mapping[str, float]) -> dict[str, float]:
    for name, weight in mix.items():
        if name not in FAMILIES:
            raise InputError(f"Unknown family of examples {name!r}; use {', '.join(FAMILIES)}.")
        if not 0 <= weight < math.inf:
            raise InputError(f"The weight of {name} must be a number of at least 0, not {weight}.")
    if not any(mix.values()):
        raise InputError("The mix needs a family with a weight above 0.")
    return {name: mix[name] for name in FAMILIES if mix.get(name)}


def _draw(
    asker: Asker, family: str, seen: tuple[Scene, dict[int, int]] | None, asked: set[Phrase]
) -> Example | None:
    for _ in range(_TRIES):
        example = _FAMILIES[family][0](asker)
        if example and (example.viewpoint or example.text not in asked):
            asked.add(example.text)
            if seen is None or (example := as_detected(example, *seen)):
                return example
    return None


def as_detected(example: Example, scene: Scene, rows: dict[int, int]) -> Example | None:
    """The same example about the detections, unless the detector missed something that its answer needs."""
    if any(
        row not in rows
        for row in (*example.roles.get("target", ()), *mentions(example.text), *mentions(example.answer))
    ):
        return None
    roles = {role: [rows[row] for row in old if row in rows] for role, old in example.roles.items()}
    text, answer = (
        tuple(rows[part] if isinstance(part, int) else part for part in phrase)
        for phrase in (example.text, example.answer)
    )
    if example.kind == "find_all":
        answer = some_objects(sorted(mentions(answer)))
    return replace(example, scene=scene, text=text, answer=answer, roles=roles)
