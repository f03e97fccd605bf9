"""Made-up inputs of any size, for the wide benchmark. Files are written under `root`."""

import json
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from slim3d import Scene
from slim3d.files import write_json, write_jsonl
from slim3d.scene import Points
from slim3d.tasks.rooms import generate_room

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import painted_room

WORDS = np.array(["a", "brown", "chair", "table", "by", "the", "window", "two", "lamp", "on", "left", "door"])


def scene(count, seed=0):
    """Generated rooms side by side, cut off at `count` objects."""
    rooms = [generate_room((seed, n)) for n in range(count // 10 + 2)]
    centers = [room.centers + np.array([n % 8, n // 8, 0]) * 9 for n, room in enumerate(rooms)]
    sizes, labels = (
        np.vstack([room.sizes for room in rooms]),
        [name for room in rooms for name in room.labels],
    )
    return Scene.from_arrays(
        np.vstack(centers)[:count], sizes[:count], labels[:count], scene_id=f"scene{seed:04}_00"
    )


@cache
def scene_file(root, count):
    write_json(root / f"room-{count}.json", scene(count).to_json())
    return root / f"room-{count}.json"


@cache
def downloads(root, rows):
    """Object lists, with ScanQA and ScanRefer files over them, and answers to both."""
    root, rng = root / f"downloads-{rows}", np.random.default_rng(0)
    one = scene(30)
    names = [f"scene{n:04}_00" for n in range(rows // 30 + 1)]
    write_jsonl(root / "scenes.jsonl", (replace(one, scene_id=name).to_json() for name in names))

    def words(count):
        return " ".join(rng.choice(WORDS, count))

    places = [{"scene_id": names[n // 30]} for n in range(rows)]
    asked = [
        p | {"question_id": f"q{n}", "question": words(9) + "?", "answers": [words(2), words(3)]}
        for n, p in enumerate(places)
    ]
    told = [
        p | {"object_id": str(n % 30), "object_name": "chair", "ann_id": "0", "description": words(18)}
        for n, p in enumerate(places)
    ]
    write_json(root / "ScanQA_v1.0_val.json", asked)
    for split in ("val", "test"):
        write_json(root / f"ScanRefer_filtered_{split}.json", told)
    (root / "scannetv2_train.txt").write_text("scene9999_00\n")
    (root / "scannetv2_val.txt").write_text("\n".join(names))
    (root / "scannetv2-labels.combined.tsv").write_text(
        "id\traw_category\tcategory\tnyu40class\n2\tchair\tchair\tchair\n"
    )
    return root


def predictions(data, task, split):
    rng, path = np.random.default_rng(1), data / f"{task}.predictions.jsonl"
    rows = map(json.loads, (data / f"examples/{task}.{split}.jsonl").read_text().splitlines())
    answers = (
        {"key": r["key"], "scene_id": r["scene_id"], "text": " ".join(rng.choice(WORDS, 2)), "objects": [3]}
        for r in rows
    )
    write_jsonl(path, answers)
    return path


def annotations(root, scenes):
    """The official code's folder, with 100 proposals a scene."""
    import torch

    root, names = root / f"annotations-{scenes}", [f"scene{n:04}_00" for n in range(scenes)]
    slots = {name: {"locs": torch.rand(100, 6), "objects": ["chair"] * 100} for name in names}
    rows = [
        {"scene_id": name, "obj_id": 0, "prompt": "What is <OBJ003>?", "caption": "A chair."}
        for name in names
    ]
    write_json(root / "scanqa_train.json", rows * 30)
    torch.save(slots, root / "scannet_mask3d_train_attributes.pt")
    for kind in ("uni3d_feats", "videofeats"):
        features = {f"{name}_{n:02}": torch.randn(1024) for name in names for n in range(100)}
        torch.save(features, root / f"scannet_mask3d_{kind}.pt")
    return root


@cache
def cloud(root, count):
    """A painted room as points, each labelled with its box."""
    mesh, rng = painted_room.mesh(), np.random.default_rng(0)
    corners = mesh.xyz[mesh.faces]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    faces = rng.choice(len(areas), count, p=areas / areas.sum())
    xyz = np.einsum("pc,pcx->px", rng.dirichlet([1, 1, 1], count), corners[faces])
    points = Points(xyz, mesh.colors[mesh.faces[faces, 0]])
    return painted_room.write_ply(
        root / f"cloud-{count}.ply", points.xyz, points.colors, instance=faces // 12
    )


@cache
def uni3d(root):
    painted_room.tiny_uni3d(root / "uni3d.pt")
    return root / "uni3d.pt"
