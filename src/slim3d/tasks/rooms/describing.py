"""Descriptions of an object's place, and the check of a description against the geometry."""

import re

from slim3d.scene import Scene
from slim3d.tasks.example import Example, Phrase
from slim3d.tasks.rooms.asking import Asker
from slim3d.tasks.rooms.geometry import NEAR, Room

# The whole vocabulary, the most salient first.
RELATIONS = ("on", "next to", "under", "above", "near")
_STATED = re.compile(rf"\b({'|'.join(RELATIONS)})(?: (?:the|an?))?\s*$", re.IGNORECASE)


def _related(room: Room, row: int, relation: str) -> list[int]:
    if relation == "near":  # within reach, or at least the nearest thing
        others = [other for other in room.things if other != row]
        reach = max(NEAR, min((room.gap[row][other] for other in others), default=0))
        return [other for other, gap in enumerate(room.gap[row]) if gap <= reach and other != row]
    names = ("supporting", "below") if relation == "under" else (relation.replace(" ", "_"),)
    return [other for name in names for other in room.links[name][row]]


def _is_plain(room: Room, row: int, other: int, relation: str) -> bool:
    """Whether the relation holds beyond doubt. A model that is taught borderline ones states false ones."""
    pairs = list(zip(room.centers[row], room.centers[other], room.sizes[row], room.sizes[other], strict=True))
    x, y, z = (((s + t) / 2 - abs(a - b)) / (min(s, t) + 0.01) for a, b, s, t in pairs)  # shares that overlap
    footprint = min(max(x, 0), 1) * min(max(y, 0), 1)
    if relation == "next to":
        return room.gap[row][other] < 0.2 and footprint < 0.4 and z > 0.3
    return relation == "near" or footprint > 0.6


def describe(asker: Asker) -> Example | None:
    """The object's colour and up to two relations, each to the nearest object that has it."""
    room = asker.room
    if not room.things:
        return None
    row = asker.rng.choice(room.things if asker.rng.random() < 0.95 else range(len(room.scene)))
    stated: dict[int, str] = {}
    for relation in RELATIONS:
        if len(stated) < (2 if relation == "next to" else 1):
            others = [
                o
                for o in _related(room, row, relation)
                if o in room.things and _is_plain(room, row, o, relation)
            ]
            if others:
                stated.setdefault(room.nearest(row, others), relation)
    colour = room.colour(row)
    answer: list[str | int] = [f"This is the {colour} " if colour else "This is the ", row]
    for joint, (other, relation) in zip((". It is", " and"), stated.items(), strict=False):
        answer += [f"{joint} {relation} the ", other]
    first = next(iter(stated.values()), "none").replace(" ", "_")
    return asker.example("describe", row, (*answer, "."), first, [row], room.peers(row), list(stated))


def stated_relations(scene: Scene, row: int, phrase: Phrase) -> list[bool]:
    """For each relation that a description of the object in `row` states, whether it is true.

    A statement is one of RELATIONS just before a mention. Any other mention of another object is false.
    """
    room, verdicts = Room(scene), []
    words = ""
    for part in phrase:
        if isinstance(part, str):
            words += part
            continue
        if match := _STATED.search(words):
            verdicts.append(part in _related(room, row, match[1].lower()))
        elif part != row:
            verdicts.append(False)
        words = ""
    return verdicts
