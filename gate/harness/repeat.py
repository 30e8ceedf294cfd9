"""Counting how often an agent says something. The engine plays the conversations, each as a case of one trial."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gate.checks.script import Script
from gate.engine.execute import Execution
from gate.engine.journal import JOURNAL_FORMAT, Header, Journal, Record, Recorded
from gate.engine.plan import Counting, Plan
from gate.engine.vet import vet
from gate.errors import GateError, Stopped
from gate.escape import cut
from gate.harness.agent import AdmittedAgent, Answer
from gate.harness.chat import findings
from gate.model.result import Run, RunIdentity, Trial
from gate.model.suite import Case, Expect, ReadOptions, Suite, Turn
from gate.verdict.grade import Grader

_Z_95 = 1.959964
_MOST_EXAMPLES = 5
_EXAMPLE_LIMIT = 500


class _NoJournal(Journal):
    def __init__(self) -> None:
        self.recorded = Recorded(Header(JOURNAL_FORMAT, "", "", RunIdentity(), {}))

    def append(self, record: Record) -> None:
        """A count is not resumed."""


class _PlanOfOneSitting(Plan):
    def script(self, case: Case) -> Script:
        """Not resumable, so that a remote run which is cut off is cancelled."""
        script = super().script(case)
        script.resumable = False
        return script


class _Progress:
    """A line for each tenth. Nothing is called a failure here."""

    def __init__(self, total: int, log: Callable[[str], None]) -> None:
        self._total = total
        self._done = 0
        self._log = log

    def case_done(self, failed: bool) -> None:
        self._done += 1
        if self._done % math.ceil(self._total / 10) == 0:
            self.announce(f"{self._done}/{self._total} conversations done")

    def announce(self, message: str) -> None:
        self._log(message)


def repeat(
    agent: AdmittedAgent, lines: Sequence[str], times: int, phrase: str, user: str | None, concurrency: int
) -> Answer:
    agent.require_conversations()
    turns = [Turn(say=line, expect=Expect(contains=[phrase])) for line in lines]
    cases = [Case(suite="repeat", id=str(number), turns=turns, user=user) for number in range(1, times + 1)]
    vet(cases[:1], agent.target, agent.traits, has_judge=False)
    suites, once = [Suite(name="repeat", file="", cases=cases)], Counting(1, 1.0)
    plan = _PlanOfOneSitting(suites, cases, agent.target, agent.traits, once, once, None, agent.redactor)
    progress = _Progress(times, agent.backend.log)
    parts = (plan, agent.backend, _NoJournal(), agent.recorder, Grader(), agent.limits, progress, ReadOptions())
    evidence = Run()
    finished = Execution(*parts, concurrency).run(evidence)
    result = _tally([trial for case in evidence.cases for trial in case.attempts])
    failure: GateError | None = None
    if not finished:
        failure = agent.limits.stopped_error()
    elif result["errors"] == times:
        failure = Stopped("no conversation was answered to its end; see `error_messages`", code="no_answer")
    return Answer({"phrase": phrase, **result}, failure)


def wilson_interval(count: int, total: int) -> list[float]:
    """The 95% score interval, which stays honest at 0 of n and n of n."""
    centre = count + _Z_95**2 / 2
    reach = _Z_95 * math.sqrt(count * (total - count) / total + _Z_95**2 / 4)
    return [abs(round(bound / (total + _Z_95**2), 4)) for bound in (centre - reach, centre + reach)]


def _tally(trials: Sequence[Trial]) -> dict[str, Any]:
    said = [any(check.name == "contains" and check.status == "passed" for check in trial.checks) for trial in trials]
    errors = list(map(_why_unfinished, trials))
    # A conversation that broke off before saying it tells nothing either way.
    out_of = sum(did or error is None for did, error in zip(said, errors, strict=True))
    count = sum(said)
    routes = (dict.fromkeys(exchange.reply.route for exchange in trial.exchanges) for trial in trials)
    return {
        "runs": len(trials),
        "count": count,
        "errors": sum(error is not None for error in errors),
        "out_of": out_of,
        "rate": round(count / out_of, 4) if out_of else None,
        "interval": wilson_interval(count, out_of) if out_of else [0.0, 1.0],
        "routes": dict(Counter(route for seen in routes for route in seen if route is not None).most_common()),
        "replies": _commonest(trial.exchanges[-1].reply.text for trial in trials if trial.error is None),
        "error_messages": _commonest(error for error in errors if error is not None),
        "findings": _commonest(finding for trial in trials for finding in findings(trial)),
    }


def _why_unfinished(trial: Trial) -> str | None:
    """A held tool or a pause keeps the later lines from being sent."""
    unplayed = (check.message for check in trial.checks if check.name == "turns")
    return next(unplayed, trial.error)


def _commonest(texts: Iterable[str]) -> list[dict[str, Any]]:
    ranked = Counter(texts).most_common(_MOST_EXAMPLES)
    return [{"text": cut(text, _EXAMPLE_LIMIT), "runs": runs} for text, runs in ranked]
