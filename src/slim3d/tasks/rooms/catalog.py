"""The classes of object and the kinds of room, read from the packaged tables."""

import tomllib
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Any

# Each entry: the labels of which a room takes one, and the mean number of objects.
Contents = list[tuple[list[str], float]]


@dataclass(frozen=True, eq=False)
class Category:
    """A class of object. A label outside the table is a class of its own, with a name and nothing else."""

    names: tuple[str, ...]  # the label, then its synonyms
    looser: tuple[str, ...] = ()  # names that other classes may share
    place: str = ""
    size: tuple[float, ...] = ()  # width, depth, height
    elevation: float = 0.0
    palette: str = ""

    @property
    def label(self) -> str:
        return self.names[0]

    @cached_property
    def stems(self) -> frozenset[str]:
        """The words of all its names. Classes that share none cannot be taken for each other."""
        words = " ".join(self.names + self.looser).split()
        return frozenset(word.removesuffix("s") for word in words) - {"of"}


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((files("slim3d.tasks.rooms") / "data" / f"{name}.toml").read_text("utf-8"))


def _listed(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",") if item.strip())


@cache
def categories() -> dict[str, Category]:
    found = {}
    for place, entries in table("labels").items():
        for label, entry in entries.items():
            numbers, palette, synonyms, looser = f"{entry};;".split(";")[:4]
            width, depth, height, elevation = map(float, f"{numbers} 0".split()[:4])
            names = (label, *_listed(synonyms))
            size = (width, depth, height)
            found[label] = Category(names, _listed(looser), place, size, elevation, palette.strip())
    return found


@cache
def loose_labels(place: str | None = None) -> list[str]:
    """Every label of one place, or of all but the room's shell."""
    return [c.label for c in categories().values() if c.place == place or (not place and c.place != "shell")]


@cache
def contents(text: str) -> Contents:
    entries = (item.rsplit(" ", 1) for item in _listed(text))
    return [(labels.split("|"), float(mean)) for labels, mean in entries]


def is_plural(name: str) -> bool:
    head = name.split(" of ")[0]
    return head.endswith(("s", "mice", "people", "men")) and not head.endswith("ss")


def plural(name: str) -> str:
    head, of, rest = name.partition(" of ")
    if is_plural(head):
        return name
    for ending, changed in (("lf", "lves"), ("man", "men"), ("mouse", "mice"), ("person", "people")):
        if head.endswith(ending) and head != "ottoman":
            return head.removesuffix(ending) + changed + of + rest
    if head.endswith("y") and head[-2:-1] not in "aeou":
        return f"{head[:-1]}ies{of}{rest}"
    return head + ("es" if head.endswith(("s", "x", "ch", "sh")) else "s") + of + rest


@cache
def _by_name() -> dict[str, Category]:
    singular = {name: category for category in categories().values() for name in category.names}
    return {plural(name): category for name, category in singular.items()} | singular


@lru_cache(maxsize=4096)
def category_of(label: str) -> Category:
    """The class that a lower-case label names. An unknown "garden chair" is also loosely a "chair"."""
    return _by_name().get(label) or Category((label,), tuple(label.split(" of ")[0].split()[1:][-1:]))
