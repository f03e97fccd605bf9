"""Clues: things that are true of one object, and may tell it from its look-alikes."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

from slim3d.tasks.rooms.geometry import NEAR, NEXT_TO, Pose, Room

OPPOSITE = {"left": "right", "right": "left", "front": "behind", "behind": "front"}
# What people may call a middling colour when it is the lightest of its group, and when the darkest.
_SHADES = {"gray": ("white", "black"), "beige": ("white", "brown"), "brown": ("beige", "black")}


class Search(NamedTuple):
    room: Room
    rng: Random
    target: int
    pool: list[int]  # the target and its look-alikes
    landmarks: list[list[int]]  # what a clue may name, in the order to try; a name means any row of its group
    strict: bool = False  # as a program would judge: gaps on the plan, and sides that reach across the room

    @property
    def rivals(self) -> list[int]:
        return [row for row in self.pool if row != self.target]

    @property
    def singles(self) -> list[int]:
        return [group[0] for group in self.landmarks if len(group) == 1]


class Clue(NamedTuple):
    relation: str  # its wording is the table of this name in relations.toml
    fits: list[int]  # the rows of the pool that it may be taken to mean, always with the target
    anchors: tuple[int, ...] = ()
    words: Mapping[str, str] = {}  # further slots of the wording


Finder = Callable[[Search], Clue | None]


def _leads(s: Search, measure: Callable[[int], float], margin: float) -> bool:
    """Whether the target measures more than each of its rivals, by the margin."""
    bar = measure(s.target) - margin
    return len(s.pool) > 1 and all(measure(row) < bar for row in s.pool if row != s.target)


def _distances(s: Search, group: list[int]) -> dict[int, float]:
    table = s.room.plan_gap if s.strict else s.room.distance
    return {row: min(map(table[row].__getitem__, group)) for row in s.pool}


def _by_distance(relation: str, rank: int, s: Search) -> Clue | None:
    """The target is at `rank` by distance from a landmark. People name a landmark that is close by."""
    if len(s.pool) < 2 + (rank == 1):
        return None
    reach = math.inf if s.strict or rank else s.rng.choice((0.8, 1.5, 3.0))
    for group in s.landmarks:
        anchor = s.room.nearest(s.target, group)
        if s.room.gap[s.target][anchor] > reach:
            continue
        distances = _distances(s, group)
        own = distances.pop(s.target)
        closer = sum(distance < own for distance in distances.values())
        if closer == rank % len(s.pool) and all(abs(d - own) > 0.15 + 0.04 * own for d in distances.values()):
            return Clue(relation, [s.target], (anchor,))
    return None


def _linked(relation: str, s: Search) -> Clue | None:
    links = s.room.links[relation]
    for group in s.landmarks if links[s.target] else ():
        anchor = next((row for row in links[s.target] if row in group), None)
        if anchor is None:
            continue
        if relation == "next_to":
            bar = max(s.room.gap[s.target][anchor] + 0.25, NEXT_TO)
            fits = [row for row in s.pool if any(s.room.gap[row][other] <= bar for other in group)]
        else:
            fits = [row for row in s.pool if any(other in group for other in links[row])]
        return Clue(relation, fits, (anchor,))
    return None


def _stacked(relation: str, s: Search) -> Clue | None:
    """Above or below as people mean it, who forgive a step to one side."""
    if s.strict:
        return _linked(relation, s)
    room = s.room

    def offset(row: int, other: int) -> float:
        upper, lower = (row, other) if relation == "above" else (other, row)
        if lower in room.links["on"][upper]:
            return math.inf
        clear = room.centers[upper][2] - room.centers[lower][2] > 0.2 + room.sizes[lower][2] / 2
        return (
            0
            if other in room.links[relation][row]
            else 0.1 + room.plan_gap[row][other]
            if clear
            else math.inf
        )

    gaps = room.plan_gap[s.target]
    for group in s.landmarks:
        for anchor in group:
            if gaps[anchor] < 0.15 and (own := offset(s.target, anchor)) < math.inf:
                fits = [row for row in s.pool if any(offset(row, other) < own + 0.3 for other in group)]
                return Clue(relation, fits, (anchor,))
    return None


def _negated(relation: str, s: Search) -> Clue | None:
    """Every rival has the relation to a landmark that the target is clear of."""
    rivals = s.rivals
    clue = _linked(relation, s._replace(target=rivals[0])) if rivals else None
    if clue is None or clue.fits != rivals:
        return None
    return Clue(f"not_{relation}", [s.target], clue.anchors)


def _between(s: Search) -> Clue | None:
    room, gaps = s.room, s.room.plan_gap[s.target]
    ends = s.singles if s.strict else [r for group in s.landmarks for r in group if gaps[r] < NEAR]
    widest = s.rng.choice((0.5, 0.9)) if s.strict else 0.5
    for index, first in enumerate(ends[:7]):
        for second in ends[:index]:
            own = room.off_line(s.target, first, second)
            if own < widest and room.plan_gap[first][second] > 0.3:
                pairs = [(a, b) for a in room.peers(first) for b in room.peers(second)][:12]
                fits = [r for r in s.rivals if any(room.off_line(r, *pair) < own + 0.35 for pair in pairs)]
                return Clue("between", [s.target, *fits], (first, second))
    return None


def _at_side(side: str, s: Search) -> Clue | None:
    """At one side of a landmark, for someone who looks at the landmark's front."""
    room, reach = s.room, 3.5 if s.strict else 1.2
    for anchor in s.singles:
        if room.plan_gap[s.target][anchor] > reach or (s.strict and max(room.sizes[anchor]) < 0.45):
            continue
        view = room.facing(anchor)
        if room.beyond(s.target, anchor, view)[side] > 0.05:
            near = [row for row in s.pool if room.plan_gap[row][anchor] < reach + 0.6]
            fits = [row for row in near if room.beyond(row, anchor, view)[side] > -0.1]
            if side in ("front", "behind"):
                return Clue(side, fits, (anchor,))
            return Clue("side_of", fits, (anchor,), _sides(side))
    return None


def _sides(side: str) -> dict[str, str]:
    return {"side": side, "other_side": OPPOSITE[side]}


def _centre(room: Room, rows: Sequence[int]) -> list[float]:
    return [sum(room.centers[row][axis] for row in rows) / len(rows) for axis in (0, 1)]


def _outermost(relation: str, view: Pose, anchors: tuple[int, ...], s: Search) -> Clue | None:
    for side, sign in (("left", -1), ("right", 1)):
        across = {row: sign * view.sees(s.room.centers[row])[0] for row in s.pool}
        if _leads(s, across.__getitem__, 0.25):
            return Clue(relation, [s.target], anchors, _sides(side))
    return None


def _facing(s: Search) -> Clue | None:
    """Leftmost or rightmost for someone who faces a landmark, mostly one that the look-alikes are near."""
    room, reach = s.room, s.rng.choice((0.6, 1.5, 5))
    for group in s.landmarks:
        anchor = room.nearest(s.target, group)
        if room.gap[s.target][anchor] < reach and max(room.sizes[anchor]) > 0.5 and len(group) < 4:
            view = room.facing(anchor)
            if all(room.facing(row)[2:] == view[2:] for row in group if row != anchor):
                return _outermost("facing", view, (anchor,), s)
    return None


def _from_landmark(relation: str, s: Search) -> Clue | None:
    """Leftmost or rightmost for someone who has their back to a landmark, or enters by the door."""
    doors = s.room.named.get("doorway", ())
    for anchor in s.singles:
        if (anchor in doors) == (relation == "entering") and max(s.room.sizes[anchor]) > 0.7:
            x, y, dx, dy = s.room.facing(anchor)
            return _outermost(relation, Pose(x, y, -dx, -dy), (anchor,), s)
    return None


def _row_view(s: Search) -> Pose | None:
    """Looking squarely at the look-alikes from the middle of the room, if they are to one side of it."""
    spans = [[s.room.centers[row][axis] for row in s.pool] for axis in (0, 1)]
    axis = int(max(spans[0]) - min(spans[0]) > max(spans[1]) - min(spans[1]))
    offset = _centre(s.room, s.pool)[axis] - s.room.middle[axis]
    sign = math.copysign(1, offset)
    return Pose(0, 0, sign * (1 - axis), sign * axis) if abs(offset) > 0.3 else None


def _plain_side(s: Search) -> Clue | None:
    view = _row_view(s)
    return view and _outermost("side", view, (), s)


def _in_row(relation: str, s: Search) -> Clue | None:
    """The middle one, or the second or third from one end."""
    view = _row_view(s) if len(s.pool) > 2 else None
    if view is None:
        return None
    side = s.rng.choice(("left", "right"))
    own = view.toward(side, s.room.centers[s.target])[0]
    offsets = [view.toward(side, s.room.centers[row])[0] - own for row in s.rivals]
    before = sum(offset > 0 for offset in offsets)
    wanted = (
        2 * before == len(offsets) if relation == "middle" else before in (1, 2) and before < len(offsets)
    )
    if not wanted or min(map(abs, offsets)) < 0.25:
        return None
    return Clue(relation, [s.target], (), {"nth": ("third", "second")[before % 2], **_sides(side)})


def _coloured(s: Search) -> Clue | None:
    room, name = s.room, s.room.colour(s.target)
    if name is None:
        return None
    own = room.rgb[s.target]
    fits = [row for row in s.pool if room.colour(row) == name or not math.dist(own, room.rgb[row]) > 25]
    if name in _SHADES and len(fits) == 1 and s.rng.random() < 0.4:
        if _leads(s, lambda row: _brightness(room, row), 20) and _brightness(room, s.target) > 100:
            name = _SHADES[name][0]
        elif _leads(s, lambda row: -_brightness(room, row), 20) and (name == "beige" or max(own) < 100):
            name = _SHADES[name][1]
    return Clue(f"colour.{name}", fits)


def _brightness(room: Room, row: int) -> float:
    return sum(room.rgb[row]) / 3


def _extreme(relation: str, measure: Callable[[Room, int], float], margin: float, s: Search) -> Clue | None:
    return Clue(relation, [s.target]) if _leads(s, partial(measure, s.room), margin) else None


def _placed(relation: str, measure: Callable[[Room, int], float], limit: float, s: Search) -> Clue | None:
    """The target measures less than the limit. So may any rival that is not well beyond it."""
    own = measure(s.room, s.target)
    if own >= limit:
        return None
    return Clue(relation, [row for row in s.pool if measure(s.room, row) < max(own + 0.3, 0.8 * limit)])


def _alone(s: Search) -> Clue | None:
    def solitude(row: int) -> float:
        return min(s.room.gap[row][other] for other in s.pool if other != row)

    return Clue("alone", [s.target]) if len(s.pool) > 2 and _leads(s, solitude, 0.6) else None


def _paired(s: Search) -> Clue | None:
    fits = [row for row in s.pool if any(other in s.pool for other in s.room.links["next_to"][row])]
    return Clue("paired", fits) if s.target in fits else None


def _at_end(s: Search) -> Clue | None:
    """At a short side of a long table, bed or couch."""
    room = s.room
    for anchor in s.singles:
        size = room.sizes[anchor]
        axis = int(size[1] > size[0])
        if size[axis] > max(1.3 * size[1 - axis], 1.1) and size[1 - axis] > 0.6:
            offsets = {
                row: [abs(room.centers[row][a] - room.centers[anchor][a]) for a in (0, 1)] for row in s.pool
            }
            fits = [
                row
                for row, offset in offsets.items()
                if offset[axis] > size[axis] / 2 - 0.1
                and offset[1 - axis] < size[1 - axis] / 2
                and room.gap[row][anchor] < 0.6
            ]
            if s.target in fits:
                return Clue("end", fits, (anchor,))
    return None


def _across(s: Search) -> Clue | None:
    room = s.room
    for anchor in s.singles[:4]:
        if room.plan_gap[s.target][anchor] > 0.8 and max(room.sizes[anchor]) > 0.6:
            view = room.facing(anchor)
            seen = {row: view.toward("front", room.centers[row]) for row in s.pool}
            if seen[s.target][0] < -1 and seen[s.target][1] < 0.7:
                return Clue(
                    "across", [r for r, (ahead, off) in seen.items() if ahead < -0.8 and off < 1.3], (anchor,)
                )
    return None


def _bulk(room: Room, row: int) -> float:
    """The log of a box's largest face, which unlike its volume is steady for flat things."""
    _, middle, longest = sorted(room.sizes[row])
    return math.log(middle * longest + 1e-4)


# The relation for most, the one for least, the measure, and the margin by which the target must lead.
_SCALES: list[tuple[str, str, Callable[[Room, int], float], float]] = [
    ("larger", "smaller", _bulk, 0.2),
    ("taller", "shorter", lambda room, row: math.log(room.sizes[row][2] + 0.05), 0.15),
    ("longer", "narrower", lambda room, row: math.log(max(room.sizes[row][:2]) + 0.05), 0.18),
    ("higher", "lower", lambda room, row: room.centers[row][2], 0.22),
    ("lighter", "darker", _brightness, 25),
]
_PLACES: dict[str, tuple[Callable[[Room, int], float], float]] = {
    "corner": (lambda room, row: math.hypot(*room.clearances(row)), 0.85),
    "centre": (lambda room, row: math.dist(room.centers[row][:2], room.middle[:2]), 1.0),
    "by_wall": (lambda room, row: min((room.gap[row][wall] for wall in room.walls), default=9), 0.2),
    "on_floor": (lambda room, row: room.centers[row][2] - room.sizes[row][2] / 2 - room.low[2], 0.22),
}


def _reversed(measure: Callable[[Room, int], float]) -> Callable[[Room, int], float]:
    return lambda room, row: -measure(room, row)


FINDERS: dict[str, Finder] = {
    "closest": partial(_by_distance, "closest", 0),
    "second_closest": partial(_by_distance, "second_closest", 1),
    "farthest": partial(_by_distance, "farthest", -1),
    **{name: partial(_linked, name) for name in ("next_to", "on", "supporting")},
    **{name: partial(_stacked, name) for name in ("above", "below")},
    **{f"not_{name}": partial(_negated, name) for name in ("next_to", "on", "supporting", "below")},
    **{side: partial(_at_side, side) for side in OPPOSITE},
    **{name: partial(_from_landmark, name) for name in ("entering", "back_to")},
    **{name: partial(_in_row, name) for name in ("middle", "ordinal")},
    **{most: partial(_extreme, most, measure, margin) for most, _, measure, margin in _SCALES},
    **{least: partial(_extreme, least, _reversed(measure), margin) for _, least, measure, margin in _SCALES},
    **{name: partial(_placed, name, *place) for name, place in _PLACES.items()},
    "between": _between,
    "facing": _facing,
    "side": _plain_side,
    "colour": _coloured,
    "alone": _alone,
    "paired": _paired,
    "end": _at_end,
    "across": _across,
}
