"""Questions and descriptions that depend on where the speaker stands."""

import math
from dataclasses import replace

from slim3d.scene import Viewpoint
from slim3d.tasks.example import Example, one_object
from slim3d.tasks.rooms.asking import Asker
from slim3d.tasks.rooms.catalog import plural
from slim3d.tasks.rooms.geometry import SIDES, Pose, Room


def _any_pose(asker: Asker) -> Pose:
    rng, room = asker.rng, asker.room
    reach = [max((room.high[axis] - room.low[axis]) * 0.42, 1.0) for axis in (0, 1)]
    x, y = (room.middle[axis] + rng.uniform(-1, 1) * reach[axis] for axis in (0, 1))
    angle = rng.uniform(0, math.tau) if rng.random() < 0.75 else rng.randrange(4) * math.pi / 2
    return Pose(x, y, math.cos(angle), math.sin(angle))


def _squareness(room: Room, pose: Pose, side: str, row: int) -> float:
    """The cosine of the angle between an object and one side; less for an object at the speaker's feet."""
    along, off = pose.toward(side, room.centers[row])
    return along / max(math.hypot(along, off), 0.5)


def _range(room: Room, pose: Pose, row: int) -> float:
    return math.dist(pose[:2], room.centers[row][:2])


def find_viewpoint(asker: Asker) -> Example | None:
    rng, room = asker.rng, asker.room
    if not asker.look_alikes:
        return None
    pose, group = _any_pose(asker), rng.choice(asker.look_alikes)
    relation = rng.choice((*SIDES, "left", "right", "nearest", "farthest"))
    if relation in SIDES:
        scores = {row: _squareness(room, pose, relation, row) for row in group}
    else:
        scores = {row: _range(room, pose, row) * (1 if relation == "farthest" else -1) for row in group}
    target, second = sorted(group, key=scores.__getitem__, reverse=True)[:2]
    if scores[target] - scores[second] < 0.3:
        return None
    least = 0.3 if relation in ("left", "right") else 0.7
    if relation in SIDES and not scores[second] < least + 0.1 < scores[target] + 0.1:
        return None
    phrase = asker.say(f"me.{relation}")
    text = asker.typed(asker.say("find_viewpoint", x=asker.class_name(target), p=phrase), typos=0.02)
    return asker.example(
        "find", text, one_object(target), relation, [target], group, (), room.viewpoint(pose)
    )


def situated_viewpoint(asker: Asker) -> Example | None:
    pose = _any_pose(asker)
    return _ask(asker, pose, "", [], asker.room.viewpoint(pose))


def situated(asker: Asker) -> Example | None:
    """The speaker is at one object, and has another ahead, behind or to one side."""
    rng, room = asker.rng, asker.room
    large = [row for row in asker.singles if max(room.sizes[row]) > 0.45]
    if len(large) < 2:
        return None
    at, seen = rng.sample(large, 2)
    if math.dist(room.centers[at][:2], room.centers[seen][:2]) < 1:
        return None
    x, y, dx, dy = Pose.looking(room.centers[at], room.centers[seen])
    headings = {"front": (dx, dy), "behind": (-dx, -dy), "left": (dy, -dx), "right": (-dy, dx)}
    side = rng.choices(list(headings), (8, 1, 0.7, 0.7))[0]
    seat = room.categories[at].label in ("bed", "couch", "toilet") or "seat" in room.categories[at].looser
    place = asker.say("pose.seated" if seat else "pose.standing", a=asker.landmark(at))
    lead = asker.say(f"pose.{side}", at=place, b=asker.landmark(seen))
    example = _ask(asker, Pose(x, y, *headings[side]), lead, [at, seen], None)
    return example and replace(example, roles={**example.roles, "at": [at], side: [seen]})


def _ask(
    asker: Asker, pose: Pose, lead: str, anchors: list[int], viewpoint: Viewpoint | None
) -> Example | None:
    rng, room = asker.rng, asker.room
    relation = rng.choices(("left_or_right", "direction", "is_at", "what", "how_many"), (4, 1.5, 1.5, 4, 1))[
        0
    ]
    side = rng.choice((*SIDES, "left", "right"))
    slots = {"p": asker.say(f"me.{side}")}
    things = [row for row in room.things if row not in anchors]
    singles = [row for row in asker.singles if row not in anchors]
    if not (things if relation in ("what", "how_many") else singles):
        return None
    answer: str | int
    if relation == "what":
        scores = {row: _squareness(room, pose, side, row) for row in things}
        rows = sorted((row for row in things if scores[row] > 0.6), key=lambda row: _range(room, pose, row))
        if not rows or scores[rows[0]] < 0.78:
            return None
        row = answer = rows[0]
        if any(_range(room, pose, other) < _range(room, pose, row) + 0.2 for other in rows[1:2]):
            return None
        targets = [row]
    elif relation == "how_many":
        row = rng.choice(things)
        scores = {peer: _squareness(room, pose, side, peer) for peer in room.peers(row)}
        if any(-0.1 < score < 0.3 for score in scores.values()):
            return None
        targets = [peer for peer, score in scores.items() if score > 0]
        answer = str(len(targets))
    else:
        row = rng.choice(singles)
        targets = [row]
        options = {"left_or_right": SIDES[:2], "direction": SIDES, "is_at": (side,)}[relation]
        score, best = max((_squareness(room, pose, option, row), option) for option in options)
        if abs(score) < {"left_or_right": 0.3, "direction": 0.82, "is_at": 0.45}[relation]:
            return None
        answer = best if relation != "is_at" else "yes" if score > 0 else "no"
    name = asker.class_name(row)
    text = asker.say(f"around.{relation}", x=name, xs=plural(name), **slots)
    text = asker.say("with_pose", lead=lead, rest=text) if lead else text
    return asker.question(text, answer, relation, targets, room.peers(row), anchors, viewpoint)
