"""Any rows as text, Markdown, CSV or JSON. Reports have layouts of their own, in C."""

from __future__ import annotations

import itertools
import json
import math
import re
import unicodedata
from typing import Any, Callable, Iterable, Iterator, Sequence, Tuple

from . import _native

Row = Tuple[Any, ...]
Columns = Sequence[Tuple[str, str]]  # each one's name, and the letter of its type
Layout = Callable[[Columns, Iterable[Row], Sequence[str]], Iterator[str]]

SCHEMA_VERSION = 1


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        return _native.printable(value)
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int) else format(value, ".12g")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    seen = (each for each in text if not unicodedata.combining(each))
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in seen)


def _cells(columns: Columns, rows: Iterable[Row]) -> Iterator[list[str]]:
    for row in itertools.chain([tuple(name for name, _ in columns)], rows):
        yield [_cell(value) for value in row]


def as_text(columns: Columns, rows: Iterable[Row], warnings: Sequence[str]) -> Iterator[str]:
    lines = list(_cells(columns, rows))
    widths = [max(map(_width, column)) for column in zip(*lines)]
    for line in lines:
        padded = []
        for cell, width, (_, letter) in zip(line, widths, columns):
            space = " " * (width - _width(cell))
            padded.append(cell + space if letter == "s" else space + cell)
        yield "  ".join(padded).rstrip(" ") + "\n"


def as_markdown(columns: Columns, rows: Iterable[Row], warnings: Sequence[str]) -> Iterator[str]:
    for index, line in enumerate(_cells(columns, rows)):
        cells = (re.sub(r"[\\`*_\[\]<>|&~$@#]", r"\\\g<0>", cell) for cell in line)
        yield f"| {' | '.join(cells)} |\n"
        if not index:
            yield f"| {' | '.join('---' if each == 's' else '---:' for _, each in columns)} |\n"


def as_csv(columns: Columns, rows: Iterable[Row], warnings: Sequence[str]) -> Iterator[str]:
    # SQL can name a column anything, so the names go through the writer as one more row.
    rest = itertools.chain([tuple(name for name, _ in columns)], rows)
    for batch in iter(lambda: list(itertools.islice(rest, 4096)), []):
        table = _native.table_of([("", "s")] * len(columns), batch)
        yield _native.write_report(table, "csv").partition("\n")[2]


def json_row(columns: Columns, row: Row) -> dict[str, Any]:
    """JSON has no infinity or NaN, so as in reports those are null."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for (name, _), value in zip(columns, row)
    }


def as_json(columns: Columns, rows: Iterable[Row], warnings: Sequence[str]) -> Iterator[str]:
    names = json.dumps([name for name, _ in columns])
    yield f'{{"schema_version": {SCHEMA_VERSION},\n "columns": {names},\n "rows": ['
    for index, row in enumerate(rows):
        yield f"{',' if index else ''}\n  {json.dumps(json_row(columns, row))}"
    yield f'\n ],\n "warnings": {json.dumps(warnings)}}}\n'


LAYOUTS: dict[str, Layout] = {
    "text": as_text,
    "json": as_json,
    "csv": as_csv,
    "markdown": as_markdown,
}
