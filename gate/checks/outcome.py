"""The `outcome` check. It only poses its questions: the judge answers them once the trial is masked."""

from collections.abc import Iterator

from gate.checks.base import Check, Moment
from gate.model.result import CheckResult
from gate.model.suite import Texts


class _Outcome(Check):
    def results(self, wanted: list[str], moment: Moment) -> Iterator[CheckResult]:
        aliases = (moment.case.aliases or {}).get(self.key, ())
        for sentence in wanted:
            yield CheckResult(self.key, "errored", sentence, turn=moment.turn, kind="rated", aliases=aliases)


def awaits_the_judge(check: CheckResult) -> bool:
    return check.kind == "rated" and check.status == "errored"


OUTCOME = _Outcome("outcome", Texts, wants_all=True)
CHECKS = [OUTCOME, _Outcome("outcome", Texts, section="overall", wants_all=True)]
RATED_KEYS = frozenset(check.key for check in CHECKS)
