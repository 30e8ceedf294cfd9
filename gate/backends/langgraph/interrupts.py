"""What a paused graph waits for, and the value that resumes it."""

from collections.abc import Collection
from typing import Any, Literal

from msgspec import Struct

from gate.backends.calls import OpenCall
from gate.backends.values import arguments


class Interrupt(Struct):
    id: str = ""
    value: Any = None


class Hold(Struct):
    """One held tool. `style` is the convention by which it is answered."""

    interrupt: str
    style: Literal["middleware", "inbox", "own", "breakpoint"]
    name: str
    args: Any
    approved: bool | None = None


def holds_in(interrupts: list[Interrupt], pending: list[OpenCall], questions: Collection[str]) -> list[Hold]:
    """The tools that these interrupts hold.

    An interrupt that names no tool holds the calls that it came before, since resuming it would run them.
    """
    named = {interrupt.id: _named(interrupt) for interrupt in interrupts}
    holds = [hold for found in named.values() for hold in found]
    waiting = [call for call in pending if call.name not in questions and all(call.name != h.name for h in holds)]
    unnamed = [interrupt for interrupt, found in named.items() if not found]
    if not interrupts:
        return [Hold("", "breakpoint", call.name, call.args) for call in waiting]
    # With several such interrupts nothing tells which is for which call, so they are answered as one.
    holds += [Hold(" ".join(unnamed), "own", call.name, call.args) for call in waiting if unnamed]
    for hold in holds:
        if hold.args is None:
            hold.args = next((call.args for call in pending if call.name == hold.name), None)
    return [hold for hold in holds if hold.style != "own" or hold.name not in questions]


def _named(interrupt: Interrupt) -> list[Hold]:
    value = interrupt.value
    style: Literal["middleware", "inbox", "own"]
    if isinstance(value, dict) and isinstance(value.get("action_requests"), list):
        style, requests = "middleware", value["action_requests"]
    elif isinstance(value, list) and all(isinstance(one, dict) and "action_request" in one for one in value):
        style, requests = "inbox", [one["action_request"] for one in value]
    elif isinstance(value, dict):
        style, requests = "own", [value.get("tool_call") or value.get("action_request") or value]
    else:
        return []
    holds = []
    for request in (request for request in requests if isinstance(request, dict)):
        args = arguments(request.get("args", request.get("arguments")))
        keys = ("tool", "tool_name", *(("name", "action") if args is not None or style != "own" else ()))
        if name := next((request[key] for key in keys if isinstance(request.get(key), str)), None):
            holds.append(Hold(interrupt.id, style, name, args))
    return holds


def resume_values(holds: list[Hold], approval: Any, rejection: Any) -> dict[str, Any]:
    """The value that resumes each interrupt. One that answers several tools approves only if each was approved."""
    values: dict[str, Any] = {}
    for interrupt in dict.fromkeys(hold.interrupt for hold in holds):
        decided = [hold for hold in holds if hold.interrupt == interrupt]
        value: Any
        if decided[0].style == "middleware":
            value = {"decisions": [{"type": "approve" if hold.approved else "reject"} for hold in decided]}
        elif decided[0].style == "inbox":
            value = [{"type": "accept" if hold.approved else "ignore", "args": None} for hold in decided]
        else:
            value = approval if all(hold.approved for hold in decided) else rejection
        values |= dict.fromkeys(interrupt.split(" "), value)
    return values
