"""A run, from start or checkpoint to the model folder.

OUT/checkpoint.safetensors   what resuming needs
OUT/latest/                  the model as of that checkpoint, until the run is over
OUT/model/                   the finished model
OUT/log.jsonl, OUT/curves/   a row for each step; the same for TensorBoard
"""

import math
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from torch import distributed

from slim3d.api import SceneModel
from slim3d.errors import InputError, needs_extra
from slim3d.files import write_jsonl
from slim3d.model.folder import choose_device, save_network
from slim3d.model.network import Network
from slim3d.progress import note, track
from slim3d.tasks.example import Example
from slim3d.training.checkpoint import Checkpoint, differences
from slim3d.training.optimizer import Optimizer
from slim3d.training.recipe import Recipe
from slim3d.training.sources import Mixture
from slim3d.training.start import starting_network
from slim3d.training.step import accumulate, batches
from slim3d.training.validation import validate


def train(recipe: Recipe, device: str | None = None) -> Path:
    """Train, or go on from where the same recipe stopped, and return the model's folder."""
    with needs_extra("train"):
        import tensorboard  # noqa: F401
    mixture = Mixture(recipe.data, recipe.seed)
    with _process(Path(recipe.out), choose_device(device)) as (place, leads):
        _Run(recipe, mixture, place, leads).finish()
    return Path(recipe.out) / "model"


class _Run:
    def __init__(self, recipe: Recipe, mixture: Mixture, device: torch.device, leads: bool) -> None:
        self.recipe, self.mixture, self.leads, self.out = recipe, mixture, leads, Path(recipe.out)
        settings = recipe.train
        examples = settings.examples or math.ceil((settings.epochs or 0) * len(mixture.stored))
        self.steps = math.ceil(examples / settings.batch)
        sizes = {source.name: len(source.stored) for source in mixture.sources}
        self.identity = recipe.identity | {"examples_stored": sizes}

        checkpoint = self._checkpoint()
        self.history = checkpoint.history if checkpoint else []
        self.network: Network = starting_network(recipe, mixture, examples, checkpoint, device).train()
        SceneModel(self.network).check(mixture.stored)
        if settings.mixed_precision:
            self.network.backbone.mix_precision()
        if settings.compile:
            self.network.backbone.compile_layers()
        self.optimizer = Optimizer(self.network, settings, self.steps)
        if checkpoint:
            self.optimizer.restore(checkpoint.optimizer)
            note(f"Resuming {self.out} after step {len(self.history)} of {self.steps}.")

    def finish(self) -> None:
        from torch.utils.tensorboard import SummaryWriter

        settings, done = self.recipe.train, len(self.history)
        held_out = self._held_out() if self.leads else {}
        began = time.monotonic() - (self.history[-1]["seconds"] if done else 0)
        stream = batches(self.network, self.mixture, self.recipe, done)
        with ExitStack() as stack:
            steps = range(done, self.steps)
            if self.leads:
                curves = stack.enter_context(SummaryWriter(str(self.out / "curves"), purge_step=done + 1))
            for step in track(steps, "Training", self.steps, done) if self.leads else steps:
                loss = float(accumulate(self.network, next(stream), self.recipe, step))
                if not math.isfinite(loss):
                    raise InputError(
                        f"The loss is {loss} at step {step + 1}. Try a lower train.learning_rate."
                    )
                self.optimizer.step(step)
                if not self.leads:
                    continue
                done, row = step + 1, {"loss": loss, "learning_rate": self.optimizer.learning_rate(step)}
                if done % settings.validate_every == 0 or done == self.steps:
                    row |= self._validate(held_out, done)
                for name, value in row.items():
                    curves.add_scalar(name, value, done)
                self.history.append({"step": done, "seconds": round(time.monotonic() - began, 2)} | row)
                if done % settings.checkpoint_every == 0 or done == self.steps:
                    self._save_checkpoint()
        if self.leads:
            self._save_model("model")
            shutil.rmtree(self.out / "latest", ignore_errors=True)

    def _checkpoint(self) -> Checkpoint | None:
        if not (path := self.out / "checkpoint.safetensors").exists():
            if taken := [name for name in ("model", "latest", "log.jsonl") if (self.out / name).exists()]:
                raise InputError(
                    f"{self.out / taken[0]} exists, without a checkpoint. Use --set out=ANOTHER_DIR."
                )
            return None
        checkpoint = Checkpoint.read(path)
        if changed := differences(checkpoint.identity, self.identity):
            raise InputError(
                f"{self.out} holds another run: {'; '.join(changed)}. Use --set out=ANOTHER_DIR."
            )
        return checkpoint

    def _held_out(self) -> dict[str, list[Example]]:
        count = self.recipe.train.validation_examples
        found = {source.name: source.held_out(count) for source in self.mixture.sources}
        if count and (lacking := [name for name, examples in found.items() if not examples]):
            note(f"No {self.recipe.data.validation_split} answers to validate: {', '.join(lacking)}.")
        return {name: examples for name, examples in found.items() if examples}

    def _validate(self, held_out: dict[str, list[Example]], step: int) -> dict[str, float]:
        size = self.recipe.train.micro_batch or self.recipe.train.batch
        scores = {name: validate(self.network, examples, size) for name, examples in held_out.items()}
        told = [f"{name} {s['accuracy']:.1%} (chance {s['chance']:.1%})" for name, s in scores.items()]
        note(f"Step {step} of {self.steps}" + (": " if told else "") + ", ".join(told))
        return {f"{name}/{key}": value for name, found in scores.items() for key, value in found.items()}

    def _save_checkpoint(self) -> None:
        tokenizer = (self.network.codec.definition, self.network.codec.end_token)
        checkpoint = Checkpoint(
            self.identity, tokenizer, self.history, self.network.own_state(), self.optimizer.state()
        )
        checkpoint.write(self.out / "checkpoint.safetensors")
        if len(self.history) < self.steps:
            self._save_model("latest")

    def _save_model(self, name: str) -> None:
        origin: dict[str, Any] = {key: self.identity[key] for key in ("seed", "init", "data", "train")}
        origin |= {
            "steps_done": len(self.history),
            "steps": self.steps,
            "seconds": self.history[-1]["seconds"],
        }
        write_jsonl(self.out / "log.jsonl", self.history)
        save_network(self.network, self.out / name, origin)


@contextmanager
def _process(out: Path, device: torch.device) -> Iterator[tuple[torch.device, bool]]:
    """This process's device, and whether it is the one that writes. torchrun starts several."""
    with ExitStack() as stack:
        if int(os.environ.get("WORLD_SIZE", 1)) > 1:
            if device.type == "cuda":
                device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
                torch.cuda.set_device(device)
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
            stack.callback(distributed.destroy_process_group)
        if leads := not distributed.is_initialized() or distributed.get_rank() == 0:
            out.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(out / ".lock", timeout=0))
            except Timeout as error:
                raise InputError(f"Another process is training in {out}.") from error
        yield device, leads
