"""Everything that a model is, besides its weights and tokenizer."""

from typing import Literal, Self

from pydantic import Field, model_validator

from slim3d.encoders.tokens import ObjectConfig
from slim3d.masks.choice import MaskConfig
from slim3d.prompt.wording import Wording
from slim3d.settings import Settings

Family = Literal["llama", "qwen2", "qwen3", "mistral"]


class BackboneConfig(Settings):
    """A pretrained decoder with LoRA if `name` is given; otherwise a small one, trained from nothing."""

    name: str | None = None  # a hub id or a folder
    lora_rank: int = Field(16, ge=1)
    lora_alpha: float = Field(16, gt=0)
    lora_dropout: float = Field(0.05, ge=0, lt=1)
    train_head: bool = False  # train the whole output head too
    own_embeddings: bool = False  # the instruction and answer use a stored, frozen copy of the embeddings

    family: Family = "llama"
    layers: int = Field(4, ge=1)
    width: int = Field(128, ge=8)
    heads: int = Field(8, ge=1)
    kv_heads: int | None = Field(None, ge=1)
    vocabulary: int = Field(2048, ge=256)  # the tokens that it can say, and has embeddings of its own for
    word_vectors: str | None = None  # a BERT-like sentence encoder that supplies frozen vectors for all words
    word_width: int = Field(128, ge=1)

    @model_validator(mode="after")
    def _combines(self) -> Self:
        if self.width % (2 * self.heads) or self.heads % (self.kv_heads or 1):
            raise ValueError("width must be a multiple of 2 * heads, and heads of kv_heads")
        if self.name and self.word_vectors:
            raise ValueError("word_vectors are for a decoder trained from nothing; this one has a name")
        return self


class Decoding(Settings):
    beams: int = Field(1, ge=1, le=64)
    max_new_tokens: int = Field(64, ge=1)
    min_new_tokens: int = Field(1, ge=0)
    repetition_penalty: float = Field(1.0, gt=0)  # multiplies the log-probability of tokens already generated
    length_penalty: float = 1.0  # a hypothesis scores its log-probability over its length to this power
    stop: tuple[str, ...] = ()
    # "each": a stop string finishes its own hypothesis. "best": the search halts when the best beam has one.
    stop_rule: Literal["each", "best"] = "each"
    # In evaluation, answer `find` with the likeliest object at the first step, or by generating text.
    grounding: Literal["rank", "generate"] = "rank"
    spaced_mentions: bool = False  # put a space on both sides of each, as some imported models do
    replace: tuple[tuple[str, str], ...] = ()  # applied in turn to the generated text

    @model_validator(mode="after")
    def _stops_are_text(self) -> Self:
        if "" in self.stop:
            raise ValueError("a stop string cannot be empty")
        return self

    def tidy(self, text: str) -> tuple[str, bool]:
        """Generated text up to its first stop string, with the replacements made; and whether it had one."""
        end = min((text.index(stop) for stop in self.stop if stop in text), default=len(text))
        kept = text[:end]
        for old, new in self.replace:
            kept = kept.replace(old, new)
        return kept, end < len(text)


class ModelConfig(Settings):
    backbone: BackboneConfig = BackboneConfig()
    objects: ObjectConfig = ObjectConfig()
    mask: MaskConfig = MaskConfig()
    wording: Wording = Wording()
    decoding: Decoding = Decoding()
    roles: bool = False  # a head that says of each object whether it is a target, its peer or an anchor
    readout: bool = False  # the output head is shown those targets, and their number

    @model_validator(mode="after")
    def _combines(self) -> Self:
        if self.readout and not self.roles:
            raise ValueError("readout needs roles = true")
        for name, chosen in {"objects.cues": self.objects.cues, "roles": self.roles}.items():
            if chosen and not self.mask.objects_see_instruction:
                raise ValueError(f"{name} needs objects that see the instruction: mask.instruction = true")
        return self
