"""A recipe: typed TOML that says what model to train, on what, and how."""

import tomllib
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, ValidationError, model_validator

from slim3d.errors import InputError, problems
from slim3d.files import read_text
from slim3d.model.config import ModelConfig
from slim3d.settings import Settings
from slim3d.tasks.rooms import FAMILIES

PACKAGED = Path(__file__).parents[1] / "recipes"
Weights = dict[str, NonNegativeFloat]


class Data(Settings):
    folder: str | None = None
    tasks: Weights = Field(default_factory=dict)  # of the folder
    on_scenes: Weights = Field(default_factory=dict)  # families of examples, generated over its scenes
    on_rooms: Weights = Field(default_factory=dict)  # and over generated rooms
    by_size: bool = False  # a task's weight is multiplied by its number of examples
    faults: float = Field(0.0, ge=0, le=1)  # the share of the scenes given a detector's faults
    turn: bool = True  # random quarter turns
    validation_split: str = "dev"

    @model_validator(mode="after")
    def _combines(self) -> Self:
        if not any(weight for mix in (self.tasks, self.on_scenes, self.on_rooms) for weight in mix.values()):
            raise ValueError("nothing to train on: give a weight in tasks, on_scenes or on_rooms")
        if unknown := sorted({*self.on_scenes, *self.on_rooms} - set(FAMILIES)):
            raise ValueError(f"unknown family {unknown[0]!r}; the families are {', '.join(FAMILIES)}")
        if self.by_size and (self.on_scenes or self.on_rooms):
            raise ValueError("by_size cannot weigh generated examples, which have no number")
        return self


class Training(Settings):
    examples: int | None = Field(None, ge=1)  # how long to train
    epochs: float | None = Field(None, gt=0)  # the same, in passes over the tasks; `examples` overrides it
    batch: int = Field(32, ge=1)  # examples in an optimiser step, over all processes
    micro_batch: int | None = Field(None, ge=1)  # examples in one pass; gradients are accumulated
    length_groups: int = Field(16, ge=1)  # so many steps' examples are regrouped by length, to save padding
    optimizer: Literal["adamw", "muon"] = "adamw"  # Muon takes the decoder's matrices, AdamW the rest
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0.02, ge=0)
    warmup: float = Field(0.03, ge=0, le=1)  # a share of the steps; then cosine decay to 1%
    clip: float = Field(1.0, gt=0)
    roles_weight: float = Field(0.5, ge=0)
    recompute: bool | None = None  # activations; by default, only where they would not fit in memory
    mixed_precision: bool = False  # the decoder multiplies in bfloat16, where the processor can
    compile: bool = False  # the decoder's layers, by torch.compile, which needs a C++ compiler
    validate_every: int = Field(500, ge=1)  # steps
    validation_examples: int = Field(500, ge=0)  # for each source
    checkpoint_every: int = Field(200, ge=1)  # steps

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.examples is None and self.epochs is None:
            raise ValueError("give examples or epochs")
        return self


class Recipe(ModelConfig):
    out: str
    seed: int = Field(0, ge=0)
    init: str | None = None  # a model to start from: "starter", a folder or a hub id
    data: Data
    train: Training

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if self.train.examples is None and not any(self.data.tasks.values()):
            raise ValueError("train.epochs needs data.tasks; give train.examples")
        posed = (family for mix in (self.data.on_rooms, self.data.on_scenes) for family in mix if mix[family])
        if not self.objects.viewpoint and (family := next((f for f in posed if "viewpoint" in f), None)):
            raise ValueError(f"the family {family} needs objects.viewpoint = true")
        return self

    @property
    def model(self) -> ModelConfig:
        return ModelConfig(**{name: getattr(self, name) for name in ModelConfig.model_fields})

    @property
    def identity(self) -> dict[str, Any]:
        """Without the settings that change how a run is carried out, but not where it leads."""
        free = {"recompute", "compile", "validate_every", "validation_examples", "checkpoint_every"}
        return self.model_dump(mode="json", exclude={"out": True, "train": free})


def packaged_recipes(home: Path = PACKAGED) -> list[str]:
    return sorted(path.stem for path in home.glob("*.toml"))


def read_recipe(name: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    """`name` is a packaged recipe or a file. Each override is `key.subkey=value`."""
    table = {"out": f"runs/{Path(name).name.removesuffix('.toml')}"} | inherited(locate(name, Path()))
    return checked_recipe(overridden(table, overrides), name)


def checked_recipe(table: dict[str, Any], name: object) -> Recipe:
    try:
        return Recipe.model_validate(table)
    except ValidationError as error:
        raise InputError(f"The recipe {name} is not valid: {problems(error)}") from error


def overridden(table: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    for override in overrides:
        table = merged(table, with_full_paths(_parse_override(override), Path()))
    return table


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key, except that an empty one clears what was there."""
    return base | {
        key: merged(base[key], value)
        if value and isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }


def with_full_paths(table: dict[str, Any], beside: Path) -> dict[str, Any]:
    """A model must find its mask function and a local decoder from wherever it is loaded."""

    def given(section: str, key: str) -> str:
        return str(table[section].get(key, "")) if isinstance(table.get(section), dict) else ""

    file, _, function = given("mask", "objects").rpartition(":")
    if file.endswith(".py"):
        table = merged(table, {"mask": {"objects": f"{(beside / file).resolve()}:{function}"}})
    if (name := given("backbone", "name")) and (beside / name).is_dir():
        table = merged(table, {"backbone": {"name": str((beside / name).resolve())}})
    return table


def locate(name: str | Path, beside: Path, home: Path = PACKAGED, kind: str = "recipe") -> Path:
    """A file that is packaged in `home`, or else a path from the folder `beside`."""
    if str(name) in (packaged := packaged_recipes(home)):
        return home / f"{name}.toml"
    if not (beside / name).is_file():
        raise InputError(f"There is no {kind} {name}. Give a file, or one of: {', '.join(packaged)}.")
    return (beside / name).resolve()


def inherited(
    path: Path,
    home: Path = PACKAGED,
    kind: str = "recipe",
    anchor: Callable[[dict[str, Any], Path], dict[str, Any]] = with_full_paths,
) -> dict[str, Any]:
    """A file's table over those that it `extends`. `anchor` resolves the paths in each against its folder."""
    tables: dict[Path, dict[str, Any]] = {}
    while path not in tables:
        try:
            tables[path] = anchor(tomllib.loads(read_text(path)), path.parent)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}") from error
        if (parent := tables[path].pop("extends", None)) is None:
            return reduce(merged, reversed(tables.values()))
        path = locate(str(parent), path.parent, home, kind)
    raise InputError(f"The {kind} {path} extends itself.")


def _parse_override(override: str) -> dict[str, Any]:
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set takes KEY=VALUE, not {override!r}.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text  # a bare string
    for part in reversed(key.strip().split(".")):
        value = {part: value}
    return value
