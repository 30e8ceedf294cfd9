"""The cases that one entry of a suite stands for, when it has `each` or fixtures."""

import contextlib
import importlib.util
import os
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gate.config.document import SIZE_LIMIT, Document, Location, Mapping, Scalar
from gate.errors import Invalid
from gate.files import read_bytes
from gate.model.suite import Case
from gate.suites.case import CaseReader
from gate.suites.filling import BEFORE_FIXTURES, CaseTemplate, Given, Unfillable, column_keys_in, has_template, texts_in
from gate.suites.shape import SOUNDS_FALSE
from gate.suites.tables import SUFFIXES
from gate.suites.tables.table import CELLS_LIMIT, ROWS_LIMIT, Row, Table, cell_of, of_mappings, text_of, too_large
from gate.template import ONE_EXPRESSION, is_template

_HEADING = ("id", "tags", "skip")
"""All that is needed of a row that is skipped."""
_MAY_BE_LEFT_OUT = ("tags", "skip", "user", "repeat", "pass_rate", "fixtures", "max_turns", "persona", "knows")


class Entry(NamedTuple):
    """An item of `cases`."""

    document: Document
    at: Location
    written: dict[str, Any]
    line: int
    has_fixtures: bool


def cases_of(entry: Entry, reader: CaseReader, suite_never: Any) -> Iterator[Case]:
    """A case for each row of the entry's table, or its one case if it has only fixtures."""
    document, at = entry.document, entry.at
    written = {k: v for k, v in entry.written.items() if k not in ("each", "description") and not k.startswith("x-")}
    table = _table(entry, column_keys_in(written)) if "each" in entry.written else None
    fixed = {} if table else {key: written.pop(key) for key in BEFORE_FIXTURES if key in written}
    template = CaseTemplate(document, at, written, table, entry.has_fixtures)
    _refuse_names_in_never(entry, template, suite_never)
    optional = [key for key in _MAY_BE_LEFT_OUT if table and has_template(written.get(key))]
    heading = CaseTemplate(document, at, {key: written[key] for key in _HEADING if key in written}, table, False)

    def filled(template: CaseTemplate, row: Row | None, given: Given) -> dict[str, Any]:
        template.check_usable(cells := row.cells if row else [])
        return _without_empty(dict(template.fill(cells, given)), optional)

    def case_of(row: Row | None, fixed: dict[str, Any], given: Given = None) -> Case:
        source, line = (_RowSource(entry, table.file, row), row.line) if table and row else (document, entry.line)
        try:
            data = filled(template, row, given) | fixed
        except Unfillable as error:
            # A row is often skipped because it is not finished.
            with contextlib.suppress(Unfillable):
                if skipped := reader.skipped_case(source, filled(heading, row, given) | fixed, at, line):
                    return skipped
            keys = ".".join(key for key in error.at if isinstance(key, str))
            raise source.error((*at, *error.at), f"{keys}: {error.message}" if keys else error.message) from None
        case = reader.case(source, data, at, line)
        if template.needs_fixtures and given is None:
            case.filled_with = partial(case_of, row, fixed)
        return case

    if table:
        ids = _ids(entry, table, template)
        yield from (case_of(row, id) for row, id in zip(table.rows, ids, strict=True))
    else:
        yield case_of(None, fixed)


def _refuse_names_in_never(entry: Entry, template: CaseTemplate, suite_never: Any) -> None:
    """Raise Invalid for a `{{ name }}` in the suite's `never`, which is not filled in and would forbid nothing."""
    for name in (name for text in texts_in(suite_never) for name in ONE_EXPRESSION.findall(text)):
        if entry.has_fixtures or template.column(name) is not None:
            message = f"{{{{{name}}}}} is not filled in here; move it to the case's own `never`"
            raise entry.document.error(("never",), message)


def _without_empty(data: dict[str, Any], optional: Sequence[str]) -> dict[str, Any]:
    """Take out of the data what empty cells made of its `optional` keys."""
    for key in filter(data.__contains__, optional):
        if isinstance(data[key], list):
            data[key] = [item for item in data[key] if item != ""]
        elif data[key] in ("", None) or (key == "skip" and _means_no(data[key])):
            del data[key]
    return data


def _means_no(cell: Any) -> bool:
    return isinstance(cell, str | Scalar) and text_of(cell).lower() in SOUNDS_FALSE


def _ids(entry: Entry, table: Table, template: CaseTemplate) -> Iterator[dict[str, str]]:
    """For each row, the `id` that takes the place of one without a template."""
    if not template.used:
        names = ", ".join(filter(None, table.columns))
        message = f"the case names no column of {table.file}, so its rows would all be the same; it has {names}"
        raise entry.document.error((*entry.at, "each"), message)
    own, column = entry.written.get("id"), template.column("id")
    stem = [text_of(own)] if isinstance(own, str | Scalar) else []
    is_id_as_written = is_template(stem[0]) if stem else "id" in entry.written or column is None
    for number, row in enumerate(table.rows, 1):
        cell = str(number) if column is None else row.cells[column]
        if not is_id_as_written and not (isinstance(cell, str | Scalar) and text_of(cell).strip()):
            raise _RowSource(entry, table.file, row).error(entry.at, "the cell under 'id' is empty, or is not text")
        yield {} if is_id_as_written else {"id": "-".join([*stem, text_of(cell)])}


class _RowSource(NamedTuple):
    """Reports a mistake at the row if a cell may have caused it, and otherwise in the suite."""

    entry: Entry
    file: str
    row: Row

    def error(self, location: Location, message: str, code: str = "") -> Invalid:
        document = self.entry.document
        is_in_the_case = tuple(location[: len(self.entry.at)]) == self.entry.at
        if not (is_in_the_case and has_template(self._written_at(location))):
            return document.error(location, message, code)
        message = f"row {self.row.number}, for {document.file}:{document.line_of(location)}: {message}"
        return Invalid(message, code=code, file=self.file, line=self.row.line)

    def key_error(self, location: Location, message: str) -> Invalid:
        is_from_a_cell = isinstance(self._written_at(location[:-1]), str)
        return (self if is_from_a_cell else self.entry.document).error(location, message)

    def _written_at(self, location: Location) -> Any:
        written: Any = self.entry.written
        for part in location[len(self.entry.at) :]:
            with contextlib.suppress(LookupError, TypeError):
                written = written if isinstance(written, str | Scalar) else written[part]
        return written


def _table(entry: Entry, wanted: Collection[str]) -> Table:
    """The entry's table, with rows of equal length. `wanted` are the column keys by which its header is found."""
    each, at = entry.written["each"], (*entry.at, "each")
    table = _from_file(entry, each, wanted) if isinstance(each, str) else _inline(entry, each, at)
    if not table.rows:
        place = f"{entry.document.file}:{entry.document.line_of(at)}"
        raise Invalid(f"for {place}: the table has no rows", file=table.file, line=table.line)
    if len(table.rows) > ROWS_LIMIT:
        raise too_large(table.file, table.rows[ROWS_LIMIT].line)
    if len(table.rows) * len(table.columns) > CELLS_LIMIT:
        raise too_large(table.file, table.line)
    for row in table.rows:
        row.cells.extend([""] * (len(table.columns) - len(row.cells)))
    return table


def _inline(entry: Entry, each: Any, at: Location) -> Table:
    mappings = []
    for index, row in enumerate(each if isinstance(each, list) else [each]):
        if not isinstance(row, Mapping):
            raise entry.document.error((*at, index), "`each` takes the name of a file, or a list of mappings")
        # YAML makes a number of `007`, and a table does not.
        mappings.append((row.line, {name: cell_of(v.text) if type(v) is Scalar else v for name, v in row.items()}))
    return of_mappings(entry.document.file, mappings[0][0] if mappings else entry.line, mappings)


def _from_file(entry: Entry, name: str, wanted: Collection[str]) -> Table:
    cut = name.lower().find(".xlsx#")
    name, sheet = (name, "") if cut < 0 else (name[: cut + len(".xlsx")], name[cut + len(".xlsx#") :])
    path, at = Path(entry.document.file).parent / name, (*entry.at, "each")
    file, suffix = Path(os.path.normpath(path)).as_posix(), path.suffix.lower()
    if suffix not in SUFFIXES:
        raise entry.document.error(at, f"each: the name of a table ends in one of {', '.join(SUFFIXES)}")
    if not os.path.isfile(path):
        raise entry.document.error(at, f"each: there is no file {file}; the path starts at the suite's folder")
    data = read_bytes(path, SIZE_LIMIT)
    if suffix == ".xlsx":
        if not importlib.util.find_spec("openpyxl"):
            message = "reading XLSX needs the extra `xlsx`: pip install 'agent-gate[xlsx]', or save the sheet as CSV"
            raise Invalid(message, code="unsupported", file=file)
        from gate.suites.tables.xlsx import read_workbook

        return read_workbook(file, data, wanted, sheet)
    from gate.suites.tables.text import read_delimited, read_json_lines

    return read_delimited(file, data, wanted) if suffix in (".csv", ".tsv") else read_json_lines(file, data)
