"""A table of objects, one a row, as a spreadsheet saves it."""

import csv
import io
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any
from unicodedata import normalize

import numpy as np

from slim3d.errors import InputError
from slim3d.scene.frame import METRES
from slim3d.scene.readers.conventions import settled
from slim3d.scene.readers.native import choose_scene
from slim3d.scene.scene import ObjectId, Scene

_CENTER, _SIZE, _SIDES = ("x", "y", "z"), ("size_x", "size_y", "size_z"), ("width", "depth", "height")
_ALIASES = {
    "id": "id|objectid|instanceid",
    "label": "label|class|classname|category|type",
    "name": "name|object",
    **{axis: f"(c|center|centre|pos|position)?{axis}|{axis}cent(er|re)" for axis in "xyz"},
    **{f"size_{axis}": f"(s|d|size|dim|extent){axis}|{axis}size" for axis in "xyz"},
    **{side: side for side in (*_SIDES, "length")},
    "yaw": "yaw(rad|radians)?",
    "degrees": "yaw(deg|degrees)",
    **{name: f"(colou?r)?({name}|{name[0]})" for name in ("red", "green", "blue")},
    "color": "colou?r",
    "score": "score|confidence",
    "scene_id": "scene|sceneid",
    "units": "units?",
    "up": "up|upaxis",
}
_UNIT = re.compile(rf"[\s_(\[]+({'|'.join(METRES)})[)\]]?$")
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_HEADER_WITHIN = 30


@dataclass
class Table:
    name: str
    delimiter: str
    columns: dict[str, int]
    column_units: dict[str, str]
    rows: list[tuple[int, list[str]]] = field(default_factory=list)  # with their line numbers

    def texts(self, column: str) -> list[str]:
        at = self.columns.get(column)
        return [cells[at].strip() if at is not None and at < len(cells) else "" for _, cells in self.rows]

    def keep(self, wanted: Iterable[bool]) -> None:
        self.rows = list(compress(self.rows, wanted))

    def only(self, column: str) -> str | None:
        """The one value of a column that describes the whole scene."""
        if len(values := set(self.texts(column)) - {""}) > 1:
            raise InputError(f"{self.name} has more than one {column}: {', '.join(sorted(values)[:5])}.")
        return values.pop() if values else None

    def numbers(self, *columns: str, required: bool = False) -> np.ndarray:
        cells = [zip(self.rows, self.texts(column), strict=True) for column in columns]
        return np.array(
            [
                [self._number(text, line, column, required) for (line, _), text in own]
                for column, own in zip(columns, cells, strict=True)
            ]
        ).T

    def _number(self, text: str, line: int, column: str, required: bool) -> float:
        where = f"{self.name}, line {line}: {column}"
        if text.lower() in _MISSING and not required:
            return math.nan
        plain = re.sub(r"[\s'\u2019]", "", normalize("NFKC", text)).replace("\u2212", "-")
        if "," in plain and "." in plain:  # the last is the decimal mark, and the other groups thousands
            plain = plain.replace(min(",.", key=plain.rindex), "")
        elif grouped := re.fullmatch(r"[-+]?[1-9]\d{0,2}([,.])\d{3}(\1\d{3})*", plain):
            # Semicolons separate the cells where the comma is the decimal mark, so a point is in doubt there.
            mark = self._mark or ("." if grouped[1] == "." and self.delimiter != ";" else None)
            if mark is None and not grouped[2]:
                raise InputError(
                    f"{where} is {text!r}, and no cell shows whether {grouped[1]!r} marks decimals or "
                    "thousands. Save without thousands separators, or with another number of decimals."
                )
            plain = plain if mark == grouped[1] else plain.replace(grouped[1], "")
        try:
            return float(plain.replace(",", ".").removesuffix("%")) / (100 if plain.endswith("%") else 1)
        except ValueError:
            raise InputError(f"{where} must be a number, not {text!r}.") from None

    @cached_property
    def _mark(self) -> str | None:
        """The decimal mark, if the centres and sizes show which it is."""
        cells = "\n".join(text for column in (*_CENTER, *_SIZE, *_SIDES) for text in self.texts(column))
        marks = {m for m in ",." if re.search(rf"(?m)\d\{m}(\d{{1,2}}|\d{{4,}})$|^-?0\{m}\d", cells)}
        return marks.pop() if len(marks) == 1 else None


def find_table(text: str, name: str) -> Table | None:
    """The rows under the first line that names x, y and z, whatever stands above it."""
    lines = io.StringIO(text).readlines()
    for start, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in ",;\t|":
            table = _header(line, name, delimiter)
            if set(_CENTER) <= set(table.columns):
                reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
                try:
                    table.rows = [(start + 1 + reader.line_num, cells) for cells in reader if _is_row(cells)]
                except csv.Error as error:
                    raise InputError(f"{name}, line {start + 1 + reader.line_num}: {error}.") from error
                return table
    return None


def _header(line: str, name: str, delimiter: str) -> Table:
    table = Table(name, delimiter, {}, {})
    for at, cell in enumerate(line.lower().split(delimiter)):
        title = cell.strip().strip('"').strip()
        key = re.sub(r"[\W_]", "", _UNIT.sub("", title).replace("°", "deg"))
        for column in (column for column, pattern in _ALIASES.items() if re.fullmatch(pattern, key)):
            table.columns.setdefault(column, at)
            if unit := _UNIT.search(title):
                table.column_units[column] = unit[1]
    return table


def _is_row(cells: list[str]) -> bool:
    """Not an empty line, a comment, a total or a note beneath the table."""
    filled = [cell.strip().lower() for cell in cells if cell.strip()]
    return len(filled) > 1 and not re.match(r"#\s|((grand |sub)?totals?|sum|average|mean):?$", filled[0])


def read_table(table: Table, name: str, scene_id: str | None, units: str | None, up: str | None) -> Scene:
    sides = _size_columns(table)
    if table.rows and table.texts("x")[0].strip("([])") in METRES:  # a row of units under the header
        table.column_units |= {column: table.texts(column)[0].strip("([])") for column in (*_CENTER, *sides)}
        table.column_units = {column: unit for column, unit in table.column_units.items() if unit in METRES}
        table.rows = table.rows[1:]
    if "scene_id" in table.columns:
        names = list(dict.fromkeys(table.texts("scene_id")))
        name = names[choose_scene(names, scene_id, table.name)] or name
        table.keep(text in (name, "") for text in table.texts("scene_id"))
    if not table.rows:
        raise InputError(f"{table.name} has no objects beneath its header.")
    stated = [table.column_units[column] for column in (*_CENTER, *sides) if column in table.column_units]
    own = table.only("units") or next(iter(stated), None)
    up = up or (table.only("up") or "").lower() or None
    values = table.numbers(*_CENTER, *sides, required=True)
    if own in METRES and len(set(stated)) > 1:
        values *= [METRES[table.column_units.get(column, own)] / METRES[own] for column in (*_CENTER, *sides)]
    yaws = np.radians(table.numbers("degrees")) if "degrees" in table.columns else table.numbers("yaw")
    if (np.abs(yaws) > 7).any() and "degrees" not in table.columns:
        raise InputError(f"{table.name}: yaw is in radians. For degrees, name the column yaw_deg.")
    ids = _ids(table)
    labels = table.texts("label" if "label" in table.columns else "name")
    colors, scores = _colors(table), table.numbers("score")[:, 0]

    def build(units: str, up: str) -> Scene:
        sizes = values[:, [3, 5, 4]] if sides[2] == "height" and up == "y" else values[:, 3:]
        columns: dict[str, Any] = {
            "ids": ids,
            "yaws": np.where(np.isnan(yaws), 0, yaws)[:, 0],
            "colors": colors,
            "scores": scores,
        }
        return Scene.from_arrays(values[:, :3], sizes, labels, **columns, scene_id=name, units=units, up=up)

    return settled(build, units or own, up)


def _size_columns(table: Table) -> tuple[str, ...]:
    for sides in (_SIZE, _SIDES, ("length", "width", "height")):
        if set(sides) <= set(table.columns):
            return sides
    raise InputError(
        f"{table.name} has x, y and z but no sizes. Add size_x, size_y, size_z or width, depth, height. "
        "If its rows are the points of a cloud, end its name in .xyz."
    )


def _ids(table: Table) -> list[ObjectId] | None:
    if "id" not in table.columns:
        return None
    texts = table.texts("id")
    if "" in texts:
        raise InputError(f"{table.name}, line {table.rows[texts.index('')][0]}: the id is empty.")
    whole = [re.fullmatch(r"(0|-?[1-9]\d{0,17})([.,]0+)?", text) for text in texts]
    return [int(match[1]) if match else text for match, text in zip(whole, texts, strict=True)]


def _colors(table: Table) -> np.ndarray:
    if "color" not in table.columns:
        return table.numbers("red", "green", "blue")
    colors = np.full((len(table.rows), 3), np.nan)
    for row, text in enumerate(table.texts("color")):
        if re.fullmatch(r"#?[0-9a-fA-F]{6}", text):
            colors[row] = list(bytes.fromhex(text[-6:]))
        elif len(numbers := re.findall(r"\d+(?:\.\d+)?", text)) == 3:
            colors[row] = list(map(float, numbers))
        elif text.lower() not in _MISSING:
            line = table.rows[row][0]
            raise InputError(
                f"{table.name}, line {line}: color must be #rrggbb or three numbers, not {text!r}."
            )
    return colors
