"""Which cases a run covers, and the rule that decides each."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from gate.backends.base import Traits
from gate.checks.script import CaseScript, Script
from gate.config.target import Target
from gate.model.result import CaseResult, Rule
from gate.model.suite import Case, Suite
from gate.secrets.redact import Redactor
from gate.verdict.repeat import rule_for

LEAK_REPEAT = 3


class Counting(NamedTuple):
    repeat: int | None = None
    pass_rate: float | None = None


class Shard(NamedTuple):
    number: int
    of: int


class Plan:
    """`cases[i]` is what to play, and `results[i]` gathers its trials."""

    def __init__(
        self,
        suites: Sequence[Suite],
        selected: Sequence[Case],
        target: Target[Any],
        traits: Traits,
        flags: Counting,
        defaults: Counting,
        shard: Shard | None,
        redactor: Redactor,
    ) -> None:
        self.suites = suites
        self.target = target
        self.traits = traits
        self.total = len(selected)
        rules = [_rule(case, flags, defaults, traits.shape == "job", self.total) for case in selected]
        self.hash = digest([_content(case, rule) for case, rule in zip(selected, rules, strict=True)], redactor)
        chosen = _in_shard(selected, shard) if shard else range(self.total)
        self.cases = [selected[index] for index in chosen]
        self.results = [_planned(selected[index], rules[index]) for index in chosen]
        self._guard = redactor.guard
        self._guard.target = target
        for leak in (case.leak for suite in suites for case in suite.cases if case.leak):
            self._guard.add_case(leak)

    def script(self, case: Case) -> Script:
        """A fresh script for one trial."""
        if not case.leak:
            return CaseScript(case, "history" in self.traits.capabilities)
        from gate.leaks.script import CanaryScript, LeakScript

        if case.leak.scope:
            return CanaryScript(case, self.target, self._guard)
        return LeakScript(case, self._guard.of_cases[case.leak], "turns" in self.traits.capabilities)


def digest(content: Any, redactor: Redactor) -> str:
    """Masked first: a hash would let a short secret be guessed, and a rotated key is no change."""
    return hashlib.sha256(msgspec.json.encode(redactor.record(content))).hexdigest()[:16]


def _rule(case: Case, flags: Counting, defaults: Counting, is_job: bool, cases_in_run: int) -> Rule:
    repeat = flags.repeat or case.repeat or defaults.repeat or (LEAK_REPEAT if case.leak else 1)
    pass_rate = flags.pass_rate or case.pass_rate or defaults.pass_rate
    if pass_rate is None and (is_job or any(turn.approve for turn in case.turns)):
        pass_rate = 1.0
    return rule_for(repeat, pass_rate, cases_in_run)


def _content(case: Case, rule: Rule) -> tuple[Any, ...]:
    what = (case.turns, case.never, case.history, case.variables, case.user, case.leak, case.native)
    return case.suite, case.id, case.skip, rule, *what


def _in_shard(cases: Sequence[Case], shard: Shard) -> list[int]:
    """Dealt out like cards, in an order that depends only on their names."""

    def position(index: int) -> tuple[bool, bytes]:
        case = cases[index]
        return case.skip is not None, hashlib.sha256(f"{case.suite}\0{case.id}".encode()).digest()

    return sorted(sorted(range(len(cases)), key=position)[shard.number - 1 :: shard.of])


def _planned(case: Case, rule: Rule) -> CaseResult:
    return CaseResult(case.suite, case.id, "pending", 0, (), (), rule, case.file, case.line, case.title, case.skip)
