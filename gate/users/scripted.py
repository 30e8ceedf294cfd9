"""The user who says what the case wrote."""

from collections.abc import Sequence

from gate.checks.approvals import can_follow
from gate.model.suite import Case, Opening, Script, Turn
from gate.model.transcript import Exchange
from gate.users.base import User


class ScriptedUser(User):
    """Says the case's turns in order.

    Where a backend cannot be handed a history, the user's side of it is really sent first.
    """

    def __init__(self, case: Case, takes_history: bool) -> None:
        replayed = [] if takes_history else [Turn(say=past.message) for past in case.history if past.role == "user"]
        self._replayed = len(replayed)
        opening = Opening(case.user, case.variables, case.history if takes_history else ())
        self.script = Script([opening], [*replayed, *case.turns])

    def next_turn(self, transcript: Sequence[Exchange]) -> Turn | None:
        turns, count = self.script.turns, len(transcript)
        if count >= len(turns):
            return None
        is_ready = count <= self._replayed or can_follow(turns[count], turns[count - 1], transcript[-1].reply)
        return turns[count] if is_ready else None
