"""A script is one trial's messages, and how their replies are judged."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from gate.checks.assess import assess, can_follow, never_results
from gate.jsontext import as_text
from gate.model.result import CheckResult
from gate.model.suite import Case, PastMessage, Turn
from gate.model.transcript import Exchange, Reply
from gate.model.visible import split_reasoning


class Opening(NamedTuple):
    """How a conversation starts."""

    user: str | None = None
    variables: dict[str, Any] | None = None
    history: Sequence[PastMessage] = ()

    def chat_history(self) -> list[dict[str, Any]]:
        return [{"role": "user" if p.role == "user" else "assistant", "content": p.message} for p in self.history]


class Move(NamedTuple):
    conversation: int
    turn: Turn


class Script(ABC):
    openings: Sequence[Opening]
    moves: Sequence[Move]
    """In the order they are played. A trial ends early at an error, or when `continues` says so."""
    resumable = True
    """Whether a half-played trial may be journalled and picked up by another process."""

    @abstractmethod
    def continues(self, played: Sequence[Exchange]) -> bool:
        """Whether to play the next move."""

    @abstractmethod
    def assess(self, played: Sequence[Exchange]) -> list[CheckResult]: ...

    def exchange(self, index: int, reply: Reply) -> Exchange:
        conversation, turn = self.moves[index]
        reply.text, reasoning = split_reasoning(reply.text)
        reply.extra = [*reply.extra, *reasoning] if reasoning else reply.extra
        if reply.error is None and _is_empty(reply):
            reply.error = "the reply is empty: it has no text, tool call or held tool"
        return Exchange(as_text(turn.content), reply, turn.kind, conversation, self.openings[conversation].user)


class CaseScript(Script):
    """An ordinary case. Where a backend cannot be handed a history, the user's side of it is really sent."""

    def __init__(self, case: Case, takes_history: bool) -> None:
        self._case = case
        replayed = [] if takes_history else [Turn(say=past.message) for past in case.history if past.role == "user"]
        self._lead_in = len(replayed)
        self.openings = [Opening(case.user, case.variables, case.history if takes_history else ())]
        self.moves = [Move(0, turn) for turn in (*replayed, *case.turns)]

    def continues(self, played: Sequence[Exchange]) -> bool:
        if len(played) <= self._lead_in:
            return True
        return can_follow(self.moves[len(played)].turn, self.moves[len(played) - 1].turn, played[-1].reply)

    def assess(self, played: Sequence[Exchange]) -> list[CheckResult]:
        replies = [exchange.reply for exchange in played]
        results = assess(self._case, replies[self._lead_in :], self._lead_in + 1)
        if self._lead_in and (never := self._case.never):
            replayed = enumerate(replies[: self._lead_in], 1)
            earlier = [result for number, reply in replayed for result in never_results(never, reply, number)]
            results = [result for result in earlier if result.status != "passed"] + results
        if played and len(played) < len(self.moves) and replies[-1].error is None and not self.continues(played):
            turn = self.moves[len(played)].turn
            message = f"turn {len(played) + 1} ({turn.kind}) was not played: {_state_after(replies[-1])}"
            results.append(CheckResult("turns", "errored", message=message, turn=len(played)))
        return results


def _is_empty(reply: Reply) -> bool:
    said_something = reply.has_text or reply.stopped or reply.paused
    return not (said_something or reply.steps_of("tool", "held", "refused"))


def _state_after(reply: Reply) -> str:
    if held := reply.steps_of("held"):
        return f"the agent waits for approval of {', '.join(step.name for step in held)}"
    return "the agent waits for `respond`" if reply.paused else "the agent holds no tool and is not paused"
