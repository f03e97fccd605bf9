"""Uni3D: an object's coloured points to one vector. Modules are named as in the published weights."""

import pickle
import re
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional

from slim3d.errors import InputError
from slim3d.progress import track
from slim3d.scene import Points

PUBLISHED = {size: f"modelzoo/uni3d-{size}/model.pt" for size in "blg"}  # in the hub's BAAI/Uni3D
GROUPS, GROUP_SIZE, FEWEST_POINTS = 512, 64, 10
# The checkpoints keep the picture model's first and last layers, and training's temperature.
_UNUSED = re.compile(r"logit_scale|visual\.(cls_token|pos_embed|patch_embed\.proj\.\w+|head\.\w+)")


def farthest_points(xyz: np.ndarray, count: int) -> np.ndarray:
    """Farthest-point sampling from the first point, which like the CUDA kernel passes over the origin."""
    columns = np.ascontiguousarray(xyz.T)
    distances = np.where((xyz**2).sum(1) > 1e-3, np.inf, -1).astype(xyz.dtype)
    chosen = np.zeros(count, int)
    for step in range(1, count):
        np.minimum(distances, ((columns - columns[:, chosen[step - 1], None]) ** 2).sum(0), out=distances)
        chosen[step] = distances.argmax()
    return chosen


def grouped(xyz: np.ndarray, colors: np.ndarray) -> tuple[Tensor, Tensor]:
    """An object in the unit ball: its groups' centres `[G, 3]`, and their points' offsets and colours."""
    xyz = xyz - xyz.mean(0)
    table = np.hstack([xyz / max(np.linalg.norm(xyz, axis=1).max(), 1e-9), colors / 255]).astype(np.float32)
    while len(table) < GROUP_SIZE:
        table = np.vstack([table, table])
    centers = table[farthest_points(table[:, :3], GROUPS), :3]
    groups = table[KDTree(table[:, :3]).query(centers, GROUP_SIZE)[1]]
    groups[..., :3] -= centers[:, None]
    return torch.from_numpy(centers), torch.from_numpy(groups)


class _PointNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first_conv, self.second_conv = (
            nn.Sequential(nn.Conv1d(a, b, 1), nn.BatchNorm1d(b), nn.ReLU(), nn.Conv1d(b, c, 1))
            for a, b, c in ((6, 128, 256), (512, 512, 512))
        )

    def forward(self, groups: Tensor) -> Tensor:
        local = self.first_conv(groups.mT)
        return self.second_conv(torch.cat([local.amax(2, keepdim=True).expand_as(local), local], 1)).amax(2)


class _Block(nn.Module):
    """A block of EVA (size g) or, if `gated`, of EVA-02 (sizes B and L)."""

    def __init__(self, width: int, hidden: int, gated: bool) -> None:
        super().__init__()
        self.gated, self.heads = gated, 16 if width == 1408 else max(width // 64, 1)
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(width, 1e-6)
        self.attn = nn.ModuleDict({"proj": nn.Linear(width, width)})
        self.mlp = nn.ModuleDict({"fc2": nn.Linear(hidden, width)})
        if gated:
            self.attn.update({f"{name}_proj": nn.Linear(width, width, bias=name != "k") for name in "qkv"})
            self.mlp.update({name: nn.Linear(width, hidden) for name in ("fc1_g", "fc1_x")})
            self.mlp["norm"] = nn.LayerNorm(hidden, 1e-6)
        else:
            self.attn["qkv"], self.mlp["fc1"] = (
                nn.Linear(width, 3 * width, bias=False),
                nn.Linear(width, hidden),
            )
            for name in ("q_bias", "v_bias"):
                self.attn.register_parameter(name, nn.Parameter(torch.zeros(width)))

    def forward(self, tokens: Tensor) -> Tensor:
        attn, mlp, normed = self.attn, self.mlp, self.norm1(tokens)
        if self.gated:
            q, k, v = (attn[f"{name}_proj"](normed) for name in "qkv")
        else:
            q, k, v = attn["qkv"](normed).chunk(3, -1)
            q, v = q + attn.q_bias, v + attn.v_bias
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(0, 1) for part in (q, k, v))
        tokens = tokens + attn["proj"](
            functional.scaled_dot_product_attention(q, k, v).transpose(0, 1).flatten(1)
        )
        normed = self.norm2(tokens)
        if self.gated:
            return tokens + mlp["fc2"](
                mlp["norm"](functional.silu(mlp["fc1_g"](normed)) * mlp["fc1_x"](normed))
            )
        return tokens + mlp["fc2"](functional.gelu(mlp["fc1"](normed)))


class Uni3D(nn.Module):
    def __init__(self, width: int, depth: int, hidden: int, gated: bool, output: int = 1024) -> None:
        super().__init__()
        self.encoder = _PointNet()
        self.encoder2trans, self.trans2embed = nn.Linear(512, width), nn.Linear(width, output)
        self.cls_token, self.cls_pos = (nn.Parameter(torch.zeros(1, 1, width)) for _ in range(2))
        self.pos_embed = nn.Sequential(nn.Linear(3, 128), nn.GELU(), nn.Linear(128, width))
        blocks = nn.Sequential(*(_Block(width, hidden, gated) for _ in range(depth)))
        self.visual = nn.ModuleDict({"blocks": blocks, "fc_norm": nn.LayerNorm(width, 1e-6)})

    @classmethod
    def load(cls, source: str = "g", device: str = "cpu") -> "Uni3D":
        """`source` is a checkpoint, or a published size: b, l or g. Every name and shape has to match."""
        weights = _read_weights(source)
        try:
            width, hidden = weights["visual.blocks.0.mlp.fc2.weight"].shape
            output = len(weights["trans2embed.weight"])
            depth = sum(name.endswith(".mlp.fc2.weight") for name in weights)
            with torch.device("meta"):
                model = cls(width, depth, hidden, "visual.blocks.0.mlp.fc1_g.weight" in weights, output)
            model.load_state_dict(weights, strict=True, assign=True)
        except (KeyError, ValueError, RuntimeError) as error:
            problem = (
                f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:400]
            )
            raise InputError(f"{source} does not hold the weights of Uni3D B, L or g: {problem}") from error
        return model.float().to(device).eval()

    def forward(self, centers: Tensor, groups: Tensor) -> Tensor:
        tokens = self.encoder2trans(self.encoder(groups)) + self.pos_embed(centers)
        tokens = self.visual["blocks"](torch.cat([(self.cls_token + self.cls_pos)[0], tokens]))
        return self.trans2embed(self.visual["fc_norm"](tokens[0]))

    @torch.inference_mode()
    def features(self, points: Points) -> np.ndarray:
        """`[N, output]`, not normalised; zeros for an object of too few points."""
        assert points.colors is not None
        rows = np.zeros((len(points.members), self.trans2embed.out_features), np.float32)
        for row, members in enumerate(track(points.members, "Uni3D")):
            if len(members) >= FEWEST_POINTS:
                inputs = grouped(points.xyz[members], points.colors[members])
                rows[row] = self(*(tensor.to(self.cls_pos.device) for tensor in inputs)).cpu().numpy()
        return rows


def _read_weights(source: str) -> dict[str, Tensor]:
    path = _download(source) if source in PUBLISHED else Path(source)
    if not path.is_file():
        raise InputError(f"--uni3d takes a checkpoint file, or one of b, l and g; there is no file {source}.")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError) as error:
        raise InputError(
            f"{path} is not a whole checkpoint of plain tensors, so it is not loaded."
        ) from error
    weights = content.get("module") if isinstance(content, dict) else None
    if not isinstance(weights, dict) or not all(isinstance(value, Tensor) for value in weights.values()):
        raise InputError(f'{path} is not a Uni3D checkpoint: it has no weights under "module".')
    named = {
        str(name).removeprefix("module.").removeprefix("point_encoder."): w for name, w in weights.items()
    }
    return {name: weight for name, weight in named.items() if not _UNUSED.fullmatch(name)}


def _download(size: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download("BAAI/Uni3D", PUBLISHED[size]))
    except OSError as error:
        raise InputError(
            f"Cannot download {PUBLISHED[size]} from the hub's BAAI/Uni3D. Give a copy with --uni3d FILE, "
            "or make only the other features with --features 2d."
        ) from error
