"""A plug-in's function as the user."""

from collections.abc import Callable, Sequence
from typing import Any

from gate.errors import AgentError, Outage
from gate.model.suite import Case
from gate.model.transcript import Exchange
from gate.users.speaking import SpeakingUser


class PluginUser(SpeakingUser):
    """Says what `ask` gives, until that is None."""

    def __init__(self, case: Case, takes_history: bool, name: str, ask: Callable[[], Any]) -> None:
        super().__init__(case, takes_history)
        self._name = name
        self._ask = ask

    def next_message(self, transcript: Sequence[Exchange]) -> str | None:
        try:
            message = self._ask()
        except AgentError as error:
            raise Outage(f"the speaker {self._name} failed: {error}", code="speaker") from None
        if message is None and transcript:
            return None
        if not isinstance(message, str) or not message.strip():
            problem = "ended before its first message" if message is None else "must return text, or None to end"
            raise Outage(f"the speaker {self._name} {problem}", code="speaker")
        return message.encode(errors="replace").decode()
