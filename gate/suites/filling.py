"""Filling a case's `{{ name }}` with the cells of a row and with what fixtures give."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from gate.config.document import Document, Location, Scalar
from gate.config.shape import nearest, plain
from gate.errors import AgentError, Invalid
from gate.jsontext import as_text
from gate.suites.tables.table import Table, Unusable, column_key
from gate.template import ONE_EXPRESSION, Template, is_template

Given = Mapping[str, Any] | None
"""What the fixtures gave. None before they have run."""
_Fill = Callable[[Sequence[Any], Given], Any]

BEFORE_FIXTURES = ("id", "tags", "skip", "user", "repeat", "pass_rate", "fixtures", "max_turns")
"""The keys that planning needs."""
_CHECKS = ("expect", "never", "overall")
_MESSAGES = ("id", "say", "approve", "reject", "respond", "goal", "answers", "history")
_LISTS_OF_NAMES = ("tags", "fixtures", "tools", "trajectory", "order", "effects", "held", "refused", "pii")
_VALUES = frozenset({"args", "result", "json"})
_UNTYPED = (".csv", ".tsv", ".xlsx")
_ONLY_WORDS = re.compile(r"[^\W_][\w\s-]*|\w+")
_OUTSIDE_RAW = re.compile(r"\{%-?\s*raw\b.*?endraw|" + ONE_EXPRESSION.pattern, re.DOTALL)
_FALLBACK = re.compile(r"\b(?:or|if|default)\b")
_ANY_TAG = re.compile(r"\{[{%](.*?)[%}]\}", re.DOTALL)


class Unfillable(Exception):
    """The values do not suit the text at this location in the case."""

    def __init__(self, at: Location, message: str) -> None:
        self.at = at
        self.message = message


class CaseTemplate:
    """A case as it was written, with the table whose columns it may name."""

    def __init__(self, document: Document, at: Location, written: Any, table: Table | None, has_fixtures: bool) -> None:
        self.needs_fixtures = False
        self.used: set[int] = set()
        """The columns that it names."""
        self._document = document
        self._at = at
        self._table = table
        self._has_fixtures = has_fixtures
        self._by_key: dict[str, list[int]] = {}
        self._columns = table.columns if table else []
        for index, name in enumerate(self._columns):
            self._by_key.setdefault(column_key(name), []).append(index)
        self.fill = self._compile(written, ())
        """From a row's cells, and what fixtures gave, to the case's data. Raises Unfillable."""

    def column(self, name: str) -> int | None:
        """The column that goes by this name, which may have spaces and need be no valid expression."""
        name = " ".join(name.split())
        alike = self._by_key.get(column_key(name), [])
        exact = [index for index in alike if self._columns[index] == name]
        if not _ONLY_WORDS.fullmatch(name):
            alike = [index for index in alike if self._columns[index].casefold() == name.casefold()]
        found = (exact or alike) if name else []
        if len(found) > 1:
            raise self._header_error(f"{len(found)} columns go by the name {name!r}; rename all but one", ())
        return found[0] if found else None

    def _compile(self, data: Any, at: Location) -> _Fill:
        if not has_template(data):
            return lambda cells, given: data
        if isinstance(data, list):
            items = [self._compile(item, (*at, index)) for index, item in enumerate(data)]
            return lambda cells, given: [fill(cells, given) for fill in items]
        if isinstance(data, str):
            return self._text(data, at)
        fields = [(key, self._compile(value, (*at, key))) for key, value in data.items() if has_template(value)]
        keys = {key: self._text(key, (*at, key)) for key in data if is_template(key)}

        def fill_mapping(cells: Sequence[Any], given: Given) -> dict[str, Any]:
            filled: dict[str, Any] = data.copy()
            for key, fill in fields:
                filled[key] = fill(cells, given)
            return filled

        def fill_keys_too(cells: Sequence[Any], given: Given) -> dict[str, Any]:
            names = [_in_text(keys[key](cells, given)) if key in keys else key for key in data]
            filled = dict(zip(names, fill_mapping(cells, given).values(), strict=True))
            if len(filled) < len(data):
                raise Unfillable(at, "two keys are the same once they are filled in")
            return filled

        return fill_keys_too if keys else fill_mapping

    def _text(self, text: str, at: Location) -> _Fill:
        """Compile one text. Where it stands decides whether it may be empty, and what becomes of a cell."""
        within = at[2:] if at[0] == "turns" and len(at) > 2 else at
        is_check = within[0] in _CHECKS
        is_needed = is_check or within[0] in _MESSAGES or at == ("turns",)
        is_names = len(within) == 1 + is_check and within[-1] in _LISTS_OF_NAMES
        keys = [key for key in within if isinstance(key, str)]
        is_argument = is_check and bool(_VALUES.intersection(keys)) and (keys[-1] == "$one_of" or keys[-1][:1] != "$")
        # A spreadsheet does not say whether 7 is a number or text, and tools take ids as either.
        is_untyped = is_argument and self._table is not None and self._table.file.lower().endswith(_UNTYPED)
        # An empty part could leave a phrase that every reply holds, or a pattern that matches anything.
        too_empty = any if {"matches", "$matches"}.intersection(within) else all
        pieces = ONE_EXPRESSION.split(text)
        named = {name: index for name in pieces[1::2] if (index := self.column(name)) is not None}
        self.used.update(named.values())
        if len(named) < len(set(pieces[1::2])) or any(map(is_template, pieces[::2])):
            render, columns = self._with_expressions(text, named, at)
        else:
            render, columns = _joining(pieces, named), list(named.values())
        tags = [tag for tag in _ANY_TAG.findall(text) if tag not in named]
        needs_cells = is_check and bool(columns) and not any(map(_FALLBACK.search, tags))

        def fill(cells: Sequence[Any], given: Given) -> Any:
            value = render(cells, given)
            is_blank = value is None or (type(value) is str and not value.strip())
            lacks_cells = needs_cells and "" in cells and too_empty(cells[index] == "" for index in columns)
            if lacks_cells or (is_blank and is_needed and columns):
                empty = [self._columns[index] for index in columns if cells[index] == ""]
                raise Unfillable(at, f"the cell under {empty[0]!r} is empty" if empty else "must not be empty")
            if type(value) is Scalar and is_untyped and not tags:
                return {"$one_of": [value, value.text]}
            if type(value) is Scalar and not is_check and not _reads_the_same(value):
                return value.text
            if is_names and type(value) is str and columns and not is_template(value):
                return [name.strip() for name in re.split("[,;\n]", value) if name.strip()] or value
            return value

        return fill

    def _with_expressions(self, text: str, named: dict[str, int], at: Location) -> tuple[_Fill, list[int]]:
        """Compile text that does more than name columns. Also gives the columns that it reads."""
        source = _OUTSIDE_RAW.sub(lambda m: f"{{{{ _cell_{named[m[1]]} }}}}" if m[1] in named else m[0], text)
        try:
            template = Template(source, whole=_scalar)
        except ValueError as error:
            for name in ONE_EXPRESSION.findall(source) if self._table else ():
                if _ONLY_WORDS.fullmatch(name.strip()) and len(name.split()) > 1:
                    raise self._no_column(name.strip(), at) from None
            raise self._document.error((*self._at, *at), str(error)) from None
        as_written = {f"_cell_{index}": index for index in named.values()}
        others = sorted(template.names - as_written.keys())
        in_expressions = {name: index for name in others if (index := self.column(name)) is not None}
        from_fixtures = [name for name in others if name not in in_expressions]
        if from_fixtures and (not self._has_fixtures or at[0] in BEFORE_FIXTURES):
            raise self._no_column(from_fixtures[0], at)
        self.used.update(in_expressions.values())
        self.needs_fixtures |= bool(from_fixtures)

        def render(cells: Sequence[Any], given: Given) -> Any:
            values = {name: _in_text(cells[index]) for name, index in as_written.items()}
            computed = {name: _in_expression(cells[index]) for name, index in in_expressions.items()}
            if from_fixtures and given is None:
                # It stands in for the text until the trial, and must change with the cells for the sake of baselines.
                mark = f" {hashlib.sha256(as_text(computed).encode()).hexdigest()[:8]}" if computed else ""
                return (
                    ONE_EXPRESSION.sub(lambda m: _in_text(cells[named[m[1]]]) if m[1] in named else m[0], text) + mark
                )
            for name in (name for name in from_fixtures if name not in (given or {})):
                raise Unfillable(at, f"no fixture gave {name!r}; {nearest(name, [*(given or {}), *self._columns])}")
            try:
                return template.render({**(given or {}), **values, **computed})
            except AgentError as error:
                raise Unfillable(at, str(error)) from None

        return render, [*named.values(), *in_expressions.values()]

    def check_usable(self, cells: Sequence[Any]) -> None:
        """Raise Unfillable if a cell that the case names cannot be used."""
        for index in self.used:
            if type(cell := cells[index]) is Unusable:
                raise Unfillable((), f"the cell under {self._columns[index]!r} {cell.reason}")

    def _no_column(self, name: str, at: Location) -> Invalid:
        return self._header_error(f"there is no column {name!r}; {nearest(name, filter(None, self._columns))}", at)

    def _header_error(self, message: str, at: Location) -> Invalid:
        assert self._table
        place = f"{self._document.file}:{self._document.line_of((*self._at, *at))}"
        return Invalid(f"for {place}: {message}", file=self._table.file, line=self._table.line)


def column_keys_in(written: Any) -> set[str]:
    """The keys of all the columns that a case could mean, by which the header of its table is found."""
    names = [name.strip() for text in texts_in(written) for name in _ANY_TAG.findall(text)]
    words = [word for name in names for word in re.findall(r"\w+", name)]
    return set(map(column_key, (*names, *words))) - {""}


def has_template(data: Any) -> bool:
    return any(map(is_template, texts_in(data)))


def texts_in(data: Any) -> Iterator[str]:
    """Every text, and every key."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in (*data, *(data.values() if isinstance(data, dict) else ())):
            yield from texts_in(item)


def _joining(pieces: list[str], named: dict[str, int]) -> _Fill:
    """Compile text that only names columns. One that is a single name gives the cell with its type."""
    parts = [(named[name], after) for name, after in zip(pieces[1::2], pieces[2::2], strict=True)]
    if len(parts) == 1 and not pieces[0] and not pieces[2]:
        return lambda cells, given: cells[parts[0][0]]
    return lambda cells, given: pieces[0] + "".join([_in_text(cells[index]) + after for index, after in parts])


def _in_text(cell: Any) -> str:
    return cell if type(cell) is str else cell.text if type(cell) is Scalar else as_text(plain(cell))


def _reads_the_same(cell: Scalar) -> bool:
    """Whether its value loses nothing of what was written, as `1.10` does."""
    return isinstance(cell.value, bool) or str(cell.value) == cell.text


def _in_expression(cell: Any) -> Any:
    return cell.text if type(cell) is Scalar and not _reads_the_same(cell) else plain(cell)


def _scalar(value: Any) -> Any:
    """A filled-in number as if it stood unquoted in the file, so that it is text where text is wanted."""
    if isinstance(value, list):
        return list(map(_scalar, value))
    return Scalar(as_text(value), value) if isinstance(value, int | float) else value
