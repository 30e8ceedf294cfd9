"""What the sandbox's services share."""

from collections.abc import Callable
from typing import Any

from gate.demo.agent import Agent

Routes = dict[str, Callable[..., Any]]
"""From `METHOD /pattern` to a function of the request's JSON and the pattern's groups."""


class Rejected(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status = status
        self.message = message


class SandboxState:
    def __init__(
        self, *, broken: bool = False, flaky: bool = False, omit_phone_field: bool = False, seed: int = 1
    ) -> None:
        self.broken = broken
        self.omit_phone_field = omit_phone_field
        numbers = {"nursery-test": None, "nursery-live": "+1 555 0100"}
        self._agents = {name: Agent(name, number, broken, flaky, seed) for name, number in numbers.items()}

    def agent(self, name: str) -> Agent:
        if name not in self._agents:
            raise Rejected(404, f"no agent {name}; there are {' and '.join(self._agents)}")
        return self._agents[name]
