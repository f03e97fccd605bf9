"""Questions about one object: its colour, and what is on, under or beside it."""

from slim3d.tasks.example import Example
from slim3d.tasks.rooms.asking import Asker
from slim3d.tasks.rooms.clues import FINDERS, Search

# To ask what is on a thing is to ask what that thing supports.
_INVERSE = {"on": "supporting", "supporting": "on", "above": "below", "below": "above", "next_to": "next_to"}


def _subject(asker: Asker) -> tuple[int, str, tuple[int, ...]] | None:
    """An object, a noun phrase that means only it, and the landmarks in that phrase."""
    rng, room = asker.rng, asker.room
    if not room.things:
        return None
    row = rng.choice(rng.choice(room.groups))
    name, peers = asker.class_name(row), room.peers(row)
    if len(peers) == 1:
        return row, name, ()
    landmarks = [[single] for single in rng.sample(asker.singles, len(asker.singles))]
    relation = rng.choice(("closest", "closest", "next_to", "on", "below", "farthest"))
    clue = FINDERS[relation](Search(room, rng, row, peers, landmarks))
    if clue is None or len(clue.fits) > 1:
        return None
    return row, f"{name} {asker.say(f'set.{relation}', a=asker.landmark(clue.anchors[0]))}", clue.anchors


def colour(asker: Asker) -> Example | None:
    subject = _subject(asker)
    if subject is None:
        return None
    row, noun, anchors = subject
    name = asker.room.colour(row)
    if name is None:
        return None
    return asker.question(
        asker.say("ask.colour", x=noun), name, "colour", [row], asker.room.peers(row), anchors
    )


def relation_qa(asker: Asker) -> Example | None:
    subject = _subject(asker)
    if subject is None:
        return None
    anchor, noun, named = subject
    room = asker.room
    options = {relation: room.links[inverse][anchor] for relation, inverse in _INVERSE.items()}
    options["closest"] = [row for row in room.things if row != anchor]
    weights = [0.7 if name == "closest" else 3 * bool(rows) for name, rows in options.items()]
    relation = asker.rng.choices(list(options), weights)[0]
    rows = sorted(options[relation], key=room.distance[anchor].__getitem__)
    if not rows or rows[0] in named or rows[0] not in room.things:
        return None
    answer, distances = rows[0], room.distance[anchor]
    if any(distances[row] < distances[answer] + 0.12 for row in rows if row not in room.peers(answer)):
        return None
    text = asker.say(f"ask.{relation}", x=noun)
    example = asker.question(text, answer, relation, [answer], room.peers(answer), [anchor, *named])
    if relation != "closest":  # the nearest is taught, but any of them is right
        accepted = example.truth["answers"]
        accepted += [
            label for label in dict.fromkeys(room.labels[row] for row in rows) if label not in accepted
        ]
    return example
