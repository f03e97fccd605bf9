"""Laid-out questions to padded tensors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from slim3d.encoders.graph import geometric_edges, graph_neighbours
from slim3d.encoders.objects import Objects
from slim3d.encoders.pose import pose_of
from slim3d.encoders.tokens import ObjectConfig
from slim3d.errors import InputError
from slim3d.masks.sequence import Segment, Tokens
from slim3d.prompt.layout import Layout
from slim3d.prompt.tokenizer import Codec
from slim3d.scene import Scene
from slim3d.scene.colours import colour_name


@dataclass(frozen=True)
class Batch:
    layouts: Sequence[Layout]
    ids: Tensor  # [B, L], padded on the right
    tokens: Tokens
    objects: Objects  # of each distinct scene, in the order of the sequence
    scene: Tensor  # [B]: which of those each question is about
    last_tokens: Tensor  # [B, N]: where each object's last token is
    instruction: Tensor  # [B, T]: where the instruction's tokens are, padded with -1
    answer: Tensor  # [B, A]: and the answer's

    def each(self, values: Tensor) -> Tensor:
        """From a row for each distinct scene to a row for each question."""
        return values if len(values) == len(self.scene) else values[self.scene]


def collate(
    layouts: Sequence[Layout],
    config: ObjectConfig,
    codec: Codec,
    device: torch.device,
    quarter_turns: Sequence[int] | None = None,
) -> Batch:
    def padded(rows: Sequence[np.ndarray], fill: float = 0) -> Tensor:
        whole = np.full((len(rows), max(map(len, rows)), *rows[0].shape[1:]), fill, dtype=rows[0].dtype)
        for into, row in zip(whole, rows, strict=True):
            into[: len(row)] = row
        return torch.from_numpy(whole).to(device, non_blocking=True)

    def places(segment: Segment) -> list[np.ndarray]:
        return [np.flatnonzero(layout.segment == segment) for layout in layouts]

    def numbered(names: Iterable[str | None]) -> np.ndarray:
        return np.array([labels.setdefault(tuple(codec.label(name)), len(labels)) for name in names])

    labels: dict[tuple[int, ...], int] = {}
    columns: dict[str, list[np.ndarray]] = {}
    viewers: list[np.ndarray] = []
    numbers: dict[object, int] = {}
    scene_numbers = []
    for layout, turns in zip(layouts, quarter_turns or [0] * len(layouts), strict=True):
        scene = layout.question.scene
        view = (scene, layout.question.viewpoint, turns, layout.order.tobytes(), layout.slots.tobytes())
        scene_numbers.append(numbers.setdefault(view, len(numbers)))
        if len(numbers) == len(viewers):
            continue
        pose = pose_of(scene, config.align)
        pose = replace(pose, yaw=pose.yaw + turns * np.pi / 2)
        viewers.append(pose.viewer(scene, layout.question.viewpoint))
        boxes = pose.boxes(scene)
        kinds = shades = numbered(scene.labels)
        if config.colour_words:
            shades = numbered(map(colour_name, np.nan_to_num(scene.colors).tolist()))
        found = {"boxes": boxes, "colors": scene.colors, "scores": scene.scores}
        found |= {"kinds": kinds, "shades": shades}
        found |= {name: feature(scene, name, shape) for name, shape in config.features.items()}
        if config.has("edge") or config.has("neighbour"):
            neighbours = graph_neighbours(boxes)
            found["neighbours"] = np.argsort(layout.order)[neighbours]
            found.setdefault("edges", geometric_edges(boxes, neighbours).astype(np.float32))
        in_order = {name: values[layout.order] for name, values in found.items()}
        for name, values in (in_order | {"slots": layout.slots, "valid": layout.slots >= 0}).items():
            columns.setdefault(name, []).append(values)

    stacked = {name: padded(rows) for name, rows in columns.items()}
    exact = stacked.pop("boxes")
    objects = Objects(
        valid=stacked.pop("valid"),
        exact_centers=exact[..., :3],
        boxes=exact.float(),
        colors=stacked.pop("colors").float(),
        scores=stacked.pop("scores").float(),
        kinds=stacked.pop("kinds"),
        shades=stacked.pop("shades"),
        labels=padded([np.array(ids) for ids in labels], -1),
        viewer=padded(viewers).float(),
        slots=stacked.pop("slots"),
        features=stacked,
    )
    tokens = Tokens(
        padded([layout.segment for layout in layouts], Segment.PADDING),
        padded([layout.object for layout in layouts]),
        padded([layout.position for layout in layouts]),
    )
    each = len(config.tokens)
    return Batch(
        layouts,
        padded([layout.ids for layout in layouts]),
        tokens,
        objects,
        padded([np.array(scene_numbers)])[0],
        padded([row[each - 1 :: each] for row in places(Segment.OBJECTS)]),
        padded(places(Segment.INSTRUCTION), -1),
        padded(places(Segment.ANSWER), -1),
    )


def feature(scene: Scene, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """One of a scene's features, checked."""
    values = scene.features.get(name)
    if values is None and name == "edges":
        raise InputError(
            f"This model needs VL-SAT's edge features, which scene {scene.scene_id!r} lacks and slim3d "
            "cannot compute. Import 3DGraphLLM's annotations, or train with objects.edges = 'geometry'."
        )
    if values is None:
        raise InputError(
            f"This model needs {name} features, which scene {scene.scene_id!r} lacks. "
            "`slim3d encode` makes them."
        )
    if values.shape != (len(scene), *shape):
        raise InputError(
            f"The {name} features of scene {scene.scene_id!r} have shape {values.shape}; "
            f"this model needs {(len(scene), *shape)}."
        )
    values = np.asarray(values, dtype=np.float32)
    if not (finite := np.isfinite(values).reshape(len(scene), -1).all(1)).all():
        broken = scene.name(int(finite.argmin()))
        raise InputError(f"Scene {scene.scene_id!r}: {broken} has a {name} feature that is not finite.")
    return values
