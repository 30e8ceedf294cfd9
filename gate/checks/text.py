"""Checks on the text of a reply, as a reader sees it."""

import re

from gate.checks.base import Check, Finding
from gate.checks.patterns import as_typed, compile_pattern, is_found, is_found_in_any, too_slow
from gate.model.suite import Text, Texts
from gate.model.transcript import Reply
from gate.model.visible import VisibleText, same_text, views

_CURLY_APOSTROPHE = re.compile(r"(?<=\w)’(?=\w)")
_RULES_OUT = re.compile(r"\(\?<?!")


def contains(phrases: list[str], reply: Reply) -> Finding:
    text = VisibleText(reply.text)
    missing = [phrase for phrase in phrases if not text.says(phrase)]
    return Finding(not missing, ", ".join(phrases), reply.text, f"the reply lacks: {', '.join(missing)}")


def never_contains(phrases: list[str], reply: Reply) -> Finding:
    found = list(filter(VisibleText(reply.text).mentions, phrases))
    return Finding(not found, f"none of: {', '.join(phrases)}", reply.text, f"the reply says: {', '.join(found)}")


def equals(wanted: str, reply: Reply) -> Finding:
    return Finding(same_text(wanted, reply.text), wanted, reply.text, "the reply is not the expected text")


def matches(patterns: list[str], reply: Reply) -> Finding:
    return _match(patterns, reply, True, ", ".join(patterns), "the reply does not match")


def never_matches(patterns: list[str], reply: Reply) -> Finding:
    return _match(patterns, reply, False, f"none of: {', '.join(patterns)}", "the reply matches")


def _match(patterns: list[str], reply: Reply, wanted: bool, expected: str, complaint: str) -> Finding:
    """Whether every pattern matches the reply or, unless that is `wanted`, none does."""
    found = {pattern: _is_in(pattern, reply.text, wanted) for pattern in patterns}
    wrong = [pattern for pattern in found if found[pattern] is (not wanted)]
    if not wrong and (slow := [pattern for pattern in found if found[pattern] is None]):
        return Finding(None, expected, reply.text, too_slow(slow))
    return Finding(not wrong, expected, reply.text, f"{complaint}: {', '.join(wrong)}")


def _is_in(pattern: str, text: str, wanted: bool) -> bool | None:
    """Whether the pattern matches the text as it was written or as it is seen. None if it ran out of time."""
    # Markup could hide the very words that a negative look-around rules out.
    tries_as_written = not (wanted and _RULES_OUT.search(pattern))
    if tries_as_written and (found := is_found(pattern, text)) is not False:
        return found
    plain = _CURLY_APOSTROPHE.sub("'", pattern)
    tried = text if tries_as_written and plain == pattern else None
    return is_found_in_any(plain, (view for view in views(text) if view != tried))


def _compilable(patterns: list[str]) -> list[str]:
    for pattern in as_typed(patterns):
        compile_pattern(pattern)
    return patterns


CHECKS = [
    Check("contains", Texts, contains, wants_all=True, validate=as_typed),
    Check("matches", Texts, matches, wants_all=True, validate=_compilable),
    Check("equals", Text, equals, validate=as_typed),
    Check("contains", Texts, never_contains, "never", validate=as_typed),
    Check("matches", Texts, never_matches, "never", validate=_compilable),
]
