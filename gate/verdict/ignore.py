"""Which failures the user has chosen to ignore."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from gate.config.settings import IgnoreRule
from gate.model.result import CaseResult, CheckResult, IgnoreUse

_WILDCARD = re.compile(r"[*?\[\]]")
_DIGIT = re.compile(r"\d")
_Place = tuple[str, int, int | None]
"""A key of a rule, and a slice of the name that it matches."""


def is_protected(check: CheckResult) -> bool:
    """Leaks and `never` checks: only a rule with the exact case id and an expiry can ignore them."""
    return check.name == "leak" or check.name.startswith("never.")


def has_expired(rule: IgnoreRule, today: datetime.date) -> bool:
    return rule.expires is not None and today > rule.expires


def covers(rule: IgnoreRule, case: CaseResult, check: CheckResult) -> bool:
    if is_protected(check) and (rule.case != case.id or rule.expires is None):
        return False
    return (
        _matches(rule.check, check.name, *check.aliases)
        and _matches(rule.case, case.id, case.title)
        and _matches(rule.suite, case.suite)
    )


class RulesInForce:
    """The rules that have not expired, filed under the plain start or end of a glob, so that a check meets few."""

    def __init__(self, rules: Sequence[IgnoreRule], today: datetime.date) -> None:
        self._rules = rules
        self._filed: dict[_Place, dict[str, list[int]]] = {}
        for position, rule in enumerate(rules):
            if not has_expired(rule, today):
                place, text = _filing_of(rule)
                self._filed.setdefault(place, {}).setdefault(text, []).append(position)

    def __bool__(self) -> bool:
        return bool(self._filed)

    def covering(self, case: CaseResult, check: CheckResult) -> list[int]:
        """The positions of the rules that cover a check."""
        names = {"case": (case.id, case.title), "suite": (case.suite,), "check": (check.name, *check.aliases)}
        near = {
            position
            for (key, start, stop), filed in self._filed.items()
            for name in names[key]
            for position in filed.get(name[start:stop], ())
        }
        return [position for position in near if covers(self._rules[position], case, check)]


def _filing_of(rule: IgnoreRule) -> tuple[_Place, str]:
    """The part of a name that the rule fixes, and what must stand there. A case's name tells the most rules apart."""
    for key in ("case", "suite", "check"):
        pieces = _WILDCARD.split(getattr(rule, key) or "*")
        if len(pieces[-1]) > len(pieces[0]) or _DIGIT.search(pieces[-1]):
            return (key, -len(pieces[-1]), None), pieces[-1]
        if pieces[0]:
            return (key, 0, len(pieces[0])), pieces[0]
    return ("check", 0, 0), ""


def report_uses(rules: Sequence[IgnoreRule], matched: Counter[int], today: datetime.date) -> list[IgnoreUse]:
    """Say what became of each rule. `matched` counts the cases in which each rule, by position, waived a failure."""
    uses = []
    for position, rule in enumerate(rules):
        until = f" (expires {rule.expires})" if rule.expires else ""
        use = IgnoreUse(f"{rule}{until}", rule.reason, "applied" if matched[position] else "unused", matched[position])
        if has_expired(rule, today):
            use.state = "expired"
        uses.append(use)
    return uses


def _matches(pattern: str | None, *names: str) -> bool:
    return pattern is None or any(name and (name == pattern or fnmatchcase(name, pattern)) for name in names)
