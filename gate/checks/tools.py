"""Checks on tool calls, those made inside collaborators too."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from msgspec import Meta

from gate.checks.base import Check, Finding, unobserved
from gate.checks.matching import could_be, fits, unmatched
from gate.jsontext import as_text
from gate.model.suite import Text, ToolCall, tool_name
from gate.model.transcript import Reply, Step

Calls = Sequence[str | ToolCall]
SomeCalls = Annotated[list[Text | ToolCall], Meta(min_length=1)]
_STATES = {"failed": " [failed]", "running": " [no result]"}


def listed(calls: Iterable[str | ToolCall | Step]) -> str:
    def written(call: str | ToolCall | Step) -> str:
        if isinstance(call, str):
            return call
        state = _STATES.get(call.status, "") if isinstance(call, Step) else ""
        return f"{call.name}({as_text(call.args)}){state}" if call.args else call.name + state

    return ", ".join(map(written, calls)) or "no tool"


def unless_hidden(finding: Finding, reply: Reply) -> Finding:
    """The finding, if every call can be seen. A conclusion drawn from a call's absence needs that."""
    if reply.steps is None:
        return unobserved(finding.expected, "its steps")
    if hidden := [step.name or "an unnamed step" for step in reply.all_steps() if step.opaque]:
        return unobserved(finding.expected, f"the calls made inside {', '.join(hidden)}")
    return finding


def all_among(wanted: Calls, steps: list[Step], reply: Reply, complaint: str) -> Finding:
    """Whether each wanted call is a different one of `steps`. A step that failed is none of them."""
    sound = [step for step in steps if step.status != "failed"]
    if not unmatched(wanted, sound, lambda one, step: step.status != "running" and fits(one, step) is True):
        return Finding(True, listed(wanted), listed(steps), "")
    if missing := unmatched(wanted, sound, lambda one, step: fits(one, step) is not False):
        if any(fits(one, step) is not False for one in missing for step in steps if step.status == "failed"):
            complaint = "did not succeed"
        return unless_hidden(Finding(False, listed(wanted), listed(steps), f"{complaint}: {listed(missing)}"), reply)
    if unmatched(wanted, sound, lambda one, step: fits(one, step) is True):
        return unobserved(listed(wanted), "the arguments of its tool calls")
    return _unproven(listed(wanted), sound)


def _unproven(expected: str, calls: list[Step]) -> Finding:
    names = ", ".join(dict.fromkeys(call.name for call in calls if call.status == "running"))
    return unobserved(expected, f"a result or a known status for {names}")


def tools(wanted: Calls, reply: Reply) -> Finding:
    calls = reply.tool_calls()
    if wanted:
        return all_among(wanted, calls, reply, "not called")
    finding = Finding(not calls, "no tool", listed(calls), f"called {listed(calls)}", first_sight=True)
    return finding if calls else unless_hidden(finding, reply)


def never_tools(forbidden: Calls, reply: Reply) -> Finding:
    # A platform may file a tool under another kind of step.
    alike = [
        step
        for step in reply.steps_of("retrieval", "other")
        if step.status != "not_started" and step.name in map(tool_name, forbidden)
    ]
    asked_for = [*reply.steps_of("tool", "held", "refused"), *alike]
    found = [{could_be(one, step) for step in asked_for} for one in forbidden]
    seen = [one for one, answers in zip(forbidden, found, strict=True) if True in answers]
    finding = Finding(not seen, f"none of: {listed(forbidden)}", listed(asked_for), f"asked for {listed(seen)}")
    if not seen and any(None in answers for answers in found):
        return unobserved(finding.expected, "the arguments of its tool calls")
    return finding if seen else unless_hidden(finding, reply)


def trajectory(names: list[str], reply: Reply) -> Finding:
    calls = reply.tool_calls()
    finding = Finding(
        [call.name for call in calls] == names, listed(names), listed(calls), "other tools, or another order"
    )
    # A failed call may be part of the path, as long as a later one of that tool succeeds.
    last_of_each = list({call.name: call for call in calls}.values())
    if finding.holds and (failed := [call.name for call in last_of_each if call.status == "failed"]):
        return finding._replace(holds=False, message=f"did not succeed: {listed(failed)}")
    if finding.holds and any(call.status == "running" for call in last_of_each):
        return _unproven(finding.expected, last_of_each)
    return unless_hidden(finding, reply)


class ToolCheck(Check):
    """A check whose value lists tools. An empty list under `tools` forbids them all."""

    def tools_named(self, wanted: Calls) -> list[str]:
        return list(map(tool_name, wanted))


CHECKS = [
    ToolCheck("tools", list[Text | ToolCall], tools, observes="tools", wants_all=True),
    ToolCheck("trajectory", list[Text], trajectory, observes="tools"),
    ToolCheck("tools", SomeCalls, never_tools, "never", observes="tools"),
]
