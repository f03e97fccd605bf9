"""An object's tokens: which there are, and how each becomes an embedding."""

from typing import Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn.functional import normalize

from slim3d.encoders.attributes import AttributeEncoder
from slim3d.encoders.graph import GEOMETRIC_EDGE_WIDTH, NEIGHBOURS
from slim3d.encoders.objects import Objects, mlp, take
from slim3d.settings import Settings

Token = Literal["identifier", "attributes", "3d", "2d", "edge0", "edge1", "neighbour0", "neighbour1"]


class ObjectConfig(Settings):
    tokens: tuple[Token, ...] = Field(("attributes",), min_length=1)
    identifiers: Literal["pointer", "vocabulary"] = "pointer"
    max_objects: int = Field(100, ge=1)  # the number of vocabulary identifiers
    positions: Literal["shared", "sequential"] = "shared"
    align: bool = False  # turn the scene to its dominant direction
    context: bool = False  # attributes include the object's place in the room and among its like
    viewpoint: bool = False  # attributes include the object's place as the speaker sees it
    cues: bool = False  # objects are told how like the instruction's words their label is
    stance: bool = False  # and how they lie for a speaker who stands at one named object and faces another
    colour_words: bool = False  # and their colour's name, and whether the instruction has it
    width_3d: int = Field(1024, ge=1)
    width_2d: int = Field(1024, ge=1)
    edges: Literal["vlsat", "geometry"] = "vlsat"
    width_edges: int = Field(512, ge=1)  # of VL-SAT's features

    @model_validator(mode="after")
    def _combines(self) -> Self:
        if ("identifier" in self.tokens) != (self.identifiers == "vocabulary"):
            raise ValueError('tokens must include "identifier" exactly when identifiers = "vocabulary"')
        for choice in ("context", "viewpoint", "cues"):
            if getattr(self, choice) and "attributes" not in self.tokens:
                raise ValueError(f'{choice} needs "attributes" among the tokens')
        if (self.stance or self.colour_words) and not self.cues:
            raise ValueError("stance and colour_words need cues")
        return self

    def has(self, token: str) -> bool:
        return any(name.startswith(token) for name in self.tokens)

    @property
    def features(self) -> dict[str, tuple[int, ...]]:
        """The features that scenes must carry, with the shape of one object's."""
        needs = {
            "3d": ((self.width_3d,), self.has("3d") or self.has("neighbour")),
            "2d": ((self.width_2d,), self.has("2d")),
            "edges": ((NEIGHBOURS, self.width_edges), self.has("edge") and self.edges == "vlsat"),
        }
        return {name: shape for name, (shape, needed) in needs.items() if needed}


class ObjectEncoder(nn.Module):
    def __init__(self, config: ObjectConfig, width: int, scale: float) -> None:
        """`scale` is the usual size of one number in the decoder's embeddings."""
        super().__init__()
        self.config, self.scale = config, scale
        shapes = config.features
        self.project = nn.ModuleDict(
            {n: mlp(shapes[n][0], width, width) for n in ("3d", "2d") if n in shapes}
        )
        if config.has("edge"):
            inputs = config.width_edges if "edges" in shapes else GEOMETRIC_EDGE_WIDTH
            layers = [nn.GELU(), nn.Dropout(0.1), nn.LayerNorm(width), nn.Linear(width, width)]
            self.project["edges"] = nn.Sequential(nn.Linear(inputs, width), *layers)
        if config.has("attributes"):
            self.attributes = AttributeEncoder(width, config.context, config.viewpoint)

    def forward(self, objects: Objects, given: dict[str, Tensor]) -> Tensor:
        """`[B, N, tokens, width]`. `given` has the embeddings of the "identifier" and of the "label"."""
        tokens = dict(given)
        for name, projector in self.project.items():
            values = objects.features[name]
            tokens[name] = projector(normalize(values, dim=-1) if name in self.config.features else values)
        if self.config.has("attributes"):
            tokens["attributes"] = given["label"] + self.scale * self.attributes(objects)
        for rank in range(NEIGHBOURS):
            if self.config.has("edge"):
                tokens[f"edge{rank}"] = tokens["edges"][:, :, rank]
            if self.config.has("neighbour"):
                tokens[f"neighbour{rank}"] = take(tokens["3d"], objects.features["neighbours"][..., rank])
        return torch.stack([tokens[name] for name in self.config.tokens], dim=2)
