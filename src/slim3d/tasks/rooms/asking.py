"""What every family of examples needs: a room, wording, and names for its objects."""

from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Any

from slim3d.scene import Viewpoint
from slim3d.tasks.example import Example, Kind, Phrase
from slim3d.tasks.rooms.catalog import Category, categories, contents, loose_labels, plural, table
from slim3d.tasks.rooms.geometry import Room
from slim3d.tasks.rooms.grammar import Speaker


class Asker(Speaker):
    """Someone who stands in one room and talks about it."""

    def __init__(self, room: Room, rng: Random, held_out: bool) -> None:
        super().__init__(rng, held_out)
        self.room = room

    @cached_property
    def look_alikes(self) -> list[list[int]]:
        return [group for group in self.room.groups if len(group) > 1]

    @cached_property
    def singles(self) -> list[int]:
        return [group[0] for group in self.room.groups if len(group) == 1]

    @cached_property
    def _stems(self) -> frozenset[str]:
        return frozenset().union(*(category.stems for category in self.room.members))

    def name(self, row: int, *, loose: float = 0.0) -> str:
        """The object's label or a synonym; or, at the rate `loose`, a name that other classes may share."""
        category = self.room.categories[row]
        if category.looser and self.rng.random() < loose:
            return category.looser[int(self.rng.random() ** 2 * len(category.looser))]
        return self.rng.choice((self.room.labels[row], category.label, self.rng.choice(category.names)))

    def class_name(self, row: int) -> str:
        """A name for the object that means no other class, or failing that its label."""
        name = self.name(row, loose=0.2)
        return name if len(self.room.named[name]) == len(self.room.peers(row)) else self.room.labels[row]

    def landmark(self, row: int) -> str:
        """ "the door"; of one among several also "a door" or "the doors"."""
        name = self.class_name(row)
        if len(self.room.peers(row)) > 1:
            return self.say("one_of", x=name, xs=plural(name))
        return f"the {name}"

    def absent(self) -> Category | None:
        """A class that nothing here could be taken for: half the time, one that such a room often has."""
        rng = self.rng
        for _ in range(12):
            label = rng.choice(loose_labels())
            if rng.random() < 0.6:
                lists = [kind["holds"] for kind in table("rooms")["rooms"].values()]
                present = rng.choice(self.room.categories).label
                lists = [text for text in lists if present in text] or lists
                lists += table("rooms")["companions"].get(present, {}).values()
                label = rng.choice(rng.choice(contents(rng.choice(lists)))[0])
            category = categories().get(label)
            if category and label != "object" and self._stems.isdisjoint(category.stems):
                return category
        return None

    def example(
        self,
        kind: Kind,
        text: str | int,
        answer: Phrase,
        relation: str,
        targets: Sequence[int] = (),
        peers: Sequence[int] = (),
        anchors: Sequence[int] = (),
        viewpoint: Viewpoint | None = None,
        **truth: Any,
    ) -> Example:
        roles = {"target": list(targets), "peer": list(peers), "anchor": list(dict.fromkeys(anchors))}
        truth["relation"] = relation
        return Example(self.room.scene, kind, (text,), answer, viewpoint, roles=roles, truth=truth)

    def question(
        self,
        text: str,
        answer: str | int,
        relation: str,
        targets: Sequence[int] = (),
        peers: Sequence[int] = (),
        anchors: Sequence[int] = (),
        viewpoint: Viewpoint | None = None,
    ) -> Example:
        """A question that is answered by a word, or by the object in a row."""
        phrase: Phrase
        if isinstance(answer, int):
            phrase, accepted = (answer, "."), [self.room.labels[answer], *self.room.categories[answer].names]
        else:
            phrase, accepted = (f"{answer.capitalize()}.",), [answer, *_ALSO.get(answer, ())]
        rest = (relation, targets, peers, anchors, viewpoint)
        return self.example("ask", self.typed(text), phrase, *rest, answers=list(dict.fromkeys(accepted)))


_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ALSO = {
    "gray": ("grey",),
    "beige": ("tan",),
    "front": ("forward", "in front"),
    "behind": ("backward", "back"),
}
_ALSO |= {str(number): (word,) for number, word in enumerate(_NUMBERS)}


def number_word(number: int) -> str:
    return _NUMBERS[number] if number < len(_NUMBERS) else str(number)
