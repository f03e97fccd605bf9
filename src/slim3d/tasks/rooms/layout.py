"""Furnishing: where the objects of one room stand."""

from dataclasses import dataclass
from random import Random

from slim3d.tasks.rooms.catalog import Category, categories, contents, loose_labels, table

FRONTS = ((1, 0), (0, 1), (-1, 0), (0, -1))  # by quarter turns
MAX_OBJECTS = 70
# What rests on these lies inside their box, at this range of shares of its height.
_INSIDE = {"bed": (0.55, 0.75), "couch": (0.45, 0.6), "sectional": (0.45, 0.6), "armchair": (0.45, 0.6)}
_INSIDE |= dict.fromkeys(("bookshelf", "shelf", "rack", "shoe rack", "bunk bed"), (0.25, 1.0))


@dataclass(slots=True)
class Piece:
    category: Category
    width: float
    depth: float
    height: float
    bottom: float
    x: float = 0.0
    y: float = 0.0
    turn: int = 0  # its front is FRONTS[turn]

    @property
    def extent(self) -> tuple[float, float]:
        """Its size along x and y."""
        return (self.width, self.depth) if self.turn % 2 else (self.depth, self.width)

    def move_by(self, host: "Piece", sideways: float, forward: float, turn: int = 0) -> None:
        """Stand at an offset in the host's own axes."""
        dx, dy = FRONTS[host.turn]
        self.x, self.y = host.x + forward * dx - sideways * dy, host.y + forward * dy + sideways * dx
        self.turn = (host.turn + turn) % 4


class Layout:
    """A rectangular room about the origin. Each piece tries a few places, and is left out if none is free."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        kinds = list(table("rooms")["rooms"].values())
        chosen = rng.choices(kinds, [kind["weight"] for kind in kinds], k=2 if rng.random() < 0.14 else 1)
        spans = [max(kind["size"][axis] for kind in chosen) + 1.3 * (len(chosen) - 1) for axis in (0, 1)]
        self.half = [span * rng.uniform(0.42, 0.65) for span in rng.sample(spans, 2)]
        self.height = rng.uniform(2.3, 3.0)
        self._fullness = rng.uniform(0.6, 1.12)
        self.pieces: list[Piece] = []
        self._taken: list[tuple[float, ...]] = []
        self._models: dict[str, list[float]] = {}
        self._choices: dict[tuple[str, ...], str] = {}
        if seats := chosen[0].get("rows"):
            self._fill_rows(rng.choice(seats.split("|")))
        for text in (*(kind["holds"] for kind in chosen), table("rooms")["everywhere"]):
            for label in self._draw(text):
                self._furnish(label)

    def shell(self) -> list[Piece]:
        """The floor, the walls in pieces, and sometimes the ceiling."""
        rng, known = self.rng, categories()
        depth, width = (2 * half for half in self.half)
        pieces = [Piece(known["floor"], width, depth, rng.uniform(0.05, 0.25), -0.06)]
        if rng.random() < 0.25:
            pieces.append(Piece(known["ceiling"], width, depth, rng.uniform(0.08, 0.4), self.height - 0.1))
        for turn in range(4):
            reach = self.half[1 - turn % 2]
            cuts = [
                -reach,
                *sorted(rng.uniform(-reach, reach) for _ in range(rng.choice((0, 0, 0, 0, 0, 1, 1, 2)))),
            ]
            for start, end in zip(cuts, [*cuts[1:], reach], strict=True):
                if end - start > 0.3 and rng.random() < 0.92:
                    height = self.height * rng.uniform(0.65, 1)
                    wall = Piece(known["wall"], end - start, rng.uniform(0.08, 0.35), height, 0.0)
                    self._back_to_wall(wall, turn, (start + end) / 2, -wall.depth * 0.7)
                    pieces.append(wall)
        return pieces

    def _draw(self, text: str, place: str | None = None) -> list[str]:
        rng, labels = self.rng, []
        for options, mean in contents(text):
            for _ in range(int(mean * self._fullness * (0.65 + 0.7 * rng.random()) + rng.random())):
                label = self._choices.setdefault(tuple(options), rng.choice(options))
                if label == "any":
                    labels += [rng.choice(loose_labels(place))] * rng.choice((1, 1, 1, 1, 2, 2, 3))
                else:
                    labels.append(label if rng.random() < 0.85 else rng.choice(options).replace("any", label))
        return labels

    def _new(self, label: str) -> Piece:
        """Seats of one class are mostly one model; other things differ more often."""
        rng, category = self.rng, categories()[label]
        if label not in self._models or rng.random() < (0.1 if "seat" in category.looser else 0.55):
            scale = 2 ** rng.uniform(-0.25, 0.25) if label != "object" else 2 ** rng.uniform(-1.7, 1.3)
            spreads = (0.4, 0.2, 0.12 if category.place in ("wall", "free") else 0.35)
            scales = (scale, scale, scale**0.5)
            self._models[label] = [
                size * factor * 2 ** rng.uniform(-spread, spread)
                for size, factor, spread in zip(category.size, scales, spreads, strict=True)
            ]
        width, depth, height = self._models[label]
        return Piece(category, width, depth, height, category.elevation * rng.uniform(0.75, 1.2))

    def _back_to_wall(self, piece: Piece, turn: int, along: float, gap: float) -> None:
        piece.turn = turn
        across = (piece.depth / 2 + gap - self.half[turn % 2]) * sum(FRONTS[turn])
        piece.x, piece.y = (along, across) if turn % 2 else (across, along)

    def _admit(self, piece: Piece, *, may_overlap: bool = False) -> bool:
        x, y, (dx, dy) = piece.x, piece.y, piece.extent
        outside = abs(x) + dx / 2 > self.half[0] + 0.2 or abs(y) + dy / 2 > self.half[1] + 0.2
        if outside or len(self.pieces) >= MAX_OBJECTS:
            return False
        west, east, south, north = x - dx * 0.45, x + dx * 0.45, y - dy * 0.45, y + dy * 0.45
        low, high = piece.bottom + 0.02, piece.bottom + piece.height - 0.02
        if not may_overlap:
            for w, e, s, n, lo, hi in self._taken:
                if west < e and w < east and south < n and s < north and low < hi and lo < high:
                    return False
        self._taken.append((west, east, south, north, low, high))
        self.pieces.append(piece)
        return True

    def _fill_rows(self, label: str) -> None:
        rng = self.rng
        across, pitch, turn = rng.randint(3, 9), rng.uniform(0.85, 1.2), rng.choice((0, 2))
        count = rng.randint(5, 6 * across)
        for number in range(count):
            (row, seat), piece = divmod(number, across), self._new(label)
            piece.x = (row - count // across / 2) * pitch + rng.uniform(-0.08, 0.08)
            piece.y, piece.turn = (seat - across / 2 + 0.5) * 0.68, turn
            self._admit(piece, may_overlap=True)

    def _furnish(self, label: str) -> None:
        rng, piece = self.rng, self._new(label)
        place = piece.category.place
        if place == "top" or (label == "object" and rng.random() < 0.5):
            hosts = [p for p in self.pieces if 0.4 < p.height < 1.2 and not p.bottom and p.width > 0.75]
            if hosts:
                self._attach(piece, rng.choice(hosts), "on", 0, 1)
                return
        if place == "ceiling":
            piece.bottom = self.height - piece.height
        by_wall = place in ("wall", "hung") or (place == "free" and piece.width < 1 and rng.random() < 0.6)
        if label in ("desk", "couch", "bookshelf") and rng.random() < 0.2:
            by_wall = False
        for _ in range(8):
            turn = rng.randrange(4)
            if by_wall:
                reach = max(self.half[1 - turn % 2] - piece.width / 2, 0)
                along = max(-reach, min(reach, rng.uniform(-1.2, 1.2) * reach))
                sunk = label in ("door", "doorframe", "window")
                gap = -piece.depth * 0.6 if sunk else rng.random() * (0.35 if place == "free" else 0.06)
                self._back_to_wall(piece, turn, along, gap)
            else:
                piece.turn = turn
                room = (max(h - e / 2 - 0.55, 0.1) for h, e in zip(self.half, piece.extent, strict=True))
                piece.x, piece.y = (rng.uniform(-reach, reach) for reach in room)
            if self._admit(piece):
                self._accompany(piece)
                return

    def _accompany(self, host: Piece, only: str | None = None) -> None:
        for how, text in table("rooms")["companions"].get(host.category.label, {}).items():
            if only in (None, how):
                labels, first = self._draw(text, "top"), self.rng.randrange(2)
                for index, label in enumerate(labels):
                    piece = self._new(label)
                    if self._attach(piece, host, how, index + first, len(labels)) and how in (
                        "beside",
                        "front",
                    ):
                        self._accompany(piece, "on")

    def _attach(self, piece: Piece, host: Piece, how: str, index: int, count: int) -> bool:
        """Place the `index`-th of `count` companions."""
        rng, label = self.rng, piece.category.label
        top, flush = host.bottom + host.height, (piece.depth - host.depth) / 2
        side = 1 if index % 2 else -1
        for attempt in range(3):
            sideways = rng.uniform(-0.5, 0.5) * max(host.width - piece.width, 0.1)
            forward = rng.uniform(-0.5, 0.5) * max(host.depth - piece.depth, 0.05)
            turn, may_overlap = 0, False
            if how == "on":
                inside = _INSIDE.get(host.category.label)
                piece.bottom = host.bottom + host.height * rng.uniform(*inside) if inside else top - 0.015
                may_overlap = bool(inside) or label == "sink"
                if label == "kitchen counter":
                    piece.width, piece.bottom, sideways, may_overlap = host.width, top - 0.1, 0.0, True
                elif label == "sink":
                    piece.bottom = top - piece.height * 0.65
                elif label in ("pillow", "monitor"):
                    forward = flush + rng.uniform(0.03, 0.25)
                    sideways = ((index % count + rng.uniform(0.35, 0.65)) / count - 0.5) * host.width * 0.9
            elif how == "under":
                piece.bottom, may_overlap = 0.0, True
                piece.height = min(piece.height, max(host.bottom, host.height * 0.8))
                forward = forward if piece.depth < host.depth else flush
            elif how == "above":
                piece.bottom, forward = max(top + rng.uniform(0.15, 0.65), piece.bottom), flush
                if piece.category.place == "wall":
                    piece.depth, piece.height = 0.35, min(piece.height, rng.uniform(0.4, 0.9))
                    piece.bottom, forward = max(piece.bottom, 1.35), (0.35 - host.depth) / 2
            elif how == "beside":
                sideways, forward = side * ((host.width + piece.width) / 2 + rng.uniform(0, 0.22)), flush
                side = -side
            elif how == "front":
                seat = "seat" in piece.category.looser
                gap = rng.uniform(-0.3, 0.3) if seat else rng.uniform(0.25, 0.55) * (not piece.bottom)
                forward, turn, may_overlap = (host.depth + piece.depth) / 2 + gap, 2, seat and count == 1
            elif host.category.place == "hung":  # around a window
                piece.width = host.width * (1.15 if count == 1 else 0.45)
                sideways, forward, may_overlap = side * host.width / 2 * (count > 1), 0.15, True
            else:
                if attempt:
                    break
                sideways, forward, turn = self._seat(piece, host, index % count, count)
                may_overlap = True
            piece.move_by(host, sideways, forward, turn)
            if self._admit(piece, may_overlap=may_overlap):
                return True
        return False

    def _seat(self, seat: Piece, host: Piece, index: int, count: int) -> tuple[float, float, int]:
        """Seats fill the long sides of a table, and then its ends."""
        rng = self.rng
        per_side = max(1, min((count + 1) // 2, int(host.width / (seat.width + 0.03))))
        side, out = (1 if index % 2 else -1), seat.depth / 2 + rng.uniform(-0.32, 0.2)
        if index >= 2 * per_side:
            out += 0.8 * ((index - 2 * per_side) // 2)
            return side * (host.width / 2 + out), rng.uniform(-0.12, 0.12), 2 + side
        along = ((index // 2 + rng.uniform(0.4, 0.6)) / per_side - 0.5) * host.width
        return along, side * (host.depth / 2 + out), 1 + side
