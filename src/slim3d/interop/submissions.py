"""The files that the test servers of ScanRefer, Scan2Cap and ScanQA take."""

import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from slim3d.errors import InputError
from slim3d.files import replacing, write_json
from slim3d.progress import note
from slim3d.scene import Scene
from slim3d.scene.boxes import aligned_boxes
from slim3d.tasks.benchmarks.classes import CLASSES
from slim3d.tasks.benchmarks.scan2cap import bare
from slim3d.tasks.example import Example, mentions
from slim3d.tasks.prediction import Prediction, paired

SUFFIXES = {"scanrefer": ".zip", "scan2cap": ".zip", "scanqa": ".json"}
_CORNERS = np.array(
    [[1 if sign == "+" else -1 for sign in axis] for axis in ("++--++--", "+--++--+", "++++----")]
).T

Pairs = Sequence[tuple[Example, Prediction]]


def write_submission(
    task: str, examples: Sequence[Example], predictions: Sequence[Prediction], out: Path, min_score: float
) -> None:
    if task not in SUFFIXES or not all("submit" in example.truth for example in examples):
        raise InputError(
            f"Only the test splits of {', '.join(SUFFIXES)} go to a server. For others: `slim3d score`."
        )
    if out.suffix.lower() != SUFFIXES[task]:
        raise InputError(f"The server of {task} takes a {SUFFIXES[task]} file, so --out must end in that.")
    pairs = paired(examples, predictions)
    if len(pairs) < len(examples):
        raise InputError(
            f"Only {len(pairs):,} of the {len(examples):,} examples have a prediction. Finish `slim3d eval`."
        )
    if task == "scanqa":
        write_json(out, _scanqa(pairs))
        return
    content = _scanrefer(pairs) if task == "scanrefer" else _scan2cap(pairs, min_score)
    with replacing(out) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{out.stem}.json", json.dumps(content))


def corners(scene: Scene, row: int) -> list[list[float]]:
    box = aligned_boxes(scene)[row]
    return (box[:3] + _CORNERS * box[3:] / 2).tolist()


def _scanrefer(pairs: Pairs) -> list[dict[str, Any]]:
    rows, unanswered = [], 0
    for example, prediction in pairs:
        scene, chosen = example.scene, next(iter(prediction.objects), None)
        unanswered += chosen is None
        box = np.zeros((8, 3)).tolist() if chosen is None else corners(scene, scene.row_of(chosen))
        rows.append({"scene_id": scene.scene_id, **example.truth["submit"], "bbox": box})
    if unanswered:
        note(f"{unanswered:,} answers name no object, and are sent with an empty box.")
    return rows


def _scan2cap(pairs: Pairs, min_score: float) -> dict[str, list[dict[str, Any]]]:
    scenes: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for example, prediction in pairs:
        scene, row = example.scene, mentions(example.text)[0]
        captions, score = scenes[scene.scene_id], float(np.nan_to_num(scene.scores[row], nan=1.0))
        if score >= min_score:
            words = re.findall(r"\w+(?:[-.]\w+)*|'\w+|\S", bare(prediction.text.lower()))
            captions.append(
                {
                    "caption": " ".join(["sos", *words, "eos"]),
                    "box": corners(scene, row),
                    "sem_prob": np.eye(len(CLASSES))[example.truth["submit"]["class"]].tolist(),
                    "obj_prob": [0.0, score],
                }
            )
    return scenes


def _scanqa(pairs: Pairs) -> list[dict[str, Any]]:
    return [
        {
            "scene_id": example.scene.scene_id,
            **example.truth["submit"],
            "answer_top10": [prediction.text.strip().lower().removesuffix(".")] * 10,
            "bbox": [],
        }
        for example, prediction in pairs
    ]
