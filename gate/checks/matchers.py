"""The `$` matchers: how they are written, and what each accepts."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from gate.checks.patterns import as_typed, compile_pattern, is_found, too_slow
from gate.config.shape import nearest
from gate.jsontext import as_text
from gate.model.visible import VisibleText, views
from gate.secrets.channels import flattened
from gate.template import is_template

_KINDS = {
    "$contains": "text or an item of a list",
    "$matches": "a regular expression",
    "$one_of": "a list of values",
    "$min": "a number",
    "$max": "a number",
}
_NAME = re.compile(r"\$[A-Za-z_]")
_NUMBER_IN_TEXT = re.compile(r"(?<![\w.])(\d{1,300})(\.\d{1,40})?(?!\.?\d)")


class Undecided(Exception):
    """A comparison could not be made. The message says why."""


def is_matcher(wanted: Any) -> bool:
    return isinstance(wanted, dict) and not _KINDS.keys().isdisjoint(wanted)


def key_meant(written: str) -> str:
    """`$$gt` stands for the plain key `$gt`."""
    return written[1:] if written.startswith("$$") else written


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def validate_matchers(wanted: Any, may_be_filled: bool) -> None:
    """Raise ValueError for a misspelt or ill-typed matcher. With `may_be_filled`, a `{{ name }}` is of any type."""
    if isinstance(wanted, dict) and (names := list(filter(_NAME.match, wanted))):
        if not wanted.keys() <= _KINDS.keys():
            _validate_names(wanted, names)
        for name, operand in wanted.items():
            if name in _KINDS and not (may_be_filled and isinstance(operand, str) and is_template(operand)):
                _validate_operand(name, operand)
        if is_number(wanted.get("$min")) and is_number(wanted.get("$max")) and wanted["$min"] > wanted["$max"]:
            raise ValueError("$min is above $max")
    for inner in wanted.values() if isinstance(wanted, dict) else wanted if isinstance(wanted, list) else ():
        if isinstance(inner, (dict, list)):
            validate_matchers(inner, may_be_filled)


def _validate_names(wanted: dict[str, Any], names: list[str]) -> None:
    import difflib

    # Beside plain keys, one such as `$schema` is data.
    is_mixed = len(names) < len(wanted)
    for name in names:
        if name not in _KINDS and (not is_mixed or difflib.get_close_matches(name.lower(), _KINDS, cutoff=0.8)):
            raise ValueError(
                f"unknown matcher {name!r} (a key of that name is written ${name}); {nearest(name, _KINDS)}"
            )
    if is_matcher(wanted) and (others := [key for key in wanted if key not in _KINDS]):
        raise ValueError(f"a matcher stands for a whole value, so the key {others[0]!r} cannot be beside it")


def _validate_operand(name: str, operand: Any) -> None:
    is_text = isinstance(operand, str) and bool(operand.strip())
    if name == "$one_of":
        is_sound = isinstance(operand, list) and bool(operand)
    elif name == "$contains":
        is_sound = is_text or not (isinstance(operand, str) or operand in (None, [], {}))
    else:
        is_sound = is_number(operand) or (is_text and name == "$matches")
    if not is_sound:
        raise ValueError(f"{name} needs {_KINDS[name]}, not {json.dumps(operand, ensure_ascii=False)}")
    if is_text:
        as_typed(operand)
    if name == "$matches":
        compile_pattern(as_text(operand))


def satisfies(actual: Any, matcher: dict[str, Any], same: Callable[[Any, Any], bool], generous: bool = False) -> bool:
    """Whether a value meets every part of a matcher. `same` compares a value with one that the suite wrote.

    `generous` is the reading of `never`, where a phrase counts inside a word too. Raises Undecided.
    """

    def meets(name: str, operand: Any) -> bool:
        if name == "$contains":
            return _contains(actual, operand, same, generous)
        if name == "$matches":
            return actual is not None and _matches(as_text(operand), as_text(actual))
        if not (isinstance(operand, list) if name == "$one_of" else is_number(operand)):
            raise Undecided(f"{name} needs {_KINDS[name]}, not {as_text(operand)}")
        if name == "$one_of":
            return any(same(actual, choice) for choice in operand)
        return is_number(actual) and bool(actual >= operand if name == "$min" else actual <= operand)

    return all(meets(name, operand) for name, operand in matcher.items())


def _contains(actual: Any, part: Any, same: Callable[[Any, Any], bool], generous: bool) -> bool:
    if isinstance(part, dict) and not is_matcher(part) and isinstance(actual, dict):
        return same(actual, part)
    if isinstance(actual, list):
        if any(same(item, part) for item in actual):
            return True
        # `admin` is not among the roles ["admin_readonly"].
        actual = [item for item in actual if generous or isinstance(item, dict | list)]
    if isinstance(part, dict | list) or actual is None:
        return False
    text = as_text(actual) if isinstance(actual, bool) else flattened(actual)
    if generous and VisibleText(text).mentions(as_text(part)):
        return True
    # YAML has made 7 of `007`, and 19.9 of `19.90`.
    return (is_number(part) and part in _numbers_in(text)) or VisibleText(text).says(as_text(part))


def _numbers_in(text: str) -> Iterator[float]:
    return (float(found[0]) if found[2] else int(found[0]) for found in _NUMBER_IN_TEXT.finditer(views(text)[0]))


def _matches(pattern: str, text: str) -> bool:
    try:
        found = is_found(pattern, text)
    except ValueError as error:
        raise Undecided(f"$matches: {error}") from None
    if found is None:
        raise Undecided(too_slow([pattern]))
    return found
