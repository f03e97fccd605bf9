"""The whole model: objects and text in, logits over words and objects out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from slim3d.encoders.distance import DistanceBias
from slim3d.encoders.objects import take
from slim3d.encoders.tokens import ObjectEncoder
from slim3d.errors import InputError
from slim3d.masks.sequence import Segment, additive
from slim3d.model.backbone import Backbone
from slim3d.model.batch import Batch, collate
from slim3d.model.config import ModelConfig
from slim3d.model.identifiers import PointerIdentifiers, VocabularyIdentifiers
from slim3d.model.linear import quicken
from slim3d.model.listener import Listener
from slim3d.model.readout import Readout
from slim3d.model.words import Words
from slim3d.prompt.layout import Layout, Prompter
from slim3d.prompt.question import ROLES, Question
from slim3d.prompt.tokenizer import Codec
from slim3d.scene import Scene


class Inputs(NamedTuple):
    embeds: Tensor  # [B, L, width]
    mask: Tensor  # additive, [B, 1 or H, L, L]
    mentions: Tensor  # [B, slots, width]
    stance: Tensor | None  # [B, N, stances], log-probabilities


class Outlook(NamedTuple):
    """What the answer's logits need of the objects' final states."""

    keys: Tensor  # [B, slots, D]
    nameable: Tensor  # [B, slots]
    roles: Tensor | None  # [B, N, roles], logits
    summary: Tensor | None  # the readout's

    def keep(self, rows: list[int]) -> "Outlook":
        roles, summary = (part if part is None else part[rows] for part in (self.roles, self.summary))
        return Outlook(self.keys[rows], self.nameable[rows], roles, summary)


class Network(nn.Module):
    """Its token ids are the tokenizer's words, then one for each slot."""

    def __init__(self, config: ModelConfig, codec: Codec, device: torch.device) -> None:
        """What is not pretrained starts at random."""
        super().__init__()
        self.config, self.codec = config, codec
        self.base: str | None = None  # the fingerprint of the pretrained weights
        if config.backbone.name:
            self.backbone = Backbone.pretrained(config.backbone.name, device)
            self.base = self.backbone.fingerprint()
            self.backbone.add_lora(config.backbone)
            if config.backbone.train_head:
                self.backbone.free_head(codec.size)
            scale = float(self.backbone.embeddings.weight[:4096].bfloat16().float().std())
        else:
            self.backbone = Backbone.small(config.backbone, min(codec.size, config.backbone.vocabulary))
            scale = 0.3
            if not config.backbone.word_vectors:
                nn.init.normal_(self.backbone.embeddings.weight, std=scale)
        backbone, objects = self.backbone, config.objects
        config.mask.local_heads(backbone.heads)
        self.spoken = min(codec.size, len(backbone.head.weight))  # the words that it has logits for

        self.words = Words(config.backbone, backbone.embeddings, codec.size, scale)
        self.encoder = ObjectEncoder(objects, backbone.width, scale)
        self.identifiers = (
            PointerIdentifiers(backbone.width)
            if objects.identifiers == "pointer"
            else VocabularyIdentifiers(objects.max_objects, backbone.embeddings.weight, backbone.head.weight)
        )
        self.cues = Listener(objects, backbone.width) if objects.cues else None
        self.distance_bias = DistanceBias(backbone.heads) if config.mask.distance_bias else None
        self.roles = nn.Linear(backbone.width, len(ROLES)) if config.roles else None
        if self.roles is not None:
            nn.init.constant_(self.roles.bias, -3)  # most objects have no role
        self.readout = Readout(backbone.width, codec, self.spoken) if config.readout else None
        shared = objects.positions == "shared"
        self.prompter = Prompter(codec, config.wording, len(objects.tokens), shared, backbone.context)
        quicken(self.to(device))

    def slots(self, scene: Scene, shuffle: np.random.Generator | None = None) -> np.ndarray:
        """A slot for each object: at random in training; else its id where that fits, or its row."""
        if self.config.objects.identifiers == "pointer":
            return np.arange(len(scene)) if shuffle is None else shuffle.permutation(len(scene))
        limit = self.config.objects.max_objects
        if len(scene) > limit:
            raise InputError(
                f"Scene {scene.scene_id!r} has {len(scene)} objects, but this model has only {limit} "
                f"identifiers. Use --keep-top {limit}, or Scene.keep_top({limit})."
            )
        if shuffle is not None:
            return shuffle.permutation(limit)[: len(scene)]
        fits = all(isinstance(i, int) and 0 <= i < limit for i in scene.ids)
        return np.array(scene.ids) if fits else np.arange(len(scene))

    def lay_out(
        self, question: Question, *, taught: bool, room: int = 0, shuffle: np.random.Generator | None = None
    ) -> Layout:
        return self.prompter.lay_out(question, self.slots(question.scene, shuffle), taught=taught, room=room)

    def collate(self, layouts: Sequence[Layout], quarter_turns: Sequence[int] | None = None) -> Batch:
        return collate(layouts, self.config.objects, self.codec, self.backbone.device, quarter_turns)

    def inputs(self, batch: Batch) -> Inputs:
        objects, segment = batch.objects, batch.tokens.segment
        given = {}
        if isinstance(self.identifiers, VocabularyIdentifiers):
            given["identifier"] = nn.functional.embedding(objects.slots, self.identifiers.embeddings)
        if self.config.objects.has("attributes"):
            given["label"] = objects.per_label(self.words(objects.labels.clamp(min=0)), objects.kinds)
        object_tokens = batch.each(self.encoder(objects, given))
        mentions = self.identifiers.mentions(object_tokens)

        is_object = segment == Segment.OBJECTS
        embeds = self.embed(batch.ids * ~is_object, mentions, segment < Segment.INSTRUCTION)
        stance = None
        if self.cues is not None:
            object_tokens, embeds, stance = self.cues.add(
                batch, self.words, self.codec.size, object_tokens, embeds
            )
        embeds = torch.where(
            is_object[..., None], take(object_tokens.flatten(1, 2), batch.ids * is_object), embeds
        )

        sees = self.config.mask.neighbours(objects.exact_centers, objects.valid)
        allowed = self.config.mask.around(
            batch.tokens, sees if sees is None else batch.each(sees), self.backbone.heads
        )
        bias = None
        if self.distance_bias is not None:
            block = batch.tokens.between(Segment.OBJECTS, Segment.OBJECTS)
            bias = batch.tokens.spread(batch.each(self.distance_bias(objects))) * block
        return Inputs(embeds, additive(allowed, self.backbone.dtype, bias), mentions, stance)

    def embed(self, ids: Tensor, mentions: Tensor, is_fixed_text: Tensor | None = None) -> Tensor:
        """Words and mentions, `[B, T]`."""
        is_word = ids < self.codec.size
        words = self.words(ids * is_word, is_fixed_text)
        return torch.where(is_word[..., None], words, take(mentions, (ids - self.codec.size) * ~is_word))

    def outlook(self, hidden: Tensor, batch: Batch) -> Outlook:
        states, valid = take(hidden, batch.last_tokens).float(), batch.each(batch.objects.valid)
        roles = summary = None
        if self.roles is not None:
            roles = self.roles(states)
            if self.readout is not None:
                summary = self.readout.summary(states, roles[..., 0].sigmoid() * valid)
        return Outlook(*self.identifiers.keys(states, valid), roles, summary)

    def logits(self, states: Tensor, outlook: Outlook, places: Tensor | None = None) -> Tensor:
        """`[B, T, spoken + slots]`: one softmax serves words and objects. Or only at `places` of `B * T`."""

        def chosen(values: Tensor) -> Tensor:
            return values if places is None else values.flatten(0, 1)[places]

        states = states.float()
        if self.readout is not None:
            states, numeral, boost = self.readout(states, outlook.summary)
        words = self.backbone.logits(chosen(states), self.spoken)
        if self.readout is not None:
            words = words.scatter_add(-1, chosen(numeral), chosen(boost))
        slots = self.identifiers.query(states) @ outlook.keys.mT
        return torch.cat([words, chosen(slots.masked_fill(~outlook.nameable[:, None], -torch.inf))], dim=-1)

    def own_state(self) -> dict[str, Tensor]:
        """The tensors that a model folder holds: all but the pretrained decoder's."""
        trained = {name for name, parameter in self.named_parameters() if parameter.requires_grad}
        return {
            name: tensor
            for name, tensor in self.state_dict().items()
            if name in trained or not name.startswith("backbone.")
        }
