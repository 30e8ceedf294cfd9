"""Tables in CSV, TSV and JSON Lines."""

import contextlib
import csv
import io
import itertools
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from gate.config.document import DEPTH_LIMIT, Scalar
from gate.errors import Invalid
from gate.jsontext import mend_surrogates
from gate.suites.tables.table import (
    COLUMNS_LIMIT,
    ROWS_LIMIT,
    ROWS_SEARCHED_FOR_THE_HEADER,
    Row,
    Table,
    cell_of,
    find_header,
    of_mappings,
    too_large,
    under_header,
    within_limits,
)

_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')
"""How exports keep a spreadsheet from making a number of `007`."""
_DECIMAL_COMMA = re.compile(r"-?(?:0|[1-9][0-9]{0,14}),(?![0-9]{3}$)[0-9]+")
"""Spreadsheets separate cells by semicolons where numbers are written so. `1,234` could be either, and stays text."""


def read_delimited(file: str, data: bytes, wanted: Collection[str]) -> Table:
    text = _decoded(file, data)
    delimiters = "\t,;|" if file.lower().endswith(".tsv") else ",;\t|"
    delimiter = max(delimiters, key=lambda delimiter: _fit(text, delimiter, wanted))
    table = under_header(file, within_limits(file, _rows(file, text, delimiter)), wanted)
    for row in table.rows:
        if any(row.cells[len(table.columns) :]):
            message = f"row {row.number} has more cells than the header; put text that holds {delimiter!r} in quotes"
            raise Invalid(message, file=file, line=row.line)
    return table


def read_json_lines(file: str, data: bytes) -> Table:
    decoder = json.JSONDecoder(
        parse_int=lambda text: Scalar(text, int(text)),
        parse_float=lambda text: Scalar(text, float(text)),
        parse_constant=lambda text: None,
    )
    mappings: list[tuple[int, dict[str, Any]]] = []
    for line, text in enumerate(io.StringIO(mend_surrogates(_decoded(file, data)), newline=None), 1):
        if text.isspace():
            continue
        try:
            fields = _with_scalars(decoder.decode(text), 0)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "too long a number, or nested too deeply"
            raise Invalid(f"not valid JSON ({cause}); write one object on each line", file=file, line=line) from None
        if not isinstance(fields, dict):
            raise Invalid("a row must be a JSON object, with a key for each column", file=file, line=line)
        mappings.append((line, fields))
        if len(mappings) > ROWS_LIMIT:
            raise too_large(file, line)
    return of_mappings(file, mappings[0][0] if mappings else 1, mappings)


def _with_scalars(value: Any, depth: int) -> Any:
    if depth > DEPTH_LIMIT:
        raise RecursionError
    if isinstance(value, dict):
        return {key: item if type(item) is str else _with_scalars(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_scalars(item, depth + 1) for item in value]
    return Scalar(json.dumps(value), value) if isinstance(value, bool) else value


def _decoded(file: str, data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        message = 'not valid text; save it as UTF-8 (in a spreadsheet, as "CSV UTF-8")'
        raise Invalid(message, file=file, line=data.count(b"\n", 0, error.start) + 1) from None


def _fit(text: str, delimiter: str, wanted: Collection[str]) -> tuple[int, int]:
    """How many wanted columns, and how many columns in all, the header has with this delimiter."""
    rows: list[Row] = []
    with contextlib.suppress(Invalid):
        filled = (row for row in _rows("", text[:1_000_000], delimiter) if any(row.cells))
        rows.extend(itertools.islice(filled, ROWS_SEARCHED_FOR_THE_HEADER))
    found, index = find_header(rows, wanted)
    return found, len(rows[index].cells) if rows else 0


def _rows(file: str, text: str, delimiter: str) -> Iterator[Row]:
    # Strict, or else a quote that is never closed would swallow the rows after it.
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for number, cells in enumerate(reader, 1):
            if len(cells) > COLUMNS_LIMIT:
                raise too_large(file, line)
            yield Row(line, number, [_cell(cell, delimiter) for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        hint = 'a cell that starts with " must end with one, and have each " inside it doubled'
        raise Invalid(f"the row cannot be read ({error}); {hint}", file=file, line=line) from None


def _cell(text: str, delimiter: str) -> Any:
    if delimiter == ";" and _DECIMAL_COMMA.fullmatch(text):
        return Scalar(text, float(text.replace(",", ".")))
    kept = text.startswith("=") and _KEPT_AS_TEXT.fullmatch(text)
    return kept[1] if kept else cell_of(text)
