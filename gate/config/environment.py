"""`${NAME}` values."""

import os
import re
from collections.abc import Callable
from typing import Any

from gate.config.document import Document, Location

_REFERENCE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)\}")


def with_references_escaped(text: str) -> str:
    """The text as a file must write it for each `${NAME}` to stay text."""
    return _REFERENCE.sub(r"$\g<0>", text)


class Expander:
    """Replaces `${NAME}` in a document's text and remembers what it used. `$${NAME}` stays as text."""

    def __init__(self, document: Document, *, required: bool = True) -> None:
        self._document = document
        self._required = required
        self.used: dict[str, str] = {}
        self.missing: list[str] = []

    def expand(self, data: Any, at: Location, escape: Callable[[str], str] = str) -> Any:
        """A copy of the data. `escape` is applied to each value that is put in."""
        if isinstance(data, str):
            return _REFERENCE.sub(lambda found: escape(self._value(found, at)), data) if "${" in data else data
        if isinstance(data, dict):
            return {key: self.expand(value, (*at, key), escape) for key, value in data.items()}
        if isinstance(data, list):
            return [self.expand(item, (*at, index), escape) for index, item in enumerate(data)]
        return data

    def _value(self, reference: re.Match[str], at: Location) -> str:
        escaped, name = reference.groups()
        if escaped:
            return reference[0][1:]
        # A secret pasted into a CI setting often ends with a line break.
        value = os.environ.get(name, "").strip()
        if value:
            self.used[name] = value
            return value
        if self._required:
            raise self._document.error(at, f"the environment variable {name} is unset or empty", code="missing_env")
        self.missing.append(name)
        return reference[0]
