"""A conversation's handle, and the answers to what it holds."""

from typing import Any

from msgspec import Struct, field

from gate.backends.calls import OpenCall
from gate.errors import AgentError
from gate.model.suite import Turn


class Hold(Struct):
    """A call that waits for a person."""

    approval: str
    call: str
    name: str
    args: Any
    approved: bool | None = None


class Thread(Struct):
    conversation: str
    user: str | None
    state: Any
    messages: list[dict[str, Any]]
    """The conversation so far, as the protocol sends it."""
    holds: list[Hold] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """The ids of pauses that are not about a tool."""
    previous: str | None = None
    """The id of the latest answer, where the server keeps the conversation."""

    @property
    def undecided(self) -> list[Hold]:
        return [hold for hold in self.holds if hold.approved is None]

    def open_calls(self) -> list[OpenCall]:
        return [OpenCall(hold.call, hold.name, hold.args, rejected=not hold.approved) for hold in self.holds]

    def decide(self, turn: Turn) -> None:
        """Record an `approve` or a `reject`, or make sure that a `respond` has a pause to answer."""
        if turn.respond is not None:
            if self.undecided:
                raise AgentError("a tool is held, so `approve` or `reject` it")
            if not self.questions:
                raise AgentError("the run is not paused")
        elif hold := next((hold for hold in self.undecided if hold.name == turn.content), None):
            hold.approved = turn.approve is not None
        else:
            raise AgentError(f"the tool {turn.content} is not held")
