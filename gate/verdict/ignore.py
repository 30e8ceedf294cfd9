"""Which failures the user has chosen to ignore."""

import datetime
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from gate.config.settings import IgnoreRule
from gate.model.result import CaseResult, CheckResult, IgnoreUse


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
