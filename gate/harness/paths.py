"""The JSONPaths that would select the parts of a response."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

_KIND_KEYS = ("type", "event")


def values_by_path(documents: Sequence[Any], by_kind: bool = False) -> dict[str, list[Any]]:
    """What each path selects over all the documents.

    With `by_kind`, a path that occurs in several kinds of event is given once for each, behind a filter.
    """
    found: dict[str, dict[str, list[Any]]] = {}
    for document in documents:
        key = next((key for key in _KIND_KEYS if isinstance(document, dict) and type(document.get(key)) is str), None)
        kind = f"$[?@.{key} == {_quoted(document[key])}]" if by_kind and key else "$"
        for path, value in _leaves(document):
            found.setdefault(path, {}).setdefault("$" if path == f".{key}" else kind, []).append(value)
    return {
        (kind if len(kinds) > 1 else "$") + path: values
        for path, kinds in found.items()
        for kind, values in kinds.items()
    }


def _leaves(document: Any) -> Iterator[tuple[str, Any]]:
    pending = [("", document)]
    while pending:
        path, value = pending.pop()
        if value and isinstance(value, dict):
            pending += ((path + _member(key), item) for key, item in reversed(value.items()))
        elif value and isinstance(value, list):
            pending += ((path + "[*]", item) for item in reversed(value))
        else:
            yield path, value


def _member(key: str) -> str:
    return f".{key}" if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else f"[{_quoted(key)}]"


def _quoted(text: str) -> str:
    return f"'{text}'" if re.fullmatch(r"[\w .:/-]*", text) else json.dumps(text, ensure_ascii=False)
