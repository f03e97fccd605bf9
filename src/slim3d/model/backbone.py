"""The adapter round a stock Hugging Face decoder: the only file that knows transformers' insides."""

import hashlib
from typing import Any, Protocol, get_args

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from slim3d.errors import InputError
from slim3d.hub import from_hub, load_model, read_config
from slim3d.model.config import BackboneConfig, Family
from slim3d.model.dropout import QuickDropout
from slim3d.model.linear import linear

_LORA_TARGETS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]
_ATTENTION = "slim3d_sdpa"


class Cache(Protocol):
    """All that the decoder asks of a cache when it is given a 4D mask and positions."""

    def update(self, keys: Tensor, values: Tensor, layer: int, **_: Any) -> tuple[Tensor, Tensor]: ...


class Backbone(nn.Module):
    def __init__(self, lm: Any) -> None:
        """Wrap a causal language model, with or without peft's adapters, and change nothing in it."""
        super().__init__()
        self.lm = lm.get_base_model() if hasattr(lm, "get_base_model") else lm
        config = self.lm.config
        _refuse_unless_maskable(config, config.name_or_path or type(self.lm).__name__)
        if config._attn_implementation not in ("sdpa", "eager", _ATTENTION):
            raise InputError(
                f"{config._attn_implementation} cannot honour a 4D mask. "
                'Load the decoder with attn_implementation="sdpa".'
            )
        self.mixed_precision = False
        self.width: int = config.hidden_size
        self.layers: int = config.num_hidden_layers
        self.heads: int = config.num_attention_heads
        self.kv_heads: int = config.num_key_value_heads
        self.head_width: int = self.lm.model.layers[0].self_attn.head_dim
        self.mlp_width: int = config.intermediate_size
        # A 4D mask takes the place of a sliding window, so sequences must fit inside it.
        window = getattr(config, "sliding_window", None)
        self.context: int = min(config.max_position_embeddings, window or config.max_position_embeddings)

    @classmethod
    def pretrained(cls, name: str, device: torch.device) -> "Backbone":
        dtype = torch.bfloat16 if device.type == "cuda" else torch.float32
        _refuse_unless_maskable(read_config(name), name)
        options = {"dtype": dtype, "attn_implementation": _ATTENTION}
        return cls(
            load_model(transformers.AutoModelForCausalLM, name, device, **options).requires_grad_(False)
        )

    @classmethod
    def small(cls, config: BackboneConfig, vocabulary: int) -> "Backbone":
        shape = transformers.AutoConfig.for_model(
            config.family,
            vocab_size=vocabulary,
            hidden_size=config.width,
            intermediate_size=3 * config.width,
            num_hidden_layers=config.layers,
            num_attention_heads=config.heads,
            num_key_value_heads=config.kv_heads or config.heads,
            head_dim=config.width // config.heads,
            max_position_embeddings=4096,
            initializer_range=0.5 / config.width**0.5,
        )
        return cls(transformers.AutoModelForCausalLM.from_config(shape, attn_implementation=_ATTENTION))

    @property
    def embeddings(self) -> nn.Embedding:
        return self.lm.get_input_embeddings()

    @property
    def head(self) -> nn.Linear:
        return self.lm.lm_head

    @property
    def dtype(self) -> torch.dtype:
        return self.embeddings.weight.dtype

    @property
    def device(self) -> torch.device:
        return self.embeddings.weight.device

    def forward(self, embeds: Tensor, mask: Tensor, positions: Tensor, cache: Cache | None = None) -> Tensor:
        """Final hidden states. `mask` is additive, `[B, 1 or H, Q, KV]`."""
        halved = self.training and (self.mixed_precision or self.dtype == torch.bfloat16)
        mask = mask.clamp(min=torch.finfo(torch.bfloat16).min).bfloat16() if halved else mask
        with torch.autocast(self.device.type, torch.bfloat16, enabled=halved):
            return self.lm.model(
                inputs_embeds=embeds.to(self.dtype),
                attention_mask=mask,
                position_ids=positions,
                cache=cache,
                use_cache=False,  # which only keeps the decoder from making a cache of its own
            ).last_hidden_state

    def attention(self, embeds: Tensor, mask: Tensor, positions: Tensor) -> Tensor:
        """Attention weights averaged over layers and heads, `[B, L, L]`."""
        total = embeds.new_zeros(len(embeds), *mask.shape[2:], dtype=torch.float32)
        inputs = {"inputs_embeds": embeds.to(self.dtype), "attention_mask": mask, "position_ids": positions}
        self.lm.model(**inputs, use_cache=False, attention_total=total)
        return total / self.layers

    def logits(self, hidden: Tensor, words: int | None = None) -> Tensor:
        """Of the first `words` tokens: some heads have spare rows that no text can reach."""
        weight = self.head.weight[:words]
        return linear(hidden.to(weight.dtype), weight).float()

    def fingerprint(self) -> str:
        """Tells one set of base weights from another, whichever precision they were loaded in."""
        digest = hashlib.sha256()
        for _, weight in sorted(self.lm.named_parameters()):
            sample = weight.detach().flatten()[:: weight.numel() // 256 + 1]
            digest.update(sample.bfloat16().float().cpu().numpy().tobytes())
        return digest.hexdigest()[:16]

    def add_lora(self, config: BackboneConfig) -> None:
        from peft import LoraConfig, get_peft_model

        lora = LoraConfig(
            r=config.lora_rank,
            lora_alpha=config.lora_alpha,
            lora_dropout=config.lora_dropout,
            target_modules=_LORA_TARGETS,
        )
        self.lm = get_peft_model(self.lm, lora).get_base_model()
        for name, module in list(self.lm.named_modules()):
            if isinstance(module, nn.Dropout):
                self.lm.set_submodule(name, QuickDropout(module.p))

    def merge_lora(self) -> None:
        """Fold the adapters into the weights, which ends training."""
        for name, module in list(self.lm.named_modules()):
            if hasattr(module, "lora_A"):
                module.merge()
                self.lm.set_submodule(name, module.get_base_layer())

    def free_head(self, words: int) -> None:
        """Give the head a trainable float32 copy of its weights, apart from the input embeddings."""
        self.head.weight = nn.Parameter(self.head.weight[:words].detach().float().clone())

    def mix_precision(self) -> None:
        """In training, multiply float32 weights in bfloat16, if the processor has instructions for it."""
        able = torch.cpu.get_capabilities()
        self.mixed_precision = self.device.type == "cuda" or bool(
            self.device.type == "cpu" and (able.get("avx512_bf16") or able.get("amx_bf16"))
        )

    def compile_layers(self) -> None:
        """The layers are alike, so one compilation serves them all."""
        torch.compiler.reset()  # or, after a few other models in this process, torch gives up compiling
        for layer in self.lm.model.layers:
            layer.compile(dynamic=True)

    def recompute_activations(self, enabled: bool) -> None:
        if enabled and not self.lm.is_activation_checkpointing:
            self.lm.activation_checkpointing_enable({"use_reentrant": False})
        elif not enabled and self.lm.is_activation_checkpointing:
            self.lm.activation_checkpointing_disable()


def pretrained_tokenizer(name: str) -> tuple[str, str]:
    """The text of its tokenizer.json, and its end token."""
    tokenizer = from_hub(transformers.AutoTokenizer, name)
    return tokenizer.backend_tokenizer.to_str(), tokenizer.eos_token


def _refuse_unless_maskable(config: Any, name: str) -> None:
    if config.model_type not in get_args(Family):
        raise InputError(
            f"{name} is a {config.model_type} model, which is not known to honour a 4D mask (hybrid and "
            f"recurrent decoders mix tokens whatever it says). Use one of: {', '.join(get_args(Family))}."
        )


def _attend(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scaling: float, **options: Any
) -> tuple[Tensor, None]:
    """SDPA that never copies the keys and values of grouped heads, which the stock one does under a mask."""
    batch, heads, length, width = query.shape
    kv_heads, groups = key.shape[1], heads // key.shape[1]
    total = options.get("attention_total")
    # The CPU's kernel cannot train a bias, and its backward pass in bfloat16 is many times too slow.
    unfit = not query.is_cuda and (mask.requires_grad or torch.is_autocast_enabled("cpu"))
    if total is not None or unfit:
        key, value = (x.repeat_interleave(groups, 1) if groups > 1 else x for x in (key, value))
        weights = ((scaling * query) @ key.mT).add_(mask).softmax(-1)
        if total is not None:
            total += weights.mean(1)
        return (weights @ value).transpose(1, 2), None
    # The GPU's fast kernels take no mask with grouped heads, and a decoding step is better off reading
    # the cache once for each group. So there a group's heads go one after another along the query axis.
    if groups > 1 and (query.is_cuda or length < 32):
        query = query.reshape(batch, kv_heads, groups * length, width)
        shared = mask.shape[1] == 1
        mask = mask.repeat(1, 1, groups, 1) if shared else mask.reshape(batch, kv_heads, groups * length, -1)
    output = scaled_dot_product_attention(
        query,
        key,
        value,
        mask,
        options.get("dropout", 0.0),
        scale=scaling,
        enable_gqa=query.shape[1] > kv_heads,
    )
    return output.reshape(batch, heads, length, width).transpose(1, 2), None


transformers.AttentionInterface.register(_ATTENTION, _attend)
