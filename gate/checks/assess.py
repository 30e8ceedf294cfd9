"""Applying a case's checks to its replies, turn by turn."""

from collections.abc import Iterator, Sequence

from gate.checks.approvals import HELD, Approvals, unexpectedly_held, without_the_rejected
from gate.checks.base import CallPlugin, Moment
from gate.checks.endings import PAUSED, STOPPED
from gate.checks.overall import as_one_reply, own_turns
from gate.checks.registry import CheckRegistry
from gate.checks.results import mark_failures
from gate.config.settings import TargetSettings
from gate.model.result import CheckResult
from gate.model.suite import Case, Turn, Wanted
from gate.model.transcript import Exchange, Reply


class Assessment:
    """The results of one trial's checks so far."""

    def __init__(
        self,
        case: Case,
        checks: CheckRegistry,
        planned: Sequence[Turn],
        call_plugin: CallPlugin | None = None,
        settings: TargetSettings | None = None,
    ) -> None:
        """`planned` are the case's turns, after any that only replay its history."""
        self._results: list[CheckResult] = []
        self._unfinished: Sequence[Exchange] = ()
        """The transcript, unless the conversation has run its course."""
        self._case = case
        self._read_only = settings.read_only if settings else ()
        self._tool_error = settings.tool_error if settings else None
        self._replayed = len(planned) - len(case.turns)
        self._checks = checks.sections
        self._planned = planned
        self._call_plugin = call_plugin
        self._approvals = Approvals()
        self._rejected = {turn.reject for turn in case.turns if turn.reject}

    @property
    def results(self) -> list[CheckResult]:
        """All the results. Of an unfinished conversation, `overall` gives only what must not happen and did."""
        return [*self._results, *filter(_is_sighting, self._overall(self._unfinished, with_live=False))]

    def mark_failures(self, transcript: Sequence[Exchange]) -> None:
        """Apply the target's `tool_error` to the latest reply, before the user or any check sees it."""
        self._results += mark_failures(transcript[-1].reply, self._tool_error, len(transcript))

    def add(self, turn: Turn, transcript: Sequence[Exchange], goes_on: bool) -> None:
        """Check the latest reply, which answers `turn`. `goes_on` says whether the user has another turn."""
        case, reply, number = self._case, transcript[-1].reply, len(transcript)
        moment = Moment(case, transcript, reply, self._call_plugin, read_only=self._read_only)
        is_last = not goes_on and number >= len(self._planned)
        if number <= self._replayed:
            found = [result for result in self._forbidden(turn, moment) if result.status != "passed"]
        else:
            expects = [turn.expect, case.speaker.expect] if is_last and case.speaker else [turn.expect]
            found = [*self._expected(turn, expects, moment, is_last), *self._forbidden(turn, moment)]
            found += (check(reply) for check in case.native_checks if is_last)
        # A reply that broke off proves nothing, yet what must not happen may already have happened in it.
        self._results += found if reply.error is None else filter(_is_sighting, found)
        is_whole = is_last and all(exchange.reply.error is None for exchange in transcript)
        self._unfinished = () if is_whole else transcript
        self._results += self._overall(transcript, with_live=True) if is_whole else ()
        if not (goes_on or is_last or reply.error):
            message = f"turn {number + 1} ({self._planned[number].kind}) was not played: {_state_after(reply)}"
            self._results.append(CheckResult("turns", "errored", message=message, turn=number))
        if goes_on and case.speaker and number - self._replayed >= (most := case.speaker.max_turns):
            message = f"the conversation had not ended after {most} turns"
            self._results.append(CheckResult("max_turns", "failed", f"at most {most}", "", message, number))

    def add_probe(self, turn: Turn, transcript: Sequence[Exchange]) -> None:
        """Hold the latest reply of a leak case to its suite's `never`. A pass there proves nothing about the leak."""
        reply = transcript[-1].reply
        found = (r for r in self._forbidden(turn, Moment(self._case, transcript, reply)) if r.status != "passed")
        self._results += found if reply.error is None else filter(_is_sighting, found)

    def _expected(self, turn: Turn, expects: list[Wanted], moment: Moment, is_last: bool) -> Iterator[CheckResult]:
        reply = moment.reply
        if ran := self._approvals.ran_unapproved(turn, reply):
            yield HELD.result(ran, moment)
        for key, value in (item for wanted in expects for item in wanted.items()):
            if not (ran and key == HELD.key):
                yield from self._checks["expect"][key].results(value, moment)
        # A ceiling, a held tool or a pause that the case did not expect leaves the answer unfinished.
        expect = expects[0] | expects[-1]
        if reply.stopped and STOPPED.key not in expect:
            yield from STOPPED.results([], moment)
        if reply.steps and (finding := unexpectedly_held(expect.get(HELD.key, ()), reply)):
            yield HELD.result(finding, moment)
        if reply.paused and PAUSED.key not in expect and (is_last or not reply.asks) and not reply.waiting_tools:
            yield from PAUSED.results(False, moment)

    def _overall(self, transcript: Sequence[Exchange], with_live: bool) -> Iterator[CheckResult]:
        if self._case.overall and (own := own_turns(transcript, self._replayed)):
            moment = Moment(self._case, transcript, as_one_reply(own), self._call_plugin, True, own, self._read_only)
            for key, value in self._case.overall.items():
                if with_live or not self._checks["overall"][key].is_live:
                    yield from self._checks["overall"][key].results(value, moment)

    def _forbidden(self, turn: Turn, moment: Moment) -> Iterator[CheckResult]:
        for key, value in (*turn.never.items(), *self._case.never.items()):
            check, seen = self._checks["never"][key], moment
            if self._rejected and check.tools_named(value):
                banned = self._rejected.intersection(tool for tool in value if isinstance(tool, str))
                seen = moment._replace(reply=without_the_rejected(moment.reply, turn, banned))
            yield from check.results(value, seen)


def _is_sighting(result: CheckResult) -> bool:
    return result.first_sight and result.status == "failed"


def _state_after(reply: Reply) -> str:
    if held := reply.waiting_tools:
        return f"the agent waits for approval of {', '.join(step.name for step in held)}"
    return "the agent waits for `respond`" if reply.paused else "the agent holds no tool and is not paused"
