"""Reading text and JSON, and writing so that a kill or a full disk leaves the earlier file whole."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slim3d.errors import InputError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def parse_json(text: str, where: object) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON: {error}") from error


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def read_jsonl(path: Path) -> Iterator[Any]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            yield parse_json(line, f"{path}, line {number},")


def read_versioned(path: Path, kind: str, version: int) -> dict[str, Any]:
    """The rest of a JSON file that begins `{"format": kind, "version": version}`."""
    content = read_json(path)
    if not isinstance(content, dict) or content.pop("format", None) != kind:
        raise InputError(f'{path} is not a {kind} file: it lacks "format": "{kind}".')
    if (found := content.pop("version", None)) != version:
        raise InputError(f"{path} has format version {found}; this slim3d reads {version}. Upgrade slim3d.")
    return content


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same suffix, that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def write_jsonl(path: Path, rows: Iterable[Any]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
