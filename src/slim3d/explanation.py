"""Where a model looks while it answers: the paper's Figures 4 and 5, as arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from slim3d.answers import Answer
from slim3d.display import notebook_picture
from slim3d.masks.choice import MaskConfig
from slim3d.masks.sequence import Segment, is_open
from slim3d.model.network import Network
from slim3d.prompt.layout import Layout
from slim3d.prompt.question import Question
from slim3d.scene import Scene


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Attention is averaged over layers and heads. Objects are numbered by their row in the scene.

    The sequence is the prompt and all of the answer but its last token, which nothing reads.
    """

    question: Question
    answer: Answer
    attention: np.ndarray  # [L, L]: each row sums to 1
    mask: np.ndarray  # [L, L]: the share of the heads in which the row's token may see the column's
    segments: np.ndarray  # [L]: each token's `Segment`
    owners: np.ndarray  # [L]: the object that each token belongs to, or -1
    words: tuple[str, ...]  # the instruction's T tokens

    @cached_property
    def answer_to_objects(self) -> np.ndarray:
        """`[N]`, from the tokens at which the answer is chosen: the prompt's last, and those after it."""
        last_of_prompt = np.flatnonzero(self.segments != Segment.ANSWER)[-1]
        return self.attention[last_of_prompt:].mean(0) @ self._members.T

    @cached_property
    def object_to_objects(self) -> np.ndarray:
        """`[N, N]`: row i is where object i looks."""
        return self._from_objects @ self._members.T

    @cached_property
    def object_to_words(self) -> np.ndarray:
        """`[N, T]`."""
        return self._from_objects[:, self.segments == Segment.INSTRUCTION]

    @property
    def subject(self) -> int:
        """The object described; or else the answer's first; or else the one that the answer looks at most."""
        if self.question.kind == "describe":
            return int(self.question.text[0])
        if self.answer.objects:
            return self.question.scene.row_of(self.answer.objects[0].id)
        return int(self.answer_to_objects.argmax())

    @cached_property
    def _members(self) -> np.ndarray:
        return (np.arange(len(self.question.scene))[:, None] == self.owners).astype(self.attention.dtype)

    @cached_property
    def _from_objects(self) -> np.ndarray:
        return self._members @ self.attention / self._members.sum(1, keepdims=True)

    def __repr__(self) -> str:
        return f"Explanation({self.answer.text!r}, {len(self.attention)} tokens)"

    def _repr_png_(self) -> bytes | None:
        return notebook_picture(lambda pictures: pictures.draw_explanations([self]))


@torch.inference_mode()
def trace(network: Network, question: Question, answer: Answer, generated: list[int]) -> Explanation:
    """Run the prompt and the tokens that were `generated` once more, keeping the attention weights."""
    layout = _continued(network.lay_out(question, taught=False), generated[:-1])
    batch = network.collate([layout])
    embeds, mask, *_ = network.inputs(batch)
    names = {
        int(slot): question.scene.name(row) for slot, row in zip(layout.slots, layout.order, strict=True)
    }
    pieces = (
        network.codec.decode([token]) for token in layout.ids[layout.segment == Segment.INSTRUCTION].tolist()
    )
    return Explanation(
        question,
        answer,
        network.backbone.attention(embeds, mask, batch.tokens.position)[0].cpu().numpy(),
        is_open(mask[0]).float().mean(0).cpu().numpy(),
        layout.segment,
        np.where(layout.segment == Segment.OBJECTS, layout.order[layout.object], -1),
        tuple(piece.strip() if isinstance(piece, str) else names[piece] for (piece,) in pieces),
    )


@torch.inference_mode()
def object_graph(network: Network, scene: Scene, mask: MaskConfig) -> np.ndarray:
    """Bool `[N, N]`: row i is what object i would see under `mask`, global heads aside."""
    layout = network.lay_out(Question(scene, "describe", (0,)), taught=False)
    batch = network.collate([layout])
    local = mask.model_copy(update={"global_heads": 0.0})
    allowed = local.allowed(batch.tokens, batch.objects.exact_centers, batch.objects.valid)[0, 0]
    tokens = batch.last_tokens[0, np.argsort(layout.order)]
    return allowed[tokens][:, tokens].cpu().numpy()


def _continued(layout: Layout, tokens: list[int]) -> Layout:
    steps = np.arange(1, len(tokens) + 1)
    return replace(
        layout,
        ids=np.append(layout.ids, np.array(tokens, dtype=np.int64)),
        segment=np.append(layout.segment, np.full_like(steps, Segment.ANSWER)),
        object=np.append(layout.object, np.zeros_like(steps)),
        position=np.append(layout.position, layout.position[-1] + steps),
    )
