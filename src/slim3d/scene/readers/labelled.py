"""A point cloud or mesh in which each point names its object."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from slim3d.errors import InputError
from slim3d.files import read_json
from slim3d.progress import note
from slim3d.scene.boxes import box_around
from slim3d.scene.readers.cloud import Cloud, read_cloud
from slim3d.scene.readers.conventions import settled
from slim3d.scene.scene import MAX_OBJECTS, Points, Scene

_INSTANCE = ("instance", "instance_id", "instanceid", "instance_label", "object_id", "objectid", "object")
_CLASS = ("label", "class", "class_id", "semantic", "semantic_id", "semantic_label", "category")


def read_labelled(path: Path, units: str | None, up: str | None) -> Scene:
    cloud = read_cloud(path)
    ids, members = _instances(cloud, path)
    labels = _labels(cloud, members, path)
    boxes = np.array([box_around(cloud.xyz[points]) for points in members])
    colors = None if cloud.colors is None else [cloud.colors[points].mean(0).round() for points in members]

    def build(units: str, up: str) -> Scene:
        return Scene.from_arrays(
            boxes[:, :3], boxes[:, 3:], labels, ids=ids, colors=colors, scene_id=path.stem, units=units, up=up
        )

    scene = settled(build, units, up)
    return replace(scene, points=Points(scene.frame.points_in(cloud.xyz), cloud.colors, cloud.faces, members))


def _column(cloud: Cloud, names: tuple[str, ...], path: Path) -> np.ndarray | None:
    for name in names:
        if (values := cloud.columns.get(name)) is not None:
            if values.ndim != 1 or values.dtype.kind not in "iuf" or (np.nan_to_num(values) % 1).any():
                raise InputError(f"{path}: each point's {name} must be a whole number.")
            return np.where(np.abs(values) < 2**53, values.astype(float), -1).astype(np.int64)
    return None


def _instances(cloud: Cloud, path: Path) -> tuple[list[int], list[np.ndarray]]:
    if (numbers := _column(cloud, _INSTANCE, path)) is None:
        advice = (
            f"`slim3d scan {path}` finds objects in a coloured room."
            if cloud.colors is not None
            else "It has no colours either, which `slim3d scan` needs: use a coloured export or RGB-D frames."
        )
        raise InputError(
            f"{path} has {len(cloud.xyz):,} points but no objects: "
            f"no property is named instance or object_id. {advice}"
        )
    order = np.argsort(numbers, kind="stable")
    ids, starts = np.unique(numbers[order], return_index=True)
    if not 0 < (count := np.count_nonzero(ids >= 0)) <= MAX_OBJECTS:
        raise InputError(f"{path} has {count:,} objects; it needs from 1 to {MAX_OBJECTS:,}.")
    found = {int(i): points for i, points in zip(ids, np.split(order, starts[1:]), strict=True) if i >= 0}
    if (
        count > 1
        and 0 in found
        and (np.ptp(cloud.xyz[found[0]], axis=0) > 0.8 * np.ptp(cloud.xyz, axis=0)).all()
    ):
        note(f"Instance 0 of {path} fills the whole cloud, so it is taken for the unlabelled points.")
        del found[0]
    return list(found), list(found.values())


def _labels(cloud: Cloud, members: list[np.ndarray], path: Path) -> list[str | None] | None:
    """Each object's commonest class, by its name in `NAME.labels.json`."""
    if (classes := _column(cloud, _CLASS, path)) is None:
        return None
    names_path = path.with_suffix(".labels.json")
    if not names_path.is_file():
        note(f'The objects of {path} have no labels. Name its classes in {names_path}: {{"5": "chair", ...}}')
        return None
    names = read_json(names_path)
    names = {str(number): name for number, name in enumerate(names)} if isinstance(names, list) else names
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names.values()):
        raise InputError(f'{names_path} must map class numbers to names, as in {{"5": "chair"}}.')
    tallies = (np.unique(classes[points], return_counts=True) for points in members)
    return [names.get(str(numbers[counts.argmax()])) for numbers, counts in tallies]
