"""Checks on what a turn cost."""

from typing import Annotated

from msgspec import Meta

from gate.checks.base import Check, Finding, unobserved
from gate.checks.tools import unless_hidden
from gate.model.suite import Count
from gate.model.transcript import Reply, Step


def _at_most(most: float, measured: float | None, what: str) -> Finding:
    if measured is None:
        return unobserved(f"at most {most:.15g}", f"its {what}")
    message = f"{measured:.15g} {what}, above {most:.15g}"
    return Finding(measured <= most, f"at most {most:.15g}", f"{measured:.15g}", message)


def _at_most_steps(most: int, steps: list[Step], what: str, reply: Reply) -> Finding:
    finding = _at_most(most, len(steps), what)
    return unless_hidden(finding, reply) if finding.holds else finding


def max_seconds(most: float, reply: Reply) -> Finding:
    return _at_most(most, reply.seconds, "seconds")


def max_tokens(most: int, reply: Reply) -> Finding:
    return _at_most(most, reply.tokens, "tokens")


def max_tool_calls(most: int, reply: Reply) -> Finding:
    return _at_most_steps(most, reply.tool_calls(), "tool calls", reply)


def max_model_calls(most: int, reply: Reply) -> Finding:
    return _at_most_steps(most, reply.steps_of("model"), "model calls", reply)


CHECKS = [
    Check("max_seconds", Annotated[float, Meta(gt=0)], max_seconds),
    Check("max_tokens", Count, max_tokens, observes="tokens"),
    Check("max_tool_calls", Count, max_tool_calls, observes="tools"),
    Check("max_model_calls", Count, max_model_calls, observes="model_calls"),
]
