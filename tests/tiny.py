"""Tiny random models and scenes."""

import numpy as np
import torch

from slim3d import Scene
from slim3d.model.config import ModelConfig
from slim3d.model.network import Network
from slim3d.model.vocabulary import new_vocabulary
from slim3d.prompt.question import Question
from slim3d.training.recipe import merged

FAMILIES = ["llama", "qwen2", "qwen3", "mistral"]
LABELS = ["chair", "table", "floor lamp", "door", "office chair"]
TEXTS = [
    "the chair",
    "a lamp near the table by the door",
    "the door far from the office chair",
    "how many chairs?",
]
PAPER = {"tokens": ["identifier", "3d", "2d"], "identifiers": "vocabulary", "positions": "sequential"}
PAPER |= {"max_objects": 20, "width_3d": 8, "width_2d": 6}
EXTENDED = {
    "objects": {"align": True, "context": True, "cues": True, "viewpoint": True}
    | {"stance": True, "colour_words": True},
    "mask": {"distance_bias": True, "global_heads": 0.5},
    "roles": True,
    "readout": True,
}
# Every row of Tables 3 to 5.
MASKS = {
    **{
        name: {"objects": name, "instruction": False}
        for name in ("causal", "full_prompt", "full", "diagonal")
    },
    **{name: {"objects": name, "instruction": False} for name in ("nearest", "geo")},
    **{f"geo-{a}-{b}": {"k_min": a, "k_max": b, "instruction": False} for a, b in [(0, 5), (0, 10), (2, 20)]},
    "inst": {"objects": "causal"},
    "geo+inst": {},
}


def scene(count=7, seed=0):
    rng = np.random.default_rng([seed, count])
    shapes = {"3d": (8,), "2d": (6,), "edges": (2, 4)}
    return Scene.from_arrays(
        rng.uniform([-3, -3, 0.2], [3, 3, 2], (count, 3)).round(3),
        rng.uniform(0.2, 1.2, (count, 3)).round(3),
        rng.choice(LABELS, count).tolist(),
        colors=rng.integers(256, size=(count, 3)),
        features={
            name: rng.normal(size=(count, *shape)).astype(np.float32) for name, shape in shapes.items()
        },
        scene_id=f"room-{count}-{seed}",
    )


def questions(scenes, kind="ask"):
    return [Question(one, kind, (text,), ("a ", len(one) - 1, ".")) for one in scenes for text in TEXTS]


def network(family="llama", seed=0, **settings):
    backbone = {"family": family, "layers": 2, "width": 32, "heads": 4, "kv_heads": 2}
    config = ModelConfig.model_validate(
        merged({"backbone": backbone, "decoding": {"max_new_tokens": 6}}, settings)
    )
    codec, _ = new_vocabulary(config.backbone, ["objects answer find list describe question"], TEXTS + LABELS)
    torch.manual_seed(seed)
    return Network(config, codec, torch.device("cpu")).eval()


def hidden(model, question, taught=True):
    """The layout and final states of one question, by one plain pass."""
    layout = model.lay_out(question, taught=taught)
    batch = model.collate([layout])
    with torch.no_grad():
        embeds, mask, *_ = model.inputs(batch)
        return layout, model.backbone(embeds, mask, batch.tokens.position)[0]


def stock_decoder(family="llama", seed=0, **changes):
    """A random Hugging Face decoder with a byte-level tokenizer, as a user would have them."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer, bpe.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    options = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet(), "show_progress": False}
    bpe.train_from_iterator(
        TEXTS + LABELS, trainers.BpeTrainer(special_tokens=["<|endoftext|>", "<|user|>"], **options)
    )
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=bpe, eos_token="<|endoftext|>")
    tokenizer.add_tokens(["<think>"])
    shape = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "head_dim": 8}
    shape |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.2}
    shape |= {"vocab_size": len(tokenizer) + 5, "eos_token_id": 0, "bos_token_id": None}
    torch.manual_seed(seed)
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **shape | changes)).eval(), tokenizer


def saved_decoder(path, family="llama", seed=0, **changes):
    for part in stock_decoder(family, seed, **changes):
        part.save_pretrained(path)
    return str(path)
