"""A plug-in's function as the user."""

from collections.abc import Callable, Sequence
from typing import Any

from gate.checks.approvals import obstacle_to
from gate.errors import AgentError, Outage
from gate.model.suite import Case, Turn
from gate.model.transcript import Exchange, Reply
from gate.users.scripted import ScriptedUser


class PluginUser(ScriptedUser):
    """Plays the case's own turns, and then says what `ask` gives until that is None. It never approves a tool."""

    def __init__(self, case: Case, takes_history: bool, name: str, ask: Callable[[], Any]) -> None:
        super().__init__(case, takes_history)
        self._name = name
        self._ask = ask

    def next_turn(self, transcript: Sequence[Exchange]) -> Turn | None:
        if len(transcript) < len(self.script.turns):
            return super().next_turn(transcript)
        last = transcript[-1].reply if transcript else Reply()
        if last.stopped or obstacle_to(Turn(say=""), [s.name for s in last.waiting_tools], last.paused, last.asks):
            return None
        try:
            message = self._ask()
        except AgentError as error:
            raise Outage(f"the speaker {self._name} failed: {error}", code="speaker") from None
        if message is None and transcript:
            return None
        if not isinstance(message, str) or not message.strip():
            problem = "ended before its first message" if message is None else "must return text, or None to end"
            raise Outage(f"the speaker {self._name} {problem}", code="speaker")
        return Turn(say=message)
