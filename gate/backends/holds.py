"""Answering a paused run whose platform takes the decisions on all its held tools at once."""

from collections.abc import Sequence
from typing import Any, Protocol

from gate.errors import AgentError
from gate.model.suite import Turn
from gate.model.transcript import Reply, Step


class HeldCall(Protocol):
    name: str
    args: Any
    approved: bool | None


def decide(holds: Sequence[HeldCall], turn: Turn, is_paused: bool) -> Reply | None:
    """Record an `approve` or a `reject`, or make sure that a `respond` has a pause to answer.

    Returns the reply while other tools are undecided, since nothing can be sent yet.
    """
    undecided = [hold for hold in holds if hold.approved is None]
    if turn.respond is not None:
        if undecided or not is_paused:
            raise AgentError("a tool is held, so `approve` or `reject` it" if undecided else "the run is not paused")
        return None
    decided = next((hold for hold in undecided if hold.name == turn.content), None)
    if decided is None:
        raise AgentError(f"the tool {turn.content} is not held")
    decided.approved = turn.approve is not None
    still_held = [Step("held", hold.name, "waiting", hold.args) for hold in undecided if hold is not decided]
    return Reply(steps=still_held) if still_held else None
