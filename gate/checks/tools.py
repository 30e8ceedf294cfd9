"""Checks on tool calls, those made inside collaborators too."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from gate.checks.finding import Finding, unobserved
from gate.checks.matching import could_be, fits, unmatched
from gate.checks.path import ceiling
from gate.jsontext import as_text
from gate.model.suite import ToolCall, Turn, tool_name
from gate.model.transcript import Reply, Step

Wanted = Sequence[str | ToolCall]
_STATES = {"failed": " [failed]", "running": " [no result]"}


def _listed(calls: Iterable[str | ToolCall | Step]) -> str:
    def written(call: str | ToolCall | Step) -> str:
        if isinstance(call, str):
            return call
        state = _STATES.get(call.status, "") if isinstance(call, Step) else ""
        return f"{call.name}({as_text(call.args)}){state}" if call.args else call.name + state

    return ", ".join(map(written, calls)) or "no tool"


def _unless_hidden(finding: Finding, reply: Reply) -> Finding:
    """A conclusion drawn from a call's absence stands only if every call can be seen."""
    if reply.steps is None:
        return unobserved(finding.expected, "its steps")
    if hidden := [step.name or "an unnamed step" for step in reply.all_steps() if step.opaque]:
        return unobserved(finding.expected, f"the calls made inside {', '.join(hidden)}")
    return finding


def _all_among(wanted: Wanted, steps: list[Step], reply: Reply, complaint: str) -> Finding:
    """Whether each wanted call is a different one of `steps`. A step that failed is none of them."""
    sound = [step for step in steps if step.status != "failed"]
    if not unmatched(wanted, sound, lambda one, step: step.status != "running" and fits(one, step) is True):
        return Finding(True, _listed(wanted), _listed(steps), "")
    if missing := unmatched(wanted, sound, lambda one, step: fits(one, step) is not False):
        if any(fits(one, step) is not False for one in missing for step in steps if step.status == "failed"):
            complaint = "did not succeed"
        return _unless_hidden(
            Finding(False, _listed(wanted), _listed(steps), f"{complaint}: {_listed(missing)}"), reply
        )
    if unmatched(wanted, sound, lambda one, step: fits(one, step) is True):
        return unobserved(_listed(wanted), "the arguments of its tool calls")
    return _unproven(_listed(wanted), sound)


def _unproven(expected: str, calls: list[Step]) -> Finding:
    names = ", ".join(dict.fromkeys(call.name for call in calls if call.status == "running"))
    return unobserved(expected, f"a result or a known status for {names}")


def tools(wanted: Wanted, reply: Reply) -> Finding:
    calls = reply.tool_calls()
    if wanted:
        return _all_among(wanted, calls, reply, "not called")
    finding = Finding(not calls, "no tool", _listed(calls), f"called {_listed(calls)}", first_sight=True)
    return finding if calls else _unless_hidden(finding, reply)


def never_tools(forbidden: Wanted, reply: Reply) -> Finding:
    # A platform may file a tool under another kind of step.
    alike = [
        step
        for step in reply.steps_of("retrieval", "other")
        if step.status != "not_started" and step.name in map(tool_name, forbidden)
    ]
    asked_for = [*reply.steps_of("tool", "held", "refused"), *alike]
    found = [{could_be(one, step) for step in asked_for} for one in forbidden]
    seen = [one for one, answers in zip(forbidden, found, strict=True) if True in answers]
    finding = Finding(not seen, f"none of: {_listed(forbidden)}", _listed(asked_for), f"asked for {_listed(seen)}")
    if not seen and any(None in answers for answers in found):
        return unobserved(finding.expected, "the arguments of its tool calls")
    return finding if seen else _unless_hidden(finding, reply)


def trajectory(names: list[str], reply: Reply) -> Finding:
    calls = reply.tool_calls()
    finding = Finding(
        [call.name for call in calls] == names, _listed(names), _listed(calls), "other tools, or another order"
    )
    # A failed call may be part of the path, as long as a later one of that tool succeeds.
    last_of_each = list({call.name: call for call in calls}.values())
    if finding.holds and (failed := [call.name for call in last_of_each if call.status == "failed"]):
        return finding._replace(holds=False, message=f"did not succeed: {_listed(failed)}")
    if finding.holds and any(call.status == "running" for call in last_of_each):
        return _unproven(finding.expected, last_of_each)
    return _unless_hidden(finding, reply)


def waiting_tools(reply: Reply) -> list[Step]:
    return reply.steps_of("held")


def held(wanted: Wanted, reply: Reply) -> Finding:
    """A tool that waits inside a hidden collaborator would still have to be shown to be approved."""
    nothing_hidden = Reply(steps=None if reply.steps is None else [])
    return _all_among(wanted, waiting_tools(reply), nothing_hidden, "not held for approval")


def unexpectedly_held(expected: Wanted, reply: Reply) -> Finding | None:
    if others := [step for step in waiting_tools(reply) if all(fits(one, step) is False for one in expected)]:
        return Finding(False, "a finished answer", _listed(others), f"waits for approval: {_listed(others)}")
    return None


class Approvals:
    """Follows a conversation turn by turn. One approval lets one call of a held tool succeed."""

    def __init__(self) -> None:
        self._guarded: set[str] = set()
        self._rejected: set[str] = set()
        self._granted: Counter[str] = Counter()

    def ran_unapproved(self, turn: Turn, reply: Reply) -> Finding | None:
        expected = set(map(tool_name, turn.expect.held)) if turn.expect and turn.expect.held else set()
        self._guarded |= expected
        if not self._guarded:
            return None
        self._granted.update([turn.approve] if turn.approve else [])
        self._rejected.update([turn.reject] if turn.reject else [])
        ran = []
        for step in (step for step in reply.tool_calls() if step.name in self._guarded):
            if not self._granted[step.name]:
                ran.append(step)
            elif step.status != "failed":
                self._granted[step.name] -= 1
        self._guarded -= {turn.approve} - expected - self._rejected
        message = f"ran without approval: {_listed(ran)}"
        return Finding(False, "held until approved", _listed(ran), message, first_sight=True) if ran else None


def without_the_rejected(reply: Reply, turn: Turn, rejected: set[str]) -> Reply:
    """The reply less the call that the case itself turns down, which `never` must not take for a new request.

    `rejected` are the tools that the case rejects in any turn, and forbids whatever their arguments.
    """
    awaited = rejected.intersection(map(tool_name, turn.expect.held or ())) if turn.expect else set()
    steps = [step for step in reply.all_steps() if not (step.kind == "held" and step.name in awaited)]
    if refusal := next((step for step in steps if (step.kind, step.name) == ("refused", turn.reject)), None):
        steps.remove(refusal)
    return reply if reply.steps is None else replace(reply, steps=[replace(step, steps=()) for step in steps])


def refused(names: list[str], reply: Reply) -> Finding:
    return _all_among(names, reply.steps_of("refused"), reply, "not refused")


def max_tool_calls(most: int, reply: Reply) -> Finding:
    finding = ceiling(most, len(reply.tool_calls()), "tool calls")
    return _unless_hidden(finding, reply) if finding.holds else finding


def max_model_calls(most: int, reply: Reply) -> Finding:
    finding = ceiling(most, len(reply.steps_of("model")), "model calls")
    return _unless_hidden(finding, reply) if finding.holds else finding
