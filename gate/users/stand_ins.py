"""Letting a model hand on values that it must not see."""

import os
import re
from collections.abc import Callable
from typing import Any

from gate.secrets.redact import masked_by


class StandIns:
    """Gives each value that masking would hide a made-up name, and swaps between the two."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask
        self._names: dict[str, str] = {}

    def named_in(self, data: Any) -> Any:
        """The data with a name in the place of each such value."""
        return masked_by(self._name_a_value, data)

    def hidden(self, text: str) -> str:
        """The text with its name in the place of each value that has one."""
        return _swapped(text, self._names)

    def restored(self, text: str) -> str:
        return _swapped(text, {name: value for value, name in self._names.items()})

    def _name_a_value(self, text: str) -> str:
        if (masked := self._mask(text)) == text:
            return text
        start = len(os.path.commonprefix([text, masked]))  # noqa: RUF071
        end = len(text) - len(os.path.commonprefix([text[start:][::-1], masked[start:][::-1]]))  # noqa: RUF071
        name = self._names.setdefault(text[start:end], f"ref-{4101 + len(self._names)}-kq")
        return text[:start] + name + text[end:]


def _swapped(text: str, swaps: dict[str, str]) -> str:
    by_lower_case = {old.lower(): new for old, new in swaps.items() if old}
    pattern = "|".join(map(re.escape, sorted(by_lower_case, key=len, reverse=True)))
    return re.sub(pattern, lambda old: by_lower_case.get(old[0].lower(), old[0]), text, flags=re.I) if pattern else text
