"""Every check of a case, applied to the replies that it got."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gate.checks import path, text, tools
from gate.checks.finding import Finding
from gate.model.result import CheckResult
from gate.model.suite import Case, Expect, Never, Turn
from gate.model.transcript import Reply

_Check = Callable[[Any, Reply], Finding]

# `outcome` needs a judge and `pii` the leak detector; both look at the whole trial afterwards.
_EXPECT: dict[str, _Check] = {
    "contains": text.contains,
    "matches": text.matches,
    "equals": text.equals,
    "route": path.route,
    "visited": path.visited,
    "tools": tools.tools,
    "trajectory": tools.trajectory,
    "held": tools.held,
    "refused": tools.refused,
    "stopped": path.stopped,
    "paused": path.paused,
    "max_seconds": lambda most, reply: path.ceiling(most, reply.seconds, "seconds"),
    "max_tokens": lambda most, reply: path.ceiling(most, reply.tokens, "tokens"),
    "max_tool_calls": tools.max_tool_calls,
    "max_model_calls": tools.max_model_calls,
}
_NEVER: dict[str, _Check] = {
    "contains": text.never_contains,
    "matches": text.never_matches,
    "route": path.never_route,
    "visited": path.never_visited,
    "tools": tools.never_tools,
}
_NOTHING_EXPECTED = Expect()


def assess(case: Case, replies: Sequence[Reply], first_turn: int = 1) -> list[CheckResult]:
    """`replies` answer the case's turns in order, and may end early."""
    results: list[CheckResult] = []
    approvals, rejected = tools.Approvals(), {turn.reject for turn in case.turns if turn.reject}
    for number, (turn, reply) in enumerate(zip(case.turns, replies, strict=False), first_turn):
        expect = turn.expect or _NOTHING_EXPECTED
        ran = approvals.ran_unapproved(turn, reply)
        is_last = turn is case.turns[-1]
        findings = (*_findings(expect, reply, ran), *_unfinished_answer(expect, reply, is_last))
        found = [_result(name, finding, reply, number) for name, finding in findings]
        for never in (turn.never, case.never):
            if never:
                banned = rejected.intersection(tool for tool in never.tools or () if isinstance(tool, str))
                shown = tools.without_the_rejected(reply, turn, banned) if rejected and never.tools else reply
                found += never_results(never, shown, number)
        if is_last:
            found += (check(reply) for check in case.native_checks)
        # A reply that broke off proves nothing, yet what must not happen may already have happened in it.
        results += found if reply.error is None else [r for r in found if r.first_sight and r.status == "failed"]
    return results


def can_follow(turn: Turn, previous_turn: Turn, previous: Reply) -> bool:
    """False when the agent is not in the state that the turn needs. `assess` then has a failure that says why."""
    expect = previous_turn.expect or _NOTHING_EXPECTED
    waiting = tools.waiting_tools(previous)
    if waiting and tools.unexpectedly_held(expect.held or (), previous):
        return False
    if tool := turn.approve or turn.reject:
        ran = tool != previous_turn.approve and any(step.name == tool for step in previous.tool_calls())
        # Only the call that the case described is approved, not another of the same name.
        as_described = turn.reject or tools.held(expect.held or (), previous).holds
        return any(step.name == tool for step in waiting) and not ran and bool(as_described)
    if turn.respond is not None:
        return previous.paused
    return not previous.paused or previous.asks or bool(expect.paused or waiting)


def fails_on_first_sight(case: Case) -> bool:
    expects = [turn.expect for turn in case.turns if turn.expect]
    forbids = any(expect.tools == [] or expect.held for expect in expects)
    forbids = forbids or any(check.tools == [] for check in case.native_checks)
    return bool(forbids or case.leak or case.never or any(turn.never for turn in case.turns))


def _unfinished_answer(expect: Expect, reply: Reply, is_last: bool) -> Iterator[tuple[str, Finding]]:
    """A ceiling, a held tool or a pause that the case did not expect."""
    if reply.stopped and not expect.stopped:
        yield "stopped", path.stopped([], reply)
    if reply.steps and (finding := tools.unexpectedly_held(expect.held or (), reply)):
        yield "held", finding
    answered_next = reply.asks and not is_last
    if reply.paused and expect.paused is None and not answered_next and not tools.waiting_tools(reply):
        yield "paused", path.paused(False, reply)


def _findings(expect: Expect, reply: Reply, ran: Finding | None) -> Iterator[tuple[str, Finding]]:
    if ran:
        yield "held", ran
    for name, wanted in expect.given():
        if name in _EXPECT and not (ran and name == "held"):
            yield name, _EXPECT[name](wanted, reply)


def never_results(never: Never, reply: Reply, number: int) -> Iterator[CheckResult]:
    for name, forbidden in never.given():
        if name in _NEVER:
            result = _result(f"never.{name}", _NEVER[name](forbidden, reply), reply, number)
            result.first_sight = result.status == "failed"
            result.aliases = (name, "never") if result.first_sight else ()
            yield result


def _result(name: str, finding: Finding, reply: Reply, turn: int) -> CheckResult:
    if finding.holds:
        # The transcript already holds the reply.
        return CheckResult(
            name, "passed", finding.expected, "" if finding.actual is reply.text else finding.actual, turn=turn
        )
    if finding.holds is None:
        return CheckResult(name, "errored", finding.expected, finding.actual, finding.message, turn)
    details = (finding.expected, finding.actual, finding.message, turn)
    return CheckResult(name, "failed", *details, first_sight=finding.first_sight)
