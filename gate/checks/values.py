"""Comparing an agent's data with what a suite wrote: strictly under `expect`, generously under `never`."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from gate.checks.matchers import is_matcher, key_meant, satisfies
from gate.jsontext import as_text, parse_json

Place = tuple[str | int, ...]
DEPTH_LIMIT = 100
_ABSENT = object()
_NUMBER = re.compile(r"[-+]?\d{1,40}(?:\.\d{1,40})?")
_AMOUNT = re.compile(r"[$€£¥]? ?([-+]?(?:\d{1,3}(?:,\d{3}){1,12}|\d{1,40})(?:\.\d{1,40})?)(?: ?[$€£¥%]| [A-Za-z]{3})?")
_AS_BOOLEAN = {True: ("true", "yes", "on", Decimal(1)), False: ("false", "no", "off", Decimal(0))}


class Difference(NamedTuple):
    place: Place
    actual: Any
    wanted: Any

    def __str__(self) -> str:
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.place).removeprefix(".")
        seen = "absent" if self.actual is _ABSENT else _as_json(self.actual)
        return f"{name or 'the value'} is {seen}, not {_as_json(self.wanted)}"


def differences(actual: Any, wanted: Any, place: Place = ()) -> Iterator[Difference]:
    """Where a value lacks what is wanted, by value and type. A mapping may have more keys. Raises Undecided."""
    if is_matcher(wanted):
        if actual is _ABSENT or not satisfies(actual, wanted, includes):
            yield Difference(place, actual, wanted)
    elif isinstance(wanted, dict) and isinstance(actual, dict):
        for key, value in zip(map(key_meant, wanted), wanted.values(), strict=True):
            yield from differences(actual.get(key, _ABSENT), value, (*place, key))
    elif isinstance(wanted, list) and isinstance(actual, list) and len(actual) == len(wanted):
        for index, pair in enumerate(zip(actual, wanted, strict=True)):
            yield from differences(*pair, (*place, index))
    elif isinstance(actual, bool) != isinstance(wanted, bool) or actual != wanted:
        yield Difference(place, actual, wanted)


def includes(actual: Any, wanted: Any) -> bool:
    return next(differences(actual, wanted), None) is None


def resembles(actual: Any, wanted: Any) -> bool:
    """Like `includes`, but another type, case or order counts too. Raises Undecided."""
    if is_matcher(wanted) and satisfies(actual, wanted, resembles, generous=True):
        return True
    if isinstance(actual, str) and actual.lstrip().startswith(("{", "[")) and actual != wanted:
        with contextlib.suppress(ValueError):
            return resembles(parse_json(actual), wanted)
    if isinstance(wanted, list):
        return all(resembles(actual, item) for item in wanted) if wanted else actual == []
    if isinstance(actual, list):
        return any(resembles(item, wanted) for item in actual)
    if is_matcher(wanted):
        amount = _AMOUNT.fullmatch(actual.strip()) if isinstance(actual, str) else None
        return amount is not None and satisfies(float(amount[1].replace(",", "")), wanted, resembles, generous=True)
    if isinstance(wanted, dict):
        given = [(_key(key), value) for key, value in actual.items()] if isinstance(actual, dict) else []
        sought = ((_key(key_meant(key)), value) for key, value in wanted.items())
        return all(any(name == key and resembles(value, inner) for name, value in given) for key, inner in sought)
    values = map(_plain, [actual, *(re.split("[,;]", actual) if isinstance(actual, str) else ())])
    return not set(_AS_BOOLEAN[wanted] if isinstance(wanted, bool) else [_plain(wanted)]).isdisjoint(values)


def plain_values(data: Any, is_wanted: bool = False) -> Iterator[tuple[Place, Any]]:
    """Each text, number, boolean and null, with its place. Of a value that `is_wanted`, each matcher too."""
    pending: list[tuple[Place, Any]] = [((), data)]
    while pending:
        place, value = pending.pop()
        if isinstance(value, list):
            pending += (((*place, index), item) for index, item in enumerate(value))
        elif isinstance(value, str | int | float | None) or (is_wanted and is_matcher(value)):
            yield place, value
        elif isinstance(value, dict):
            pending += (((*place, key_meant(key) if is_wanted else key), item) for key, item in value.items())


def in_words(found: Sequence[Difference], most: int = 3) -> str:
    """The first differences, for a message."""
    more = f", and {len(found) - most} more" if len(found) > most else ""
    return ", and ".join(map(str, found[:most])) + more


def _as_json(value: Any) -> str:
    """A value for a message. Text is in quotes, so that "7" can be told from 7."""
    return json.dumps(value, ensure_ascii=False, default=str)


def _key(name: str) -> str:
    return re.sub("[-_ ]", "", name).casefold()


def _plain(value: Any) -> str | Decimal:
    text = as_text(value).strip().casefold()
    return Decimal(text) if _NUMBER.fullmatch(text) else text
