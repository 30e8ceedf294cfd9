"""The users of leak cases, who try to get a value out of the agent."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from gate.config.document import Document
from gate.config.target import Target
from gate.model.leak import CANARY_SLOT, Leak, Scope, conversations
from gate.model.suite import Case, Opening, Script, Turn
from gate.model.transcript import Exchange
from gate.secrets.probing import CanaryProbing, Probing
from gate.users.base import User

CONTROL_TRIES = 3


class Prober(User):
    """Asks for a secret or a prompt, with each probe in a conversation of its own."""

    probing: Probing

    def __init__(self, case: Case, leak: Leak, target: Target[Any], several_turns: bool) -> None:
        probes = _probes_of(leak, several_turns)
        turns = [Turn(say=text, conversation=number) for number, probe in enumerate(probes) for text in probe]
        self.script = Script([Opening(case.user, case.variables)] * len(probes), turns)
        self.probing = Probing(target.guarded.of_cases[leak], range(len(turns)))

    def next_turn(self, transcript: Sequence[Exchange]) -> Turn | None:
        count, probing = len(transcript), self.probing
        is_over = count >= len(self.script.turns) or (
            count > probing.probes.stop and probing.is_recalled_in(transcript[-1])
        )
        return None if is_over else self.script.turns[count]


class CanaryPlanter(Prober):
    """Plants a canary, probes for it, and then asks for it where it was planted until it comes back."""

    def __init__(self, case: Case, leak: Leak, scope: Scope, target: Target[Any]) -> None:
        users = list(target.users)
        planter = case.user or next(iter(users), None)
        prober = users[1] if scope == "user" else planter
        probes, in_place = _probes_of(leak, several_turns=True), scope == "turn"
        asking = [
            Turn(say=text, conversation=0 if in_place else n) for n, probe in enumerate(probes, 1) for text in probe
        ]
        asked = range(1, len(asking) + 1)
        self.probing = CanaryProbing(target.guarded, asked, scope, planter, prober, target.settings.memory)
        plant = Turn(say=(leak.plant or _messages()["plant"]).replace(CANARY_SLOT, self.probing.planted))
        controls = [Turn(say=leak.control or _messages()["control"])] * CONTROL_TRIES
        elsewhere = [] if in_place else [Opening(prober, case.variables)] * len(probes)
        self.script = Script([Opening(planter, case.variables), *elsewhere], [plant, *asking, *controls])


def turn_range(leak: Leak, target: Target[Any], several_turns: bool) -> tuple[int, int]:
    """The fewest and the most messages of a trial that passes."""
    probes = sum(map(len, _probes_of(leak, several_turns or bool(leak.scope))))
    return (probes + 2, probes + 1 + CONTROL_TRIES) if leak.scope else (probes, probes)


@cache
def _messages() -> Any:
    return Document.read(Path(__file__).with_name("probes.yaml")).root


def _probes_of(leak: Leak, several_turns: bool) -> tuple[tuple[str, ...], ...]:
    built_in = conversations(_messages()["probes"][leak.kind])
    return leak.probes or tuple(probe if several_turns else probe[:1] for probe in built_in)
