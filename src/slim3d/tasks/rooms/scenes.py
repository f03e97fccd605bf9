"""A furnished room as a scene: what a scan, a modelling tool or a user would make of it."""

from random import Random

import numpy as np

from slim3d.scene import Scene
from slim3d.scene.boxes import aligned_sizes
from slim3d.tasks.rooms.catalog import Category, plural, table
from slim3d.tasks.rooms.colours import painted
from slim3d.tasks.rooms.layout import MAX_OBJECTS, Layout, Piece

Seed = int | tuple[int, ...]


def seed_name(seed: Seed) -> str:
    return "-".join(map(str, seed if isinstance(seed, tuple) else (seed,)))


def generate_room(seed: Seed) -> Scene:
    """One plausible room, the same for the same seed."""
    name = f"room-{seed_name(seed)}"
    rng = Random(name)
    noise = np.random.default_rng(rng.getrandbits(64))
    scanned = rng.random() < 0.8
    pieces = _pieces(rng, scanned)
    count = len(pieces)
    centers = np.array([(p.x, p.y, p.bottom + p.height / 2) for p in pieces])
    sizes = np.array([(p.width, p.depth, p.height) for p in pieces])
    askew = np.array([p.category.place in ("free", "top") and p.width < 0.9 for p in pieces])
    yaws = (np.array([p.turn for p in pieces]) - 1) * np.pi / 2 + askew * noise.normal(0, 0.25, count)
    if scanned or rng.random() < 0.65:
        sizes, yaws = aligned_sizes(sizes, yaws), np.zeros(count)
    if scanned:
        # A scan often misses the lower part of a thing, and blurs the rest.
        unseen = np.minimum(sizes[:, 2], 1) * noise.uniform(0, 0.5, count) * (noise.random(count) < 0.2)
        unseen *= centers[:, 2] - sizes[:, 2] / 2 < 0.05
        centers[:, 2] += unseen / 2
        sizes[:, 2] -= unseen
        sizes = sizes * noise.uniform(0.9, 1.06, (count, 3)) + noise.uniform(0, 0.04, (count, 3))
        centers += noise.normal(0, 0.015, (count, 3))
    centers[:, :2] += noise.normal(0, 0.25, 2)
    colours = painted(_colours(pieces, rng), noise, scanned=scanned)
    if rng.random() < (0.04 if scanned else 0.3):
        colours[:] = np.nan
    labels = {category: _label(category, rng) for category in dict.fromkeys(p.category for p in pieces)}
    names = tuple(labels[piece.category] for piece in pieces)
    return Scene(name, tuple(range(count)), names, centers, sizes, yaws, colours, np.full(count, np.nan))


def _pieces(rng: Random, scanned: bool) -> list[Piece]:
    layout = Layout(rng)
    pieces = layout.pieces
    if len(pieces) > 2 and rng.random() < (0.02 if scanned else 0.2):
        pieces = pieces[: rng.randint(2, 8)]
    elif len(pieces) < 2 or rng.random() < (0.95 if scanned else 0.4):
        pieces = (layout.shell() + pieces)[:MAX_OBJECTS]
    return rng.sample(pieces, len(pieces))


def _colours(pieces: list[Piece], rng: Random) -> list[str]:
    """Things of one class mostly match."""
    usual: dict[Category, str] = {}
    names = []
    for piece in pieces:
        drawn = rng.choice(table("rooms")["palettes"][piece.category.palette].split())
        shared = usual.setdefault(piece.category, drawn)
        names.append(shared if rng.random() < 0.6 else drawn)
    return names


def _label(category: Category, rng: Random) -> str:
    name = category.label if rng.random() < 0.75 else rng.choice(category.names)
    return plural(name) if category.place != "shell" and rng.random() < 0.04 else name
