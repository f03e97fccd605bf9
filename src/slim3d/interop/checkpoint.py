"""A checkpoint of 3D-SLIM, Chat-Scene or 3DGraphLLM to a model folder.

What is peculiar to such a model becomes settings in its folder: its prompt, the embeddings that it uses
for text, the space before a question in evaluation, its stop string and its beams.
"""

import re
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from torch import Tensor

from slim3d.errors import InputError, problems
from slim3d.files import read_text
from slim3d.interop.peer_files import load_table
from slim3d.model.backbone import pretrained_tokenizer
from slim3d.model.config import ModelConfig
from slim3d.model.folder import FILES, fill, save_network
from slim3d.model.network import Network
from slim3d.prompt.tokenizer import Codec
from slim3d.training.recipe import merged, read_recipe

_DECODER = "llama_model.base_model.model."
_EMBEDDINGS, _HEAD = _DECODER + "model.embed_tokens.weight", _DECODER + "lm_head.weight"
_NAMES = {
    _DECODER: "backbone.lm.",
    "object_proj.": "encoder.project.3d.",
    "object_img_proj.": "encoder.project.2d.",
    "edge_proj.": "encoder.project.edges.",
}
_UNUSED = re.compile(r"pos_proj\.|pos_embedding\.|.*\.rotary_emb\.")
# Switches of those projects that change the network, with the value that their released models have.
_SWITCHES = {
    **dict.fromkeys(["add_scene_token", "no_obj", "add_pos_emb", "feat_fusion", "fuse_with_id"], False),
    **dict.fromkeys(["use_location_token", "bbox_embed", "positional_emb"], False),
    **dict.fromkeys(["use_lora", "add_img_token"], True),
    "knn": 2,
}


def import_checkpoint(source: Path, out: Path, llm: str | None, prompts: Path | None) -> None:
    if any((out / name).exists() for name in FILES):
        raise InputError(f"{out} already holds a model. Choose another --out.")
    with torch.serialization.safe_globals([(OrderedDict, "utils.easydict.EasyDict")]):  # their settings
        saved = load_table(source)
    try:
        tensors, theirs = saved["model"], saved["config"]["model"]
        llm = llm or str(_beside(source, theirs["llama_model_path"], "--llm"))
        prompts = prompts or _beside(source, "prompts", "--prompts")
        codec = Codec(*pretrained_tokenizer(llm))
        settings = _settings(saved["config"], tensors, llm, prompts)
        settings["decoding"]["spaced_mentions"] = codec.is_sentencepiece
        config = ModelConfig.model_validate(settings)
        origin = {"imported": source.name, "epoch": saved.get("epoch"), "step": saved.get("global_step")}
        embeddings, head = tensors[_EMBEDDINGS], tensors[_HEAD]
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{source} is no checkpoint of 3D-SLIM, Chat-Scene or 3DGraphLLM: {error!r}"
        ) from error
    except ValidationError as error:
        raise InputError(f"{source} has settings that cannot be used: {problems(error)}") from error

    if len(embeddings) != codec.size + config.objects.max_objects:
        raise InputError(
            f"{source} has {len(embeddings) - config.objects.max_objects:,} words, but {llm} has "
            f"{codec.size:,}. It was trained on {theirs['llama_model_path']}."
        )
    ours = {
        _renamed(name): t for name, t in tensors.items() if name != _EMBEDDINGS and not _UNUSED.match(name)
    }
    ours["words.stored"], ours["identifiers.embeddings"] = embeddings.split(
        [codec.size, len(head) - codec.size]
    )
    ours[_renamed(_HEAD)], ours["identifiers.head"] = head.split([codec.size, len(head) - codec.size])
    network = Network(config, codec, torch.device("cpu"))
    _refuse_other_base(network, ours["words.stored"], source)
    fill(network, ours, source)
    save_network(network, out, origin)


def _settings(
    config: Mapping[str, Any], tensors: Mapping[str, Tensor], llm: str, prompts: Path
) -> dict[str, Any]:
    """Those of the paper's recipe for the same framework, with what this checkpoint has of its own."""
    model, lora = config["model"], config["lora"]
    if odd := [f"{key} = {model[key]}" for key, usual in _SWITCHES.items() if model.get(key, usual) != usual]:
        raise InputError(
            f"This checkpoint was trained with {', '.join(odd)}, which slim3d does not implement."
        )
    slim = model.get("bidirection", False)
    if slim and model.get("mask_type") != "GeoMask+InstMask":
        raise InputError(f"This checkpoint has an unknown mask: bidirection with {model.get('mask_type')}.")
    framework = "3dgraphllm" if "edge_proj.0.weight" in tensors else "chat-scene-vicuna"
    recipe = read_recipe(framework + "-slim" * slim)

    system, instruction = (_lines(prompts / name) for name in ("system.txt", "instruction.txt"))
    before, slot, after = instruction.partition("<REPLACE>")
    if not slot:
        raise InputError(f"{prompts / 'instruction.txt'} has no <REPLACE> to mark where the objects go.")
    user, assistant = model["role"]
    own = {
        "backbone": {
            "name": str(Path(llm).resolve()) if Path(llm).is_dir() else llm,
            "lora_rank": lora["lora_r"],
            "lora_alpha": lora["lora_alpha"],
            "lora_dropout": lora["lora_dropout"],
            "own_embeddings": True,
        },
        "objects": {
            "max_objects": model["max_obj_num"],
            "width_3d": model["input_dim"],
            "width_2d": model["img_input_dim"],
        },
        "mask": {"k_min": model.get("top_k_min", 2), "k_max": model.get("top_k_max", 10)},
        "wording": {
            "system": f"{system} {before}",
            "separator": f"{after} {user}: ",
            "instruction": f"{{}} {assistant}: ",
            "answer_end": model["end_sym"],
            "asking_prefix": " ",
        },
        "decoding": {"max_new_tokens": model["max_txt_len"], "stop": [model["end_sym"]]},
    }
    return merged(recipe.model.model_dump(), own)


def _lines(path: Path) -> str:
    return "\n".join(line.strip() for line in read_text(path).splitlines())


def _beside(source: Path, relative: str, flag: str) -> Path:
    """A checkpoint names folders from the root of its project, which is here or above the file."""
    for root in (Path(), *source.resolve().parents):
        if (root / relative).is_dir():
            return root / relative
    raise InputError(
        f"{source} needs the folder {relative}, which is not here or above it. Give it with {flag}."
    )


def _renamed(name: str) -> str:
    return next((new + name.removeprefix(old) for old, new in _NAMES.items() if name.startswith(old)), name)


def _refuse_other_base(network: Network, embeddings: Tensor, source: Path) -> None:
    """Training only shrinks the words' embeddings, so they still point as those of the true base do."""
    base = network.backbone.embeddings.weight[: len(embeddings)]
    if base.shape != embeddings.shape or torch.cosine_similarity(base, embeddings.float()).median() < 0.999:
        raise InputError(f"{source} was trained on other base weights than {network.config.backbone.name}.")
