"""DINOv2: an object's look, as the mean of the patches around it in every view that shows it."""

from collections.abc import Iterable

import numpy as np
import torch
from scipy.spatial import ConvexHull, QhullError

from slim3d.errors import InputError
from slim3d.hub import load_vision_model, read_config
from slim3d.scene import Points
from slim3d.scene.views import View

DEFAULT_DINOV2 = "facebook/dinov2-large"
_BORDER, _DEPTH_TOLERANCE = 10, 0.25
_SMALLEST = 1200 / (640 * 480)  # of the picture


class Dinov2:
    def __init__(self, name: str = DEFAULT_DINOV2, device: str = "cpu") -> None:
        from transformers import AutoModel

        if (kind := read_config(name).model_type) != "dinov2":
            raise InputError(f"{name} is a {kind} model, not DINOv2.")
        self._model, self._processor = load_vision_model(AutoModel, name, device)
        self.width: int = self._model.config.hidden_size

    @torch.inference_mode()
    def patches(self, color: np.ndarray) -> np.ndarray:
        """`[side, side, width]`"""
        inputs = self._processor(images=color, return_tensors="pt").to(self._model.device)
        tokens = self._model(**inputs).last_hidden_state[0, 1:].cpu().numpy()
        side = round(len(tokens) ** 0.5)
        return tokens.reshape(side, side, self.width)

    def features(self, points: Points, views: Iterable[View]) -> np.ndarray:
        """`[N, width]`, not normalised; zeros for an object that no view shows large enough."""
        sums, weights = np.zeros((len(points.members), self.width)), np.zeros((len(points.members), 1))
        for view in views:
            if shown := _shown(points, view):
                grid = self.patches(view.color)
                # The grid is laid over the whole picture, although the network sees only its centre.
                # Chat-Scene's features are made so, and models trained on them expect it.
                cell = np.array([view.camera.width, view.camera.height]) / len(grid)
                for row, pixels, area in shown:
                    (left, top), (right, bottom) = (
                        np.floor(pixels.min(0) / cell),
                        np.ceil(pixels.max(0) / cell),
                    )
                    sums[row] += area * grid[int(top) : int(bottom), int(left) : int(right)].mean((0, 1))
                    weights[row] += area
        return (sums / np.maximum(weights, 1e-9)).astype(np.float32)


def _shown(points: Points, view: View) -> list[tuple[int, np.ndarray, float]]:
    """The objects that a view shows: each one's row, its pixels and the area of their convex hull."""
    index, visible = view.visible(points.xyz, _DEPTH_TOLERANCE, _BORDER)
    place = np.full(len(points.xyz), -1)
    place[index] = np.arange(len(index))
    shown = []
    for row, members in enumerate(points.members):
        places = place[members]
        if len(pixels := visible[places[places >= 0]]) < 3:
            continue
        try:
            area = ConvexHull(pixels).volume
        except QhullError:  # all on one line
            continue
        if area >= _SMALLEST * view.depth.size:
            shown.append((row, pixels, area))
    return shown
