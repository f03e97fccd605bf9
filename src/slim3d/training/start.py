"""The network that a run starts from."""

import torch

from slim3d.api import locate
from slim3d.errors import InputError
from slim3d.model.backbone import pretrained_tokenizer
from slim3d.model.folder import check_folder, fill, load_network
from slim3d.model.network import Network
from slim3d.model.readout import NUMERALS
from slim3d.model.vocabulary import new_vocabulary
from slim3d.prompt.tokenizer import Codec
from slim3d.training.checkpoint import Checkpoint, differences
from slim3d.training.recipe import Recipe
from slim3d.training.sources import Mixture

_VOCABULARY_SAMPLE = 20_000  # examples


def starting_network(
    recipe: Recipe, mixture: Mixture, examples: int, checkpoint: Checkpoint | None, device: torch.device
) -> Network:
    torch.manual_seed(recipe.seed)
    if checkpoint is not None:
        network = Network(recipe.model, Codec(*checkpoint.tokenizer), device)
        fill(network, checkpoint.weights, "The checkpoint")
        return network
    if recipe.init is not None:
        path = locate(recipe.init)
        stored = check_folder(path).config.model_dump(mode="json")
        if changed := differences(stored, recipe.model.model_dump(mode="json")):
            raise InputError(
                f"The recipe's model is not that of init = {recipe.init!r}: {'; '.join(changed)}."
            )
        return load_network(path, device, trust_code=True)  # the recipe names the same code
    if recipe.backbone.name:
        return Network(recipe.model, Codec(*pretrained_tokenizer(recipe.backbone.name)), device)

    sample = mixture.stored + mixture.draw(0, min(examples, _VOCABULARY_SAMPLE))
    said = [part for example in sample for part in example.answer if isinstance(part, str)]
    heard = [part for example in sample for part in example.text if isinstance(part, str)]
    heard += [label for scene in dict.fromkeys(e.scene for e in sample) for label in scene.labels if label]
    said += [text for text in recipe.wording.model_dump().values() if text]
    said += NUMERALS if recipe.readout else []
    codec, vectors = new_vocabulary(recipe.backbone, said, heard)
    network = Network(recipe.model, codec, device)
    if vectors is not None:
        network.words.frozen = vectors.to(device)
    return network
