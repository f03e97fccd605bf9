"""A study's file, and the runs that it asks for."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, ValidationError

from slim3d.errors import InputError, problems
from slim3d.evaluation.scoring import check_task
from slim3d.settings import Settings
from slim3d.training.recipe import (
    PACKAGED,
    Recipe,
    checked_recipe,
    inherited,
    locate,
    merged,
    overridden,
    with_full_paths,
)

STUDIES = PACKAGED / "studies"


class Study(Settings):
    base: str  # a recipe
    seeds: tuple[NonNegativeInt, ...] = Field((0,), min_length=1)
    tasks: tuple[str, ...] = Field(min_length=1)
    split: str | None = None
    # By row, changes to the base. A row's `versus` names the one it is compared with; by default the first.
    variants: dict[str, dict[str, Any]] = Field(min_length=1)


@dataclass(frozen=True)
class Row:
    name: str
    versus: str
    recipes: tuple[Recipe, ...]  # one for each seed


def read_study(name: str, out: Path, overrides: Sequence[str] = ()) -> tuple[Study, list[Row]]:
    """`overrides` change the base recipe. A run is named for its settings, so studies share equal ones."""
    path = locate(name, Path(), STUDIES, "study")
    try:
        study = Study.model_validate(inherited(path, STUDIES, "study", _with_own_folder))
    except ValidationError as error:
        raise InputError(f"The study {name} is not valid: {problems(error)}") from error
    for task in study.tasks:
        check_task(task)
    base = overridden(inherited(Path(study.base)), overrides)
    rows = []
    for row, settings in study.variants.items():
        changes = dict(settings)
        if (versus := changes.pop("versus", next(iter(study.variants)))) not in list(study.variants):
            raise InputError(f"The row {row!r} is compared with {versus!r}, which is not in the study.")
        recipes = []
        for seed in dict.fromkeys(study.seeds):
            recipe = checked_recipe(merged(base, changes | {"seed": seed, "out": ""}), f"of the row {row!r}")
            digest = hashlib.sha256(json.dumps(recipe.identity, sort_keys=True).encode()).hexdigest()[:12]
            recipes.append(recipe.model_copy(update={"out": str(out / "runs" / digest)}))
        rows.append(Row(row, versus, tuple(recipes)))
    return study, rows


def _with_own_folder(table: dict[str, Any], beside: Path) -> dict[str, Any]:
    """Files that a study names lie beside it."""
    if "base" in table:
        table["base"] = str(locate(str(table["base"]), beside))
    if isinstance(rows := table.get("variants"), dict):
        table["variants"] = {
            k: with_full_paths(v, beside) if isinstance(v, dict) else v for k, v in rows.items()
        }
    return table
