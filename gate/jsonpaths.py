"""JSONPath into a reply."""

import contextlib
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from gate.errors import AgentError

Find = Callable[[Any], list[Any]]
_SELECTION = re.compile(r"\[\*\]|\.\*|\[\?(?:[^\[\]]|\[[^\[\]]*\])*\]")


class Events(list[Any]):
    """The data of a stream's events. A path applies to each of them, and a filter at its start picks among them."""


@cache
def compile_path(path: str) -> Find:
    """A function from a JSON value to its matches. Raises ValueError for bad syntax."""
    import jsonpath

    try:
        compiled = jsonpath.compile(path)
    except jsonpath.JSONPathError as error:
        raise ValueError(f"{path!r} is not a valid JSONPath: {error.args[0]}") from None

    def matches(value: Any) -> list[Any]:
        try:
            # The library would parse a bare string as JSON.
            return compiled.findall(value) if isinstance(value, dict | list) else [value] * (path.strip() == "$")
        except (jsonpath.JSONPathError, RecursionError) as error:
            raise AgentError(f"{path} cannot be looked up in the reply: {error.args[0]}") from None

    return matches


def find(path: str | None, data: Any) -> list[Any]:
    if not path:
        return []
    matches = compile_path(path)
    if not isinstance(data, Events):
        return matches(data)
    picks = path.startswith("$[?")
    return [match for event in data for match in matches([event] if picks and isinstance(event, dict) else event)]


def find_last(path: str | None, data: Any) -> Any:
    return next((match for match in reversed(find(path, data)) if match is not None), None) if path else None


def find_items(path: str | None, data: Any) -> list[Any] | None:
    """The items of the lists at a path. None when the data lacks the place, which is not the same as an empty list."""
    if matches := find(path, data):
        items = (item for match in matches for item in (match if isinstance(match, list) else [match]))
        return [item for item in items if item is not None]
    for selection in _SELECTION.finditer(path or ""):
        before, including = selection.string[: selection.start()], selection.string[: selection.end()]
        with contextlib.suppress(ValueError):
            lists = [found for found in find(before, data) if found is None or isinstance(found, list | dict)]
            if lists and not find(including, data):
                return []
    return None
