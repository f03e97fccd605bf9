"""The work that both sides do: a model of the paper's kind, scenes of 100 objects, and questions."""

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from slim3d import Scene
from slim3d.model.backbone import pretrained_tokenizer
from slim3d.model.folder import save_network
from slim3d.model.network import Network
from slim3d.prompt.tokenizer import Codec
from slim3d.tasks.example import Example
from slim3d.training.recipe import read_recipe

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
RANDOM = {  # width, MLP width, layers, heads, words
    "7b": (4096, 11008, 32, 32, 32000),
    "tiny": (32, 64, 2, 4, 300),
}
SYSTEM = (
    "You are an assistant who answers a curious user's questions about a room, helpfully, politely and "
    "exactly. Everything that you know of the room is in its objects, each given after its ID: ["
)
WORDS = [
    "the",
    "chair",
    "table",
    "brown",
    "near",
    "window",
    "left",
    "of",
    "small",
    "lamp",
    "on",
    "desk",
    "is",
    "a",
]


def recipe(decoder, tokens=4, inst_mask=True):
    settings = [
        f"backbone.name={decoder}",
        f"wording.system={SYSTEM}",
        f"mask.instruction={inst_mask}".lower(),
    ]
    settings += [f"decoding.max_new_tokens={tokens}", f"decoding.min_new_tokens={tokens}", "decoding.stop=[]"]
    settings += ["decoding.replace=[]", "train.batch=4", "train.micro_batch=4"]
    return read_recipe("chat-scene-vicuna-slim", settings)


def write_model(decoder, folder, device):
    """Untrained, but with adapters that are not zero. Returns the name of its decoder."""
    torch.manual_seed(0)
    name = SMOLLM2 if decoder == "smollm2" else _random_decoder(folder / "llm", device, *RANDOM[decoder])
    network = Network(recipe(name).model, Codec(*pretrained_tokenizer(name)), torch.device(device))
    for key, parameter in network.named_parameters():
        if "lora_B" in key:
            torch.nn.init.normal_(parameter, std=0.01)
    save_network(network, folder, {})
    return name


def examples(count, seed, one_scene=False):
    """Prompts come to about 390 of SmolLM2's tokens."""
    rng = np.random.default_rng(seed)

    def scene():
        features = {name: rng.normal(size=(100, 1024)).astype(np.float32) for name in ("3d", "2d")}
        return Scene.from_arrays(
            rng.uniform(0, 6, (100, 3)), rng.uniform(0.2, 1, (100, 3)), features=features
        )

    def words(fewest, most):
        return (" ".join(rng.choice(WORDS, rng.integers(fewest, most + 1))) + ".",)

    first = scene()
    return [
        Example(first if one_scene else scene(), "ask", words(28, 40), words(4, 24), verbatim=True)
        for _ in range(count)
    ]


def _random_decoder(path, device, width, mlp_width, layers, heads, words):
    vocabulary = ["</s>", "unknown", *WORDS, *(f"w{n}" for n in range(words))][:words]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(vocabulary)}, "unknown"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="</s>").save_pretrained(path)
    shape = {"hidden_size": width, "intermediate_size": mlp_width, "num_hidden_layers": layers}
    config = LlamaConfig(vocab_size=words, num_attention_heads=heads, eos_token_id=0, **shape)
    with torch.device(device):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(path)
    return str(path)
