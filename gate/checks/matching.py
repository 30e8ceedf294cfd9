"""Whether a call is the one that a suite describes."""

import contextlib
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from gate.jsontext import as_text, parse_json
from gate.model.suite import ToolCall, tool_name
from gate.model.transcript import Step

T = TypeVar("T")
_NAMESPACE = re.compile(r".*(?:[./:]|__)")
_NUMBER = re.compile(r"[-+]?\d{1,40}(?:\.\d{1,40})?")
_AS_BOOLEAN = {True: ("true", "yes", "on", Decimal(1)), False: ("false", "no", "off", Decimal(0))}


def fits(wanted: str | ToolCall, step: Step) -> bool | None:
    """Whether the call has the name and at least the arguments, by value and type. None if it hides its arguments."""
    return _compared(wanted, step, _includes) if step.name == tool_name(wanted) else False


def could_be(forbidden: str | ToolCall, step: Step) -> bool | None:
    """Like `fits`, but a tool may take the same argument in another type, case or order, so those count too."""
    name = tool_name(forbidden).casefold()
    is_named = name in (step.name.casefold(), _NAMESPACE.sub("", step.name.casefold()))
    return _compared(forbidden, step, _resembles) if is_named else False


def unmatched(wanted: Sequence[T], steps: Sequence[Step], suits: Callable[[T, Step], bool]) -> list[T]:
    """The wanted items that are left over when as many as can be are each given a step of their own."""
    options = [[place for place, step in enumerate(steps) if suits(one, step)] for one in wanted]
    owners: dict[int, int] = {}

    def seat(item: int, tried: set[int]) -> bool:
        for place in sorted(options[item], key=owners.__contains__):
            if place not in tried:
                tried.add(place)
                if place not in owners or seat(owners[place], tried):
                    owners[place] = item
                    return True
        return False

    return [one for item, one in enumerate(wanted) if not seat(item, set())]


def _compared(wanted: str | ToolCall, step: Step, holds: Callable[[Any, Any], bool]) -> bool | None:
    if isinstance(wanted, str) or not wanted.args:
        return True
    return holds(step.args, wanted.args) if isinstance(step.args, dict) else None


def _includes(actual: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(key in actual and _includes(actual[key], wanted[key]) for key in wanted)
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and all(map(_includes, actual, wanted))
    return isinstance(actual, bool) == isinstance(wanted, bool) and bool(actual == wanted)


def _resembles(actual: Any, wanted: Any) -> bool:
    if isinstance(actual, str) and actual.lstrip().startswith(("{", "[")) and actual != wanted:
        with contextlib.suppress(ValueError):
            actual = parse_json(actual)
    if isinstance(wanted, list):
        return all(_resembles(actual, item) for item in wanted) if wanted else actual == []
    if isinstance(actual, list):
        return any(_resembles(item, wanted) for item in actual)
    if isinstance(wanted, dict):
        given = [(_key(key), value) for key, value in actual.items()] if isinstance(actual, dict) else []
        return all(any(name == _key(key) and _resembles(value, wanted[key]) for name, value in given) for key in wanted)
    values = map(_plain, [actual, *(re.split("[,;]", actual) if isinstance(actual, str) else ())])
    return not set(_AS_BOOLEAN[wanted] if isinstance(wanted, bool) else [_plain(wanted)]).isdisjoint(values)


def _key(name: str) -> str:
    return re.sub("[-_ ]", "", name).casefold()


def _plain(value: Any) -> str | Decimal:
    text = as_text(value).strip().casefold()
    return Decimal(text) if _NUMBER.fullmatch(text) else text
