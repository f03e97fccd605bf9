"""Questions about every object that fits: which, how many, and whether there is any."""

from typing import NamedTuple

from slim3d.tasks.example import Example, some_objects
from slim3d.tasks.rooms.asking import Asker
from slim3d.tasks.rooms.catalog import is_plural, plural
from slim3d.tasks.rooms.colours import CLEAN
from slim3d.tasks.rooms.geometry import NEXT_TO


class Selection(NamedTuple):
    relation: str
    slots: dict[str, str]  # x and xs: the noun, with its adjective; p: what follows it
    rows: list[int]
    peers: list[int]
    anchors: list[int]


def _select(asker: Asker, absent: float, qualified: float, empty: float) -> Selection | None:
    """A class, at these rates one that is absent or qualified; `empty` qualifiers are drawn blindly."""
    rng, room = asker.rng, asker.room
    if rng.random() < absent:
        missing = asker.absent()
        if missing is None:
            return None
        name = rng.choice((missing.label, rng.choice(missing.names)))
        anchors = [rng.choice(room.things)] if room.things and rng.random() < qualified / 2 else []
        phrase = (
            asker.say(f"set.{rng.choice(('on', 'next_to'))}", a=asker.landmark(*anchors)) if anchors else ""
        )
        return Selection("absent", {"x": name, "xs": plural(name), "p": phrase}, [], [], anchors)
    if not room.things:
        return None
    row = rng.choice(
        rng.choice(asker.look_alikes) if asker.look_alikes and rng.random() < 0.4 else room.things
    )
    if rng.random() < 0.04:  # walls and floors too
        row = rng.randrange(len(room.scene))
    name, peers = asker.class_name(row), room.peers(row)
    if len(room.named[name]) > len(peers):  # such as "chair" beside armchairs: unclear what counts
        if not all(
            room.labels[other].endswith(f" {name}") for other in room.named[name] if other not in peers
        ):
            return None
        peers = sorted(room.named[name])
    slots = {"x": name, "xs": plural(name), "p": ""}
    if rng.random() >= qualified:
        return Selection("class", slots, peers, peers, [])
    blind = rng.random() < empty
    relations = [name for name, links in room.links.items() if blind or links[row]]
    if rng.random() < 0.25 or not relations:
        colour = rng.choice(list(CLEAN)) if blind else room.colour(row)
        if any(room.colour(peer) is None for peer in peers):
            return None
        slots |= {slot: f"{colour} {slots[slot]}" for slot in ("x", "xs")}
        return Selection("colour", slots, [peer for peer in peers if room.colour(peer) == colour], peers, [])
    relation = rng.choice(relations)
    anchor = rng.choice(room.things if blind else room.links[relation][row])
    group = room.peers(anchor)
    if anchor in peers or anchor not in room.things:
        return None
    rows = [peer for peer in peers if any(other in group for other in room.links[relation][peer])]
    doubt = NEXT_TO + 0.3 if relation == "next_to" else 0.02
    if any(room.gap[peer][other] < doubt for peer in peers if peer not in rows for other in group):
        return None
    noun = asker.class_name(anchor)
    slots["p"] = asker.say(
        f"set.{relation}", a=f"{'the' if len(group) == 1 or is_plural(noun) else 'a'} {noun}"
    )
    return Selection(relation, slots, rows, peers, group)


def find_all(asker: Asker) -> Example | None:
    chosen = _select(asker, absent=0.07, qualified=0.65, empty=0.15)
    if chosen is None or len(chosen.rows) > 12:
        return None
    relation, slots, rows, peers, anchors = chosen
    text = asker.typed(asker.say("find_all", **slots), typos=0.02)
    return asker.example("find_all", text, some_objects(rows), relation, rows, peers, anchors)


def count(asker: Asker) -> Example | None:
    chosen = _select(asker, absent=0.05, qualified=0.35, empty=0.1)
    if chosen is None:
        return None
    relation, slots, rows, peers, anchors = chosen
    text = asker.say("count.where" if slots["p"] else "count.all", **slots)
    return asker.question(text, str(len(rows)), relation, rows, peers, anchors)


def exists(asker: Asker) -> Example | None:
    chosen = _select(asker, absent=0.27, qualified=0.45, empty=0.45)
    if chosen is None:
        return None
    relation, slots, rows, peers, anchors = chosen
    text = asker.say("exists.where" if slots["p"] else "exists.all", **slots)
    return asker.question(text, "yes" if rows else "no", relation, rows, peers, anchors)
