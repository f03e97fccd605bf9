"""A miniature of the official downloads: ScanNet scans, Mask3D's export, and every benchmark's files."""

import csv
import itertools
import json
from types import SimpleNamespace

import numpy as np

TRAIN, DEV, VAL, OTHER_VAL, TEST = (
    "scene0001_00",
    "scene0000_00",
    "scene0011_00",
    "scene0015_00",
    "scene0707_00",
)
LABELS = ["chair", "office chair", "table", "wall", "lamp"]
PER_OBJECT = 40  # vertices: object i is a unit cube at x = 3i, before alignment
# Label id, score and vertices. The second repeats the first, the fourth is empty, and the lamp has none.
PROPOSALS = [
    (2, 0.9, range(0, 38)),
    (2, 0.8, range(0, 40)),
    (2, 0.95, range(40, 80)),
    (4, 0.3, range(0)),
    (4, 0.7, range(80, 120)),
    (1, 0.6, range(120, 160)),
]
DESCRIPTIONS = {
    0: "a red chair. it is first.",
    1: "the office chair.",
    2: "a table.",
    4: "the lamp, at the end.",
}


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def write_scan(folder, annotated=True):
    """Alignment moves it by (10, 20, 0), so that object i has the box [10.5 + 3i, 20.5, 0.5, 1, 1, 1]."""
    name, cube = folder.name, list(itertools.product([0, 1], repeat=3)) * (PER_OBJECT // 8)
    vertices = [f"{x + 3 * i} {y} {z} {10 * i} 100 200" for i in range(len(LABELS)) for x, y, z in cube]
    header = ["ply", "format ascii 1.0", f"element vertex {len(vertices)}"]
    header += [f"property float {axis}" for axis in "xyz"]
    header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    header += ["element face 1", "property list uchar int vertex_indices", "end_header"]
    folder.mkdir(parents=True)
    (folder / f"{name}_vh_clean_2.ply").write_text("\n".join([*header, *vertices, "3 0 1 2", ""]))
    alignment = "axisAlignment = 1 0 0 10 0 1 0 20 0 0 1 0 0 0 0 1\n" if annotated else ""
    (folder / f"{name}.txt").write_text(f"{alignment}sceneType = Office\n")
    if annotated:
        segments = [7 + vertex // 20 for vertex in range(len(vertices))]
        groups = [{"label": label, "segments": [7 + 2 * i, 8 + 2 * i]} for i, label in enumerate(LABELS)]
        write_json(folder / f"{name}_vh_clean_2.0.010000.segs.json", {"segIndices": segments})
        write_json(folder / f"{name}.aggregation.json", {"segGroups": groups})
    return folder


def write_proposals(folder, name, listed="{}_{}.txt", stored="{}_{}.txt"):
    lines = []
    for number, (label, score, vertices) in enumerate(PROPOSALS):
        mask = folder / "pred_mask" / stored.format(name, number)
        mask.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(mask, np.isin(np.arange(PER_OBJECT * len(LABELS)), vertices), fmt="%d")
        lines.append(f"pred_mask/{listed.format(name, number)} {label} {score}\n")
    (folder / f"{name}.txt").write_text("".join(lines))
    return folder / f"{name}.txt"


def write_language(folder):
    folder.mkdir(parents=True)
    (folder / "scannetv2_train.txt").write_text(f"{TRAIN}\n{DEV}\n")
    (folder / "scannetv2_val.txt").write_text(f"{VAL}\n{OTHER_VAL}\n")
    (folder / "scannetv2-labels.combined.tsv").write_text(
        "id\traw_category\tcategory\tnyu40class\n1\twall\twall\twall\n2\tchair\tchair\tchair\n"
        "4\ttable\ttable\ttable\n10\toffice chair\toffice chair\tchair\n28\tlamp\tlamp\tlamp\n"
    )
    for split, scenes in {"train": [TRAIN, DEV], "val": [VAL, OTHER_VAL], "test": [TEST]}.items():
        described = [
            {
                "scene_id": scene,
                "object_id": str(i),
                "object_name": LABELS[i].replace(" ", "_"),
                "ann_id": "0",
            }
            | {"description": text}
            for scene in scenes
            for i, text in DESCRIPTIONS.items()
        ]
        write_json(folder / "scanrefer" / f"ScanRefer_filtered_{split}.json", described)
        asked = [
            {"scene_id": scene, "question_id": f"{split}-{scene}", "question": "How many chairs are there?"}
            for scene in scenes
        ]
        if split == "test":
            write_json(folder / "ScanQA_v1.0_test_w_obj.json", asked)
            continue
        write_json(
            folder / f"ScanQA_v1.0_{split}.json", [q | {"answers": ["2", "2", "a pair"]} for q in asked]
        )
        situated = [q | {"situation": "I sit.", "alternative_situation": ["I rest."]} for q in asked]
        write_json(folder / f"v1_balanced_questions_{split}_scannetv2.json", {"questions": situated})
        answers = [q | {"answers": [{"answer": "two"}]} for q in reversed(asked)]
        write_json(folder / f"v1_balanced_sqa_annotations_{split}_scannetv2.json", {"annotations": answers})
        several = [("the chairs", [1, 0], "mt"), ("a sofa", [], "zt_wo_d"), ("the lamp", [4], "st_wo_d")]
        write_json(
            folder / f"multi3drefer_{split}.json",
            [
                {"scene_id": scene, "description": text, "object_ids": ids, "eval_type": kind}
                for scene in scenes
                for text, ids, kind in several
            ],
        )
    for name in ("nr3d", "sr3d"):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(
                ["scan_id", "target_id", "utterance", "stimulus_id", "correct_guess", "anchor_ids"]
            )
            for scene in (TRAIN, DEV, VAL, OTHER_VAL):
                anchors = "[2]" if name == "sr3d" else ""
                table.writerow(
                    [scene, 0, "The chair, left of the table", f"{scene}-chair-2-0-1", True, anchors]
                )
                table.writerow(
                    [scene, 1, "the lamp's far seat", f"{scene}-office_chair-3-1-0-2", False, anchors]
                )


def write_downloads(root):
    """The folders, and as `options` the arguments of `prepare` that name them."""
    made = SimpleNamespace(language=root / "language", scans=root / "scannet", proposals=root / "mask3d")
    write_language(made.language)
    for name in (TRAIN, DEV, VAL, OTHER_VAL, TEST):
        write_scan(made.scans / ("scans_test" if name == TEST else "scans") / name, annotated=name != TEST)
        write_proposals(made.proposals, name)
    made.options = ["--downloads", made.language, "--scans", made.scans, "--proposals", made.proposals]
    made.options += ["--workers", 1]
    return made


def prepared(root):
    """A data folder with every task."""
    from slim3d.tasks.benchmarks.catalog import BENCHMARKS
    from slim3d.tasks.benchmarks.prepare import Sources, prepare

    made = write_downloads(root)
    return prepare(list(BENCHMARKS), root / "data", Sources([made.language], [made.scans], [made.proposals]))
