"""Descriptions that single out one object."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from slim3d.tasks.example import Example, one_object
from slim3d.tasks.rooms.asking import Asker, number_word
from slim3d.tasks.rooms.catalog import is_plural, plural
from slim3d.tasks.rooms.clues import FINDERS, Clue, Search

# How often each relation is tried. Those that seldom hold weigh more than their share of the result.
_TELLING: Mapping[str, float] = {
    **{
        "closest": 15,
        "farthest": 6,
        "second_closest": 0.6,
        "next_to": 9,
        "between": 4,
        "across": 2,
        "end": 3,
    },
    **{"on": 12, "supporting": 9, "above": 7, "below": 7, "on_floor": 2.5, "by_wall": 2},
    **{"not_next_to": 1.2, "not_on": 1.5, "not_supporting": 2, "not_below": 1},
    **{
        "left": 2.2,
        "right": 2.2,
        "front": 3,
        "behind": 2,
        "facing": 11,
        "side": 8,
        "entering": 3,
        "back_to": 0.6,
    },
    **{"middle": 9, "ordinal": 2.5, "corner": 6, "centre": 4, "alone": 2.5, "paired": 0.5, "colour": 7},
    **{"larger": 4, "smaller": 4, "taller": 2, "shorter": 1.2, "longer": 1.5, "narrower": 0.5},
    **{"higher": 5, "lower": 5, "lighter": 1.2, "darker": 1.2},
}
_NARROWING = ("next_to", "next_to", "on", "on", "above", "below", "colour", "by_wall", "paired", "on_floor")
_INCIDENTAL = (*_NARROWING, "supporting", "closest", "corner", "left", "right", "front", "between", "across")
_OF_ANCHOR = ("colour", "colour", "larger", "smaller", "taller", "corner", "supporting", "closest", "below")
_PLAIN = {"between": 5, "above": 5, "below": 5, "on": 6, "supporting": 6, "front": 1.5, "behind": 1}
_PLAIN |= {"left": 1.5, "right": 1.5}


@dataclass
class _Wording:
    """The parts of a description, gathered clue by clue."""

    before: list[str] = field(default_factory=list)  # adjectives
    after: list[str] = field(default_factory=list)  # phrases that follow the noun, or "is"
    lead: str = ""  # where the listener is to stand or look
    whole: tuple[str, dict[str, str]] | None = None  # a rule for a whole sentence, and its slots


def find(asker: Asker) -> Example | None:
    """A description as a person would write it."""
    rng, room = asker.rng, asker.room
    style = rng.random()
    if style < 0.042:
        return _find_absent(asker)
    if style < 0.054:
        return _find_any(asker)
    unique = style < 0.11 or (not asker.look_alikes and style < 0.2)
    if not (asker.singles if unique else asker.look_alikes):
        return None
    if unique:
        target = rng.choice(asker.singles)
        name = asker.class_name(target)
        search = _search(asker, target, [target])
        return _told(asker, search, name, [], rng.choice((0, 1, 2, 3, 4)))
    relation = rng.choices(list(_TELLING), list(_TELLING.values()))[0]
    sizes = [min(len(group), 4) for group in asker.look_alikes]
    for group in rng.choices(asker.look_alikes, sizes, k=4):
        name = asker.name(group[0], loose=0.25)
        # "Chair" may take in the armchairs, but an object that has just that label comes first.
        pool = group if name == room.labels[group[0]] and rng.random() < 0.5 else room.named[name]
        search = _search(asker, group[0], pool)
        for target in rng.sample(group, min(len(group), 4)):
            search = search._replace(target=target)
            found = _single_out(asker, search, relation)
            if found:
                return _told(asker, search, name, found[0], rng.choice((0, 0, 0, 0, 1, 2)), found[1])
    return None


def _search(asker: Asker, target: int, pool: list[int], *, strict: bool = False) -> Search:
    """Large things make the likelier landmarks, and so do things that are the only one of their class."""
    rng, room = asker.rng, asker.room
    groups = [group for group in room.groups if group[0] not in pool and not (strict and len(group) > 1)]
    groups.sort(key=lambda g: rng.random() * len(g) ** 0.5 / (1 if strict else 0.3 + max(room.sizes[g[0]])))
    return Search(room, rng, target, pool, groups, strict)


def _single_out(asker: Asker, search: Search, relation: str) -> tuple[list[Clue], Clue | None] | None:
    """Clues that only the target fits; and, if their landmark is one of several, one that tells which."""
    rng, clues, nested = asker.rng, [], None
    style = rng.random()
    if style < (0.7 if len(search.pool) > 3 else 0.3) and len(search.pool) > 2:
        first = FINDERS[rng.choice(_NARROWING)](search)
        if first and 1 < len(first.fits) < len(search.pool):
            named = [group for group in search.landmarks if set(group).isdisjoint(first.anchors)]
            clues, search = [first], search._replace(pool=first.fits, landmarks=named)
    elif style > 0.8 and (several := [group for group in search.landmarks if len(group) > 1]):
        group = min(several[:3], key=lambda g: min(search.room.gap[search.target][row] for row in g))
        anchor = search.room.nearest(search.target, group)
        others = [other for other in search.landmarks if other is not group]
        nested = FINDERS[rng.choice(_OF_ANCHOR)](search._replace(target=anchor, pool=group, landmarks=others))
        if nested and len(nested.fits) == 1:
            search = search._replace(landmarks=[[anchor]])
        else:
            nested = None
    clue = FINDERS[relation](search)
    if clue is None or len(clue.fits) > 1:
        return None
    return [*clues, clue], nested if clue.anchors else None


def _told(
    asker: Asker, search: Search, name: str, clues: list[Clue], extras: int, nested: Clue | None = None
) -> Example:
    """Word the clues, with up to `extras` more that are true but not needed."""
    rng, room, target = asker.rng, asker.room, search.target
    relation = "chain" if nested or len(clues) > 1 else clues[0].relation.split(".")[0] if clues else "class"
    wording, anchors = _Wording(), [row for clue in clues for row in clue.anchors]
    for clue in clues:
        _add(asker, wording, clue, name, nested if clue is clues[-1] else None)
    used = {clue.relation for clue in clues}
    for extra in rng.sample(_INCIDENTAL, extras) + ["colour"] * (rng.random() < 0.2):
        more = FINDERS[extra](search) if len(wording.after) < 2 or extra == "colour" else None
        if more and more.relation not in used and set(anchors).isdisjoint(more.anchors):
            used.add(more.relation)
            anchors += more.anchors
            _add(asker, wording, more, name, needed=False)
    text = _sentence(asker, wording, name, len(search.pool))
    peers = search.pool if len(search.pool) > len(room.peers(target)) else room.peers(target)
    return asker.example("find", text, one_object(target), relation, [target], peers, anchors)


def _slots(asker: Asker, clue: Clue, name: str, nested: Clue | None = None) -> dict[str, str]:
    slots = {"x": name, "xs": plural(name), **clue.words}
    for slot, row in zip("ab", clue.anchors, strict=False):
        noun = asker.class_name(row)
        if nested:
            inner = _slots(asker, nested, noun)
            if f"{nested.relation}.before" in asker.rules:
                noun = f"{asker.say(f'{nested.relation}.before', **inner)} {noun}"
            else:
                noun = f"{noun} {asker.say(f'{nested.relation}.after', **inner)}"
        elif asker.rng.random() < 0.16:
            colour = asker.room.colour(row) if asker.rng.random() < 0.65 else None
            noun = f"{asker.say(f'colour.{colour}.before' if colour else 'unseen.before')} {noun}"
        else:
            slots |= {slot: asker.landmark(row), f"{slot}_noun": noun}
            continue
        slots |= {slot: f"the {noun}", f"{slot}_noun": noun}
    if clue.relation == "between" and len({asker.room.categories[row] for row in clue.anchors}) == 1:
        slots["ab"] = asker.say("two", xs=plural(asker.class_name(clue.anchors[0])))
    elif clue.relation == "between":
        slots["ab"] = f"{slots['a']} and {slots['b']}"
    return slots


def _add(
    asker: Asker, wording: _Wording, clue: Clue, name: str, nested: Clue | None = None, *, needed: bool = True
) -> None:
    rng, slots = asker.rng, _slots(asker, clue, name, nested)
    before, after, lead, whole = (f"{clue.relation}.{form}" for form in ("before", "after", "lead", "whole"))
    first = not (wording.before or wording.after)
    wording.whole = (whole, slots) if first and needed and whole in asker.rules else None
    if needed and lead in asker.rules:
        wording.lead = asker.say(lead, **slots)
    if before in asker.rules and (after not in asker.rules or rng.random() < (0.3 if clue.words else 0.75)):
        wording.before.insert(0, asker.say(before, **slots))
    else:
        place = len(wording.after) if needed else rng.randint(0, len(wording.after))
        wording.after.insert(place, asker.say(after, **slots))


def _sentence(asker: Asker, wording: _Wording, name: str, count: int) -> str:
    """Join the parts, with words that the boxes cannot confirm and that a listener must pass over."""
    rng, after = asker.rng, wording.after
    if rng.random() < 0.12:
        wording.before.append(asker.say("unseen.before"))
    noun = " ".join([*wording.before, name])
    if wording.whole and rng.random() < 0.22 and not asker.held_out:
        text = asker.say(wording.whole[0], **wording.whole[1] | {"x": noun})
    else:
        if len(after) < 2 and rng.random() < 0.1:
            missing = asker.absent() if rng.random() < 0.4 else None
            unseen = asker.say("unseen.near", a=missing.label) if missing else asker.say("unseen.after")
            after.insert(rng.randint(0, len(after)), unseen)
        slots = {"x": noun, "name": name, "xs": plural(name), "n": number_word(count)}
        slots["one"] = " ".join([*wording.before, "one"])
        verbs = ("are", "have") if is_plural(name) else ("is", "has")
        for slot, phrase in zip("pq", [*after[:1], " and ".join(after[1:])], strict=False):
            owns = phrase.startswith("with ")
            rest = phrase.removeprefix("with ")
            slots |= {slot: phrase, f"is_{slot}": f"{verbs[owns]} {rest}"}
            slots[f"it_{slot}"] = f"it has {rest}" if owns else f"{asker.say('it_is')} {rest}"
        shape = ("bare", "one", "two")[min(len(after), 2)]
        among = count > 1 and (after or wording.before) and rng.random() < 0.1
        form = "among" if among else "led" if wording.lead else "find"
        text = asker.say(f"{form}.{shape}", **slots)
        if wording.lead:
            text = asker.say("with_lead", lead=wording.lead, rest=text)
    if rng.random() < 0.15:
        text = f"{text}. {asker.say('unseen.sentence', name=name)}"
    return asker.typed(text, typos=0.05)


def _find_any(asker: Asker) -> Example:
    """A bare class, even a wall or one of several: any of them will do, and none is no answer."""
    target = asker.rng.randrange(len(asker.room.scene))
    peers = asker.room.peers(target)
    text = _sentence(asker, _Wording(), asker.class_name(target), 1)
    return asker.example("find", text, one_object(target), "any", [target], peers)


def _find_absent(asker: Asker) -> Example | None:
    """Worded like any other description, so that only the class gives it away."""
    rng, missing = asker.rng, asker.absent()
    if missing is None or not asker.room.things:
        return None
    name, wording = rng.choice((missing.label, rng.choice(missing.names))), _Wording()
    like = rng.choice(asker.room.things)
    search = _search(asker, like, asker.room.peers(like))
    anchors: list[int] = []
    for relation in rng.choices(list(_TELLING), list(_TELLING.values()), k=rng.choice((0, 4, 8))):
        if clue := FINDERS[relation](search):
            _add(asker, wording, clue, name)
            anchors += clue.anchors
            break
    text = _sentence(asker, wording, name, len(search.pool))
    return asker.example("find", text, one_object(None), "absent", anchors=anchors)


def _find_plainly(asker: Asker, weights: Mapping[str, float]) -> Example | None:
    """A short sentence with the scene's own labels, and landmarks that are the only ones of their class."""
    rng, room = asker.rng, asker.room
    groups = [group for group in asker.look_alikes if len(group) <= 7]
    relation = rng.choices(list(weights), list(weights.values()))[0]
    for group in rng.sample(groups, min(len(groups), 6)):
        search = _search(asker, group[0], group, strict=True)
        if relation in ("closest", "farthest"):
            search = search._replace(landmarks=search.landmarks[:1])
        for target in rng.sample(group, len(group)):
            clue = FINDERS[relation](search._replace(target=target))
            if clue and len(clue.fits) == 1:
                slots = {"x": room.labels[target], **clue.words}
                slots |= {slot: room.labels[row] for slot, row in zip("ab", clue.anchors, strict=False)}
                slots["is"] = "are" if is_plural(slots["x"]) else "is"
                text = asker.say(f"plain.{clue.relation}", **slots)
                text = asker.typed(text) if rng.random() < 0.3 else text
                return asker.example(
                    "find", text, one_object(target), relation, [target], group, clue.anchors
                )
    return None


def find_distance(asker: Asker) -> Example | None:
    return _find_plainly(asker, {"closest": 1, "farthest": 1})


def find_plain(asker: Asker) -> Example | None:
    return _find_plainly(asker, _PLAIN)
