"""Generated answers, against slow and obvious recomputations."""

import json
import math
import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from slim3d.errors import InputError
from slim3d.scene import Frame, Scene
from slim3d.scene.boxes import turned
from slim3d.tasks.example import mentions, one_object, some_objects
from slim3d.tasks.rooms import FAMILIES, generate_examples, generate_room, stated_relations
from slim3d.tasks.rooms.catalog import table
from slim3d.tasks.rooms.grammar import rules

# A desk against the north wall. To someone who faces it, the west (low x) is left.
STUDY = [
    ("desk", (0, 1.6, 0.375), (1.4, 0.7, 0.75)),
    ("lamp", (0.4, 1.7, 0.95), (0.2, 0.2, 0.4)),
    ("picture", (-0.2, 1.97, 1.6), (0.6, 0.04, 0.5)),
    ("flux gizmo", (-1.0, 1.7, 0.2), (0.3, 0.3, 0.4)),
    ("flux gizmo", (1.5, 1.7, 0.2), (0.3, 0.3, 0.4)),
    ("door", (0, -2, 1), (0.9, 0.1, 2)),
    ("floor", (0, 0, 0), (4, 4, 0.02)),
]


def study():
    labels, centers, sizes = zip(*STUDY, strict=True)
    return Scene.from_arrays(centers, sizes, labels)


@pytest.fixture(scope="module")
def examples():
    return generate_examples(0, 2500, faults=0.2)


def only(family, count=150, **options):
    return generate_examples(1, count, {family: 1}, **options)


def test_examples_are_well_formed(examples):
    assert len({example.key for example in examples}) == 2500
    shares = Counter(example.truth["family"] for example in examples)
    assert all(abs(shares[family] / 2500 - weight) < 0.03 for family, weight in FAMILIES.items())
    for example in examples:
        json.dumps(example.truth)
        roles = example.roles
        assert set(roles["target"]) <= set(roles["peer"])
        assert all(0 <= row < len(example.scene) for rows in roles.values() for row in rows)
        if example.kind == "find":
            assert example.answer == one_object(next(iter(roles["target"]), None))
        elif example.kind == "find_all":
            assert example.answer == some_objects(sorted(roles["target"]))
        elif example.kind == "describe":
            assert list(example.text) == roles["target"] == mentions(example.answer)[:1]
        elif not mentions(example.answer):
            assert example.answer[0][:-1].lower() in example.truth["answers"]
        assert not re.search(r"[{}\[\]()|]|  ", str(example.text[0]))


def test_the_same_in_another_process():
    code = (
        "from slim3d.tasks.rooms import *; import sys;"
        "mix = dict(list(FAMILIES.items())[::int(sys.argv[1])]);"
        "print([(e.text, e.answer, e.roles, e.truth) for e in generate_examples(5, 300, mix, faults=0.3)])"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", code, step], env=os.environ | {"PYTHONHASHSEED": salt})
        for step, salt in (("1", "1"), ("-1", "2"))
    )
    assert first == second


def test_closest_and_farthest():
    rooms = [room for room in map(generate_room, range(30)) if not room.yaws.any()]
    for example in only("find_distance", scenes=rooms):
        scene, (anchor,) = example.scene, example.roles["anchor"]
        gaps = abs(scene.centers - scene.centers[anchor]) - (scene.sizes + scene.sizes[anchor]) / 2
        pick = min if example.truth["relation"] == "closest" else max
        assert example.answer[0] == pick(
            example.roles["peer"], key=lambda r: math.hypot(*gaps[r, :2].clip(0))
        )
        assert scene.labels.count(scene.labels[anchor]) == 1


def test_counts_and_absent_classes(examples):
    for example in examples:
        if example.truth["relation"] == "absent":
            assert example.answer in (("No.",), ("0.",))
    plain = [e for e in only("count", scenes=[study()]) if e.truth["relation"] == "class"]
    assert plain and all(e.answer == ("2." if "gizmo" in e.text[0].lower() else "1.",) for e in plain)
    absent = [e for e in only("exists", 300, scenes=[study()]) if e.truth["relation"] == "absent"]
    for example in absent:
        if not example.roles["anchor"]:
            assert not re.search(r"\b(table|desk|light|poster|doorframe)s?\b", example.text[0].lower())


@pytest.mark.parametrize("yaw", [0, 0.5, 2])
def test_left_of_the_desk_however_the_room_is_turned(yaw):
    scene = study()
    scene = replace(scene, centers=turned(scene.centers, yaw), yaws=scene.yaws + yaw)
    found = [e for e in only("find_plain", 60, scenes=[scene]) if e.roles["anchor"] == [0]]
    assert {(e.truth["relation"], e.answer[0]) for e in found} == {("left", 3), ("right", 4)}


def test_left_or_right_in_the_frame_of_the_file():
    rooms = [replace(generate_room(seed), frame=Frame("cm", "y")) for seed in range(20)]
    asked = [e for e in only("situated_viewpoint", scenes=rooms) if e.truth["relation"] == "left_or_right"]
    assert len(asked) > 30
    for example in asked:
        offset = np.subtract(
            example.scene.objects[example.roles["target"][0]].center, example.viewpoint.position
        )
        leftward = np.cross((0, 1, 0), example.viewpoint.forward)
        assert example.answer == ("Left." if offset @ leftward > 0 else "Right.",)


def test_left_or_right_from_a_pose_in_words():
    asked = [e for e in only("situated", 300) if e.truth["relation"] == "left_or_right"]
    facing = [e for e in asked if re.search(r"facing (?!away)|looking", e.text[0].lower())]
    assert len(facing) > 30
    for example in facing:
        at, seen, target = example.scene.centers[example.roles["anchor"] + example.roles["target"]]
        assert example.answer == ("Left." if np.cross(seen - at, target - at)[2] > 0 else "Right.",)


def test_what_is_on_and_above_the_desk():
    asked = [e for e in only("relation_qa", scenes=[study()]) if e.roles["anchor"] == [0]]
    answers = {(e.truth["relation"], e.answer[0]) for e in asked}
    assert answers - {("closest", 1)} == {("on", 1), ("above", 2), ("next_to", 3)}


def test_stated_relations():
    phrase = ("This is the ", 1, ". It is on the ", 0, " and under the ", 2, ", next to ", 5, " by ", 3, ".")
    assert stated_relations(study(), 1, phrase) == [True, False, False, False]
    assert stated_relations(study(), 0, ("It is under ", 2, " and near the ", 3)) == [True, True]
    for example in only("describe"):
        verdicts = stated_relations(example.scene, example.text[0], example.answer)
        assert verdicts == [True] * len(example.roles["anchor"])


def test_reserved_phrasings_are_kept_out_of_training():
    training, reserved = rules(False), rules(True)
    changed = [name for name in reserved if reserved[name] != training[name]]
    assert len(changed) > len(table("held_out"))
    assert not any(template in training[name] for name in changed for template in reserved[name])
    mix = {family: 1 for family in FAMILIES if family != "describe"}
    seen, unseen = (
        {e.text[0].lower() for e in generate_examples(2, 600, mix, held_out=held_out)}
        for held_out in (False, True)
    )
    assert seen.isdisjoint(unseen)


def test_a_scene_without_labels_or_colours_is_refused_plainly():
    blank = Scene.from_arrays([(0, 0, 0), (1, 0, 0)], [(1, 1, 1)] * 2)
    with pytest.raises(InputError, match="no examples of colour"):
        only("colour", 3, scenes=[blank])


@pytest.mark.parametrize("mix", [{"fnid": 1}, {"find": -1}, {"find": 0}, {"find": math.nan}])
def test_bad_mixes(mix):
    with pytest.raises(InputError):
        generate_examples(0, 1, mix)
