"""Setting a case's fixtures up for one trial, and tearing them down."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import msgspec

from gate.engine.setup import Setup
from gate.errors import AgentError, Outage
from gate.limits import CallLimits, RunLimits
from gate.model.suite import Case
from gate.secrets.in_settings import credentials_in_settings
from gate.usercode.calling import call_user_code, place_of

_ENDED = object()


@contextmanager
def with_fixtures(case: Case, setup: Setup) -> Iterator[tuple[Case, dict[str, Any]]]:
    """Give the case as it is played, and what its fixtures yielded. Raises Outage when one of them fails."""
    objects: dict[str, Any] = {}
    with ExitStack() as teardowns:
        for name in case.fixtures:
            objects |= teardowns.enter_context(_fixture(name, setup, setup.plan.target.settings_for(case.user).timeout))
        sendable = _json_among(objects)
        setup.backend.redactor.add(*credentials_in_settings(sendable))
        filled = case.filled_with({**(case.variables or {}), **objects}) if case.filled_with else case
        yield msgspec.structs.replace(filled, variables={**(filled.variables or {}), **sendable} or None), objects


@contextmanager
def _fixture(name: str, setup: Setup, timeout: float) -> Iterator[Mapping[str, Any]]:
    function = setup.plan.plugins.fixtures[name].function

    def run(work: Callable[[], Any], what: str) -> Any:
        # With limits of its own: a fixture that is cut off halfway leaves its rows behind.
        try:
            with setup.limits.cleaning_up():
                return call_user_code(CallLimits(RunLimits(), timeout), work)
        except AgentError as error:
            place = f" ({place_of(function)})" if error.problems[0].code == "timeout" else ""
            raise Outage(f"the fixture {name} could not {what}: {error}{place}", code="fixture") from None

    given = made = run(function, "set up")
    step = anext if inspect.isasyncgen(made) else next if inspect.isgenerator(made) else None
    if step:
        given = run(lambda: step(made, _ENDED), "set up")
    try:
        if not isinstance(given, Mapping | None):
            raise Outage(f"the fixture {name} must yield a mapping or nothing ({place_of(function)})", code="fixture")
        yield given or {}
    finally:
        if step and run(lambda: step(made, _ENDED), "tear down") is not _ENDED:
            raise Outage(f"the fixture {name} must yield only once ({place_of(function)})", code="fixture")


def _json_among(objects: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for key, value in objects.items():
        with suppress(TypeError, RecursionError):
            found[str(key)] = msgspec.to_builtins(value)
    return found
