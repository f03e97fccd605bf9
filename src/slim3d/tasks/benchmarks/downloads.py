"""Finding the benchmarks' files among a user's downloads, and reading their rows."""

import csv
import io
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ValidationError

from slim3d.errors import InputError, problems
from slim3d.files import read_json, read_text

SCANNET = "https://github.com/ScanNet/ScanNet"


@dataclass(frozen=True)
class Wanted:
    """An official file. `others` are patterns for parts of it, which are read together in its absence."""

    name: str
    source: str
    others: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}, from {self.source}"


LABEL_MAP = Wanted("scannetv2-labels.combined.tsv", SCANNET)
SCENE_LISTS = {
    split: Wanted(f"scannetv2_{split}.txt", f"{SCANNET}/tree/master/Tasks/Benchmark")
    for split in ("train", "val")
}


class Downloads:
    """Folders that are searched, with two levels of subfolders, for files by name."""

    def __init__(self, folders: Sequence[Path]) -> None:
        if absent := [str(folder) for folder in folders if not folder.is_dir()]:
            raise InputError(f"--downloads must name a folder, which {', '.join(absent)} is not.")
        self._folders = folders

    @cached_property
    def _files(self) -> list[Path]:
        depths = ("*.*", "*/*.*", "*/*/*.*")
        return [path for folder in self._folders for depth in depths for path in sorted(folder.glob(depth))]

    def find(self, wanted: Wanted) -> list[Path]:
        """The nearest file of the official name, or else the parts that lie together; empty if neither."""
        for patterns in ((wanted.name,), wanted.others):
            if found := [path for path in self._files if any(map(path.match, patterns))]:
                return [path for path in found if path.parent == found[0].parent]
        return []

    def scene_list(self, split: str) -> set[str]:
        return {name for path in self.find(SCENE_LISTS[split]) for name in read_text(path).split()}


def _typed(text: str) -> str:
    if not (words := unicodedata.normalize("NFC", text).split()):
        raise ValueError("it is empty")
    return " ".join(words)


Text = Annotated[str, AfterValidator(_typed)]  # for a model to read: spaced as a user's question is


class Row(BaseModel, str_strip_whitespace=True, coerce_numbers_to_str=True):
    """One row of a benchmark's file."""

    scene_id: str


R = TypeVar("R", bound=BaseModel)


def checked(form: type[R], content: Any, where: str) -> R:
    try:
        return form.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{where}: {problems(error)}") from error


def json_rows(form: type[R], paths: Sequence[Path], under: str | None = None) -> list[R]:
    """The rows of JSON files that hold a list, at the top or `under` a key."""
    rows = []
    for path in paths:
        content = read_json(path)
        if under and isinstance(content, dict):
            content = content.get(under)
        if not isinstance(content, list):
            raise InputError(f"{path} must hold a list of rows" + (f' under "{under}".' if under else "."))
        rows += [checked(form, row, f"{path}, row {number}") for number, row in enumerate(content, 1)]
    return rows


def csv_rows(form: type[R], paths: Sequence[Path], column: str) -> list[R]:
    """The rows of tables, also as spreadsheets save them. The header is the first line with `column`."""
    rows = []
    for path in paths:
        lines = io.StringIO(read_text(path)).readlines()
        start = next((n for n, line in enumerate(lines) if column in _name(line)), None)
        if start is None:
            raise InputError(f"{path} has no header with the column {column}.")
        table = csv.reader(
            lines[start:], delimiter=max(",;\t|", key=lines[start].count), skipinitialspace=True
        )
        try:
            header = [_name(cell) for cell in next(table)]
            for cells in filter(any, ([cell.strip() for cell in cells] for cells in table)):
                where = f"{path}, line {start + table.line_num}"
                if any(cells[len(header) :]):
                    raise InputError(f"{where} has more cells than the header; is a quote missing?")
                rows.append(checked(form, {k: v for k, v in zip(header, cells, strict=False) if v}, where))
        except csv.Error as error:
            raise InputError(f"{path}, line {start + table.line_num}: {error}") from error
    return rows


def _name(heading: str) -> str:
    return "_".join(heading.lower().split())
