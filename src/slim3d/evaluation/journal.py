"""A predictions file that grows as answers come, and from which a killed evaluation goes on."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from slim3d.errors import InputError
from slim3d.files import read_json, read_jsonl, write_json, write_jsonl
from slim3d.tasks.prediction import Prediction, predictions_from_json


class Journal:
    def __init__(self, out: Path, task: str, run: Mapping[str, Any], restart: bool) -> None:
        """`run` is everything that the answers depend on. Those of another run are never mixed in."""
        self.path, record = out / f"{task}.predictions.jsonl", out / f"{task}.run.json"
        if restart:
            self.path.unlink(missing_ok=True)
        if self.path.exists() and self.path.stat().st_size:
            earlier = read_json(record) if record.exists() else {}
            if changed := [name for name in run if earlier.get(name) != run[name]]:
                raise InputError(
                    f"{self.path} is from a run with another {' and '.join(changed)}. "
                    "Choose another --out, or add --restart to replace it."
                )
        write_json(record, run)
        with self.path.open("ab+") as file:
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)  # a kill may have cut the last row short
        self.answers = {p.key: p for p in predictions_from_json(read_jsonl(self.path), self.path)}

    def add(self, predictions: Sequence[Prediction]) -> None:
        new = {p.key: p for p in predictions if p.key not in self.answers}
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(_row(prediction)) + "\n" for prediction in new.values())
        self.answers |= new

    def finish(self, keys: Sequence[str]) -> list[Prediction]:
        """Put the rows in the examples' order, so that the file does not depend on how it was made."""
        predictions = [self.answers[key] for key in keys]
        write_jsonl(self.path, map(_row, predictions))
        return predictions


def _row(prediction: Prediction) -> dict[str, Any]:
    return {name: value for name, value in asdict(prediction).items() if value is not None}


def recorded_split(predictions: Path, task: str) -> str | None:
    """The split that `eval` answered, if its record still lies beside the predictions."""
    record = predictions.with_name(f"{task}.run.json")
    return read_json(record).get("split") if record.is_file() else None
