"""The model folder: model.json, tokenizer.json and weights.safetensors. It is loaded strictly."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import torch
from pydantic import Field, ValidationError
from safetensors.torch import load_file, save_file
from torch import Tensor

from slim3d.errors import InputError, problems
from slim3d.files import read_text, read_versioned, replacing, write_json, write_text
from slim3d.model.config import ModelConfig
from slim3d.model.network import Network
from slim3d.prompt.tokenizer import Codec
from slim3d.settings import Settings

FORMAT, VERSION = "slim3d-model", 1
DESCRIPTION, TOKENIZER, WEIGHTS = FILES = "model.json", "tokenizer.json", "weights.safetensors"


class Description(Settings):
    config: ModelConfig
    end_token: str
    base: str | None  # the fingerprint of the pretrained decoder's weights
    origin: dict[str, Any] = Field(default_factory=dict)  # how it was trained or imported


def check_folder(path: str | Path) -> Description:
    """Read what the folder says of itself, without loading any weights."""
    path = Path(path)
    if not path.is_dir():
        raise InputError(f"There is no model folder at {path}.")
    if missing := [name for name in FILES if not (path / name).is_file()]:
        hint = f" Did you mean {path / 'model'}?" if (path / "model" / DESCRIPTION).is_file() else ""
        raise InputError(f"{path} is not a whole model folder: it lacks {', '.join(missing)}.{hint}")
    try:
        return Description.model_validate(read_versioned(path / DESCRIPTION, FORMAT, VERSION))
    except ValidationError as error:
        raise InputError(f"{path / DESCRIPTION} is not valid: {problems(error)}") from error


def save_network(network: Network, path: Path, origin: Mapping[str, Any]) -> None:
    write_tensors(path / WEIGHTS, network.own_state())
    write_text(path / TOKENIZER, network.codec.definition)
    description = Description(
        config=network.config, end_token=network.codec.end_token, base=network.base, origin=dict(origin)
    )
    write_json(
        path / DESCRIPTION, {"format": FORMAT, "version": VERSION} | description.model_dump(mode="json")
    )


def load_network(path: Path, device: torch.device, trust_code: bool = False) -> Network:
    description = check_folder(path)
    config = description.config
    if config.mask.is_custom and not trust_code:
        raise InputError(
            f"{path} uses the mask function {config.mask.objects}, and loading it would run that code. "
            "If you trust it, pass --trust-code, or trust_code=True."
        )
    tensors, _ = read_tensors(path / WEIGHTS)
    definition = read_text(path / TOKENIZER)
    try:
        codec = Codec(definition, description.end_token)
    except Exception as error:  # the tokenizers library raises nothing narrower
        raise InputError(f"{path / TOKENIZER} is not this model's tokenizer: {error}") from error
    with torch.random.fork_rng(devices=[]):
        network = Network(config, codec, device)
    if network.base != description.base:
        raise InputError(
            f"{path} was trained on other base weights than those now at {config.backbone.name} "
            f"(fingerprint {description.base}, not {network.base})."
        )
    fill(network, tensors, path / WEIGHTS)
    return network.eval()


def fill(network: Network, tensors: Mapping[str, Tensor], source: object) -> None:
    """Set all of the network's own tensors, or refuse."""
    own = network.own_state()
    faults = [f"{name} is missing" for name in own if name not in tensors]
    for name, tensor in tensors.items():
        if name not in own:
            faults.append(f"{name} has no place")
        elif tensor.shape != own[name].shape:
            faults.append(f"{name} has shape {list(tensor.shape)}, not {list(own[name].shape)}")
        elif not tensor.isfinite().all():
            faults.append(f"{name} is not finite")
    if faults:
        more = f"; and {len(faults) - 3} more" if len(faults) > 3 else ""
        raise InputError(f"{source} does not fit the model's settings: {'; '.join(faults[:3])}{more}.")
    network.load_state_dict(tensors, strict=False)


def fingerprint(path: Path) -> str:
    digest = hashlib.sha256()
    for name in FILES:
        with (path / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def write_tensors(path: Path, tensors: Mapping[str, Tensor], notes: dict[str, str] | None = None) -> None:
    with replacing(path) as scratch:
        scratch.touch()
        usual = scratch.stat().st_mode  # safetensors would leave it readable by its owner alone
        try:
            save_file({name: t.detach().cpu().contiguous() for name, t in tensors.items()}, scratch, notes)
        except safetensors.SafetensorError as error:
            raise OSError(f"Cannot write {path}: {error}") from error
        scratch.chmod(usual)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            return load_file(path), file.metadata() or {}
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged: {error}") from error


def choose_device(name: str | torch.device | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = str(name).partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdecimal():
        raise InputError(f"Unknown device {name!r}; use cpu, cuda or cuda:N.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise InputError(f"There is no device {name}: this machine has {torch.cuda.device_count()} GPUs.")
    return torch.device(name)
