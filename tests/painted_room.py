"""A room of painted boxes, a detector that knows them by colour, and tiny networks with random weights."""

import numpy as np
from PIL import Image
from scipy import ndimage

from slim3d.scan.cameras import looking
from slim3d.scan.render import render
from slim3d.scene import Points
from slim3d.scene.boxes import aligned_boxes, box_iou

PAINT = {"chair": (220, 30, 30), "table": (30, 200, 30), "refrigerator": (30, 30, 220)}
THINGS = [
    ("chair", (0.8, 0.8, 0.45, 0.5, 0.5, 0.9)),
    ("chair", (1.6, 0.8, 0.45, 0.5, 0.5, 0.9)),
    ("table", (2.7, 2.2, 0.375, 1.2, 0.7, 0.75)),
    ("refrigerator", (0.6, 2.6, 0.8, 0.6, 0.6, 1.6)),
]
SHELL = (1.9, 1.6, 1.15, 3.8, 3.2, 2.3)
_CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (1, 5, 7, 3), (0, 2, 6, 4)])
_FACES = np.concatenate([_SIDES[:, :3], _SIDES[:, [0, 2, 3]]])


def mesh():
    """The things' corners, eight each, and then the shell's."""
    boxes = np.array([*(box for _, box in THINGS), SHELL])
    xyz = (boxes[:, None, :3] + _CORNERS * boxes[:, None, 3:]).reshape(-1, 3)
    colors = np.repeat([*(PAINT[label] for label, _ in THINGS), (150, 150, 150)], 8, axis=0).astype(np.uint8)
    return Points(xyz, colors, np.concatenate([_FACES + 8 * n for n in range(len(boxes))]))


def write_ply(path, xyz, colors=None, faces=None, text=False, **properties):
    from plyfile import PlyData, PlyElement

    columns = dict(zip("xyz", np.asarray(xyz, float).T, strict=True))
    if colors is not None:
        columns |= dict(zip(("red", "green", "blue"), colors.T, strict=True))
    columns |= {name: np.asarray(values, np.int32) for name, values in properties.items()}
    elements = [PlyElement.describe(np.rec.fromarrays(list(columns.values()), names=list(columns)), "vertex")]
    if faces is not None:
        rows = np.array([(face,) for face in faces], dtype=[("vertex_indices", "i4", (3,))])
        elements.append(PlyElement.describe(rows, "face"))
    PlyData(elements, text=text).write(path)
    return path


def write_frames(folder, layout="7-scenes", world=None, count=12):
    """Frames from a walk around the room's middle. `world` moves the poses."""
    folder.mkdir(parents=True)
    for number, angle in enumerate(np.linspace(0, 2 * np.pi, count, endpoint=False)):
        position = np.array([1.9 - 0.5 * np.cos(angle), 1.6 - 0.3 * np.sin(angle), 1.7])
        view = render(looking(position, angle, -0.45, 0.5, 320), mesh())
        stems = {
            kind: folder / (f"{kind}/{number}" if layout == "scannet" else f"frame-{number:06}.{kind}")
            for kind in ("color", "depth", "pose")
        }
        for stem in stems.values():
            stem.parent.mkdir(exist_ok=True)
        Image.fromarray(view.color).save(f"{stems['color']}.png")
        Image.fromarray((view.depth * 1000).round().astype(np.uint16)).save(f"{stems['depth']}.png")
        np.savetxt(f"{stems['pose']}.txt", view.camera.pose if world is None else world @ view.camera.pose)
    name = "intrinsic/intrinsic_depth.txt" if layout == "scannet" else "camera-intrinsics.txt"
    (folder / name).parent.mkdir(exist_ok=True)
    np.savetxt(folder / name, view.camera.intrinsics)
    return folder


class PaintDetector:
    classes = tuple(PAINT)

    def __call__(self, color):
        boxes, chances = [], []
        for kind, paint in enumerate(PAINT.values()):
            blobs, _ = ndimage.label(np.abs(color.astype(np.int16) - paint).sum(2) < 60)
            for y, x in ndimage.find_objects(blobs):
                if min(x.stop - x.start, y.stop - y.start) > 12:
                    boxes.append((x.start, y.start, x.stop, y.stop))
                    chances.append(0.9 * np.eye(len(PAINT))[kind])
        return np.reshape(boxes, (-1, 4)), np.reshape(chances, (-1, len(PAINT)))


def assert_finds_each_thing_once(scene, shift=(0, 0, 0)):
    rows = [row for row, label in enumerate(scene.labels) if label in PAINT]
    overlap = box_iou(
        np.array([box for _, box in THINGS]) + np.r_[shift, 0, 0, 0], aligned_boxes(scene)[rows]
    )
    assert len(rows) == len(THINGS), scene.labels
    assert [scene.labels[rows[best]] for best in overlap.argmax(1)] == [label for label, _ in THINGS]
    assert overlap.max(1).min() > 0.6


def tiny_dinov2(folder):
    import torch
    from transformers import BitImageProcessorPil, Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    config = Dinov2Config(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=224, patch_size=14
    )
    Dinov2Model(config).save_pretrained(folder)
    BitImageProcessorPil(
        size={"shortest_edge": 256}, crop_size={"height": 224, "width": 224}
    ).save_pretrained(folder)
    return folder


def tiny_uni3d(path, gated=False):
    """A checkpoint laid out as the published ones are. Returns what it holds."""
    import torch

    from slim3d.encoders.uni3d import Uni3D

    torch.manual_seed(0)
    weights = {f"point_encoder.{k}": v for k, v in Uni3D(128, 2, 96, gated).state_dict().items()}
    weights |= {"logit_scale": torch.ones(()), "point_encoder.visual.head.weight": torch.zeros(3, 128)}
    torch.save({"module": weights}, path)
    return weights
