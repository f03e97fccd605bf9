"""The tables, the rooms that are built from them, and a detector's faults."""

from collections import Counter

import numpy as np
import pytest

from slim3d.scene import Scene
from slim3d.scene.boxes import aligned_boxes, box_iou
from slim3d.scene.colours import colour_name
from slim3d.tasks.rooms import generate_room, with_detector_faults
from slim3d.tasks.rooms.catalog import categories, category_of, contents, plural, table
from slim3d.tasks.rooms.colours import CLEAN, painted


def test_a_name_belongs_to_one_class():
    names = Counter(name for category in categories().values() for name in category.names)
    assert [name for name, times in names.items() if times > 1] == []


def test_rooms_hold_only_known_classes():
    rooms = table("rooms")
    texts = [rooms["everywhere"], *(room["holds"] for room in rooms["rooms"].values())]
    texts += [text for entry in rooms["companions"].values() for text in entry.values()]
    used = {label for text in texts for options, _ in contents(text) for label in options}
    assert (used | set(rooms["companions"])) - set(categories()) == {"any"}
    assert {category.palette for category in categories().values()} <= set(rooms["palettes"])


def test_synonyms_plurals_and_unknown_labels():
    assert category_of("sofas") is category_of("couch")
    assert category_of("garden chair").looser == ("chair",)
    names = ("shelf", "box", "shoes", "stack of chairs", "ottoman", "mice")
    assert list(map(plural, names)) == ["shelves", "boxes", "shoes", "stacks of chairs", "ottomans", "mice"]


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_colour_keeps_its_name(name):
    colours = painted([name] * 50, np.random.default_rng(0), scanned=False)
    assert sum(colour_name(rgb) == name for rgb in colours) >= 45


def test_rooms_are_valid_varied_and_repeatable():
    rooms = [generate_room((3, index)) for index in range(150)]
    for room in rooms:
        Scene.from_arrays(room.centers, room.sizes, room.labels, yaws=room.yaws, colors=room.colors)
        assert np.isnan(room.scores).all()
    counts = [len(room) for room in rooms]
    assert 24 < np.mean(counts) < 34 and min(counts) <= 8 and max(counts) <= 70
    assert any(room.yaws.any() for room in rooms) and any(np.isnan(room.colors).all() for room in rooms)
    assert generate_room((3, 0)).to_json() == rooms[0].to_json() != rooms[1].to_json()


def test_detections_mostly_cover_the_objects():
    overlaps, right = [], []
    for seed in range(30):
        room = generate_room(seed)
        seen, rows = with_detector_faults(room, np.random.default_rng(seed))
        assert ((seen.scores > 0) & (seen.scores <= 1)).all()
        iou = box_iou(aligned_boxes(room), aligned_boxes(seen))
        overlaps += [iou[old, new] for old, new in rows.items()]
        right += [room.labels[old] == seen.labels[new] for old, new in rows.items()]
    assert np.mean(np.array(overlaps) > 0.5) > 0.98
    assert 0.8 < np.mean(right) < 0.92
