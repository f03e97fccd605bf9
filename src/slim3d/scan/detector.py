"""Boxes around the things in one picture, from an object detector that transformers can load."""

import numpy as np
import torch

from slim3d.hub import load_vision_model, read_config
from slim3d.scan.classes import indoor_names

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
_FAINTEST = 0.1

# From the names of timm's ResNet to those of transformers' own, which needs neither timm nor torchvision.
_RESNET_NAMES = {
    r"conv_encoder\.model\.conv1\.": "model.embedder.embedder.convolution.",
    r"conv_encoder\.model\.bn1\.": "model.embedder.embedder.normalization.",
} | {
    rf"conv_encoder\.model\.layer{s + 1}\.(\d+)\.{old}\.": rf"model.encoder.stages.{s}.layers.\1.{new}."
    for s in range(4)
    for old, new in [
        *((f"conv{n + 1}", f"layer.{n}.convolution") for n in range(3)),
        *((f"bn{n + 1}", f"layer.{n}.normalization") for n in range(3)),
        (r"downsample\.0", "shortcut.convolution"),
        (r"downsample\.1", "shortcut.normalization"),
    ]
}


class Detector:
    """Call it with a picture, `[H, W, 3]` uint8, to get boxes `[D, 4]` and probabilities `[D, classes]`."""

    def __init__(self, name: str = DEFAULT_DETECTOR, device: str = "cpu") -> None:
        from transformers import AutoModelForObjectDetection, ResNetConfig

        config, renamed = read_config(name), None
        backbone = getattr(getattr(config, "backbone_config", None), "backbone", None)
        if config.model_type == "detr" and backbone == "resnet50" and not config.dilation:
            config.backbone_config, renamed = ResNetConfig(out_indices=[1, 2, 3, 4]), _RESNET_NAMES
        self._model, self._processor = load_vision_model(
            AutoModelForObjectDetection, name, device, config=config, key_mapping=renamed
        )
        names = indoor_names(config.id2label)
        self._columns, self.classes = list(names), tuple(names.values())

    @torch.inference_mode()
    def __call__(self, color: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        config = self._model.config
        # DETR takes any size, and enlarging a scan's picture only shows it more blur.
        inputs = self._processor(images=color, return_tensors="pt", do_resize=config.model_type != "detr")
        output = self._model(**inputs.to(self._model.device))
        logits, boxes = output.logits[0].cpu(), output.pred_boxes[0].cpu().numpy()
        has_background = logits.shape[1] > len(config.id2label)
        chances = (logits.softmax(1) if has_background else logits.sigmoid())[:, self._columns].numpy()
        centers, halves = boxes[:, :2], boxes[:, 2:] / 2
        corners = np.concatenate([centers - halves, centers + halves], axis=1) * np.tile(
            color.shape[1::-1], 2
        )
        kept = chances.max(1) >= _FAINTEST
        return corners[kept], chances[kept]
