"""What a model does on real rooms besides the public benchmarks: generated questions, declining, invariance.

python benchmarks/quality.py --data DIR [--model M] [--split val]

The questions are computed from each room's true boxes, in wording that is kept out of training.
"""

import argparse
import json
from dataclasses import replace
from random import Random
from statistics import fmean

import numpy as np

from slim3d import Scene, SceneModel
from slim3d.evaluation.generated import marks
from slim3d.scene import Frame
from slim3d.scene.boxes import turned
from slim3d.tasks.example import Example
from slim3d.tasks.folder import TRUTH, DataFolder
from slim3d.tasks.rooms import generate_examples
from slim3d.tasks.rooms.asking import Asker
from slim3d.tasks.rooms.geometry import Room

SKILLS = {  # the family, and the one relation of it to keep
    "counting": ("count", None),
    "existence": ("exists", None),
    "left_or_right": ("situated_viewpoint", "left_or_right"),
    "find_all_f1": ("find_all", None),
    "true_relations": ("describe", None),
    "find": ("find", None),
    "find_viewpoint": ("find_viewpoint", None),
    "colour": ("colour", None),
    "on_or_beside": ("relation_qa", None),
    "situated_in_words": ("situated", None),
}


def drawn(rooms, family, relation, count):
    pool = generate_examples(0, count * (30 if relation else 1), {family: 1}, scenes=rooms, held_out=True)
    return [example for example in pool if relation in (None, example.truth["relation"])][:count]


def skills(model, rooms, count):
    rng, swapped = Random(0), {}
    for room in rooms:  # as many objects of another room, under the same ids
        others = [other for other in rooms if other.scene_id[:-3] != room.scene_id[:-3]]
        other = rng.choice([o for o in others if len(o) >= len(room)] or [max(others, key=len)])
        swapped[room] = replace(other.select(np.arange(len(room)) % len(other)), ids=room.ids)

    def mean(examples, shown):
        found = model.predict([replace(example, scene=shown(example.scene)) for example in examples])
        return fmean(m for e, p in zip(examples, found, strict=True) for m in marks(e, p, shown(e.scene)))

    asked = {name: drawn(rooms, *kind, count) for name, kind in SKILLS.items()}
    return {
        name: {"rows": len(some), "own_room": mean(some, lambda s: s), "other_room": mean(some, swapped.get)}
        for name, some in asked.items()
    }


def declining(model, rooms, count):
    rng = Random(0)
    absent = drawn(rooms, "find", "absent", count)
    present = [(room, rng.choice(room.labels)) for room in rng.choices(rooms, k=count)]
    lacking = [(room, Asker(Room(room), rng, True).absent()) for room in rng.choices(rooms, k=count)]
    bare = [Example(room, "find", (f"the {missing.label}",)) for room, missing in lacking if missing]
    groups = {"absent_described": absent, "absent": bare}
    groups["present"] = [Example(room, "find", (f"the {label}",)) for room, label in present]
    return {
        name: {"rows": len(some), "found": fmean(p.found for p in model.predict(some))}
        for name, some in groups.items()
    }


def invariance(model, examples):
    """The share of answers that change, with five sentences on each of 200 rooms (or all that there are)."""
    rng, by_room = Random(0), {}
    for example in examples:
        by_room.setdefault(example.scene, []).append(example)
    asked = [e for some in list(by_room.values())[:200] for e in rng.sample(some, min(5, len(some)))]

    def rewritten(scene, units="m", up="z", shift=0.0, yaw=0.0):
        frame = Frame(units, up)
        centers, sizes = frame.points_out(turned(scene.centers, yaw) + shift), frame.sizes_out(scene.sizes)
        columns = {"ids": scene.ids, "yaws": scene.yaws + yaw, "colors": scene.colors}
        return Scene.from_arrays(centers, sizes, scene.labels, **columns, units=units, up=up)

    def answers(change):
        scenes = {scene: rewritten(scene, **change()) for scene in by_room}
        return [found.objects for found in model.predict([replace(e, scene=scenes[e.scene]) for e in asked])]

    changes = {
        "y_up": lambda: {"up": "y"},
        "millimetres": lambda: {"units": "mm"},
        "100_km_away": lambda: {"shift": 1e5},
        "any_yaw": lambda: {"yaw": rng.uniform(0, 2 * np.pi)},
    }
    plain = answers(dict)
    changed = {
        name: fmean(a != b for a, b in zip(plain, answers(c), strict=True)) for name, c in changes.items()
    }
    return {"rooms": min(200, len(by_room)), "rows": len(asked), **changed}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="a prepared folder with sr3d")
    parser.add_argument("--model")
    parser.add_argument("--split", default="val", choices=["val", "dev"])
    parser.add_argument("--count", type=int, default=500, help="questions for each figure")
    options = parser.parse_args()
    folder, model = DataFolder(options.data), SceneModel.load(options.model)
    rooms = folder.scenes_in(TRUTH, options.split)
    results = {
        "skills": skills(model, rooms, options.count),
        "declining": declining(model, rooms, options.count),
        "changed_answers": invariance(
            model, folder.examples("sr3d", "test" if options.split == "val" else "dev")
        ),
    }
    print(json.dumps(results, indent=1))
