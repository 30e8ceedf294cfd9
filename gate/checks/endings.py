"""Checks on how a run ended."""

from gate.checks.base import Check, Finding
from gate.model.suite import Texts
from gate.model.transcript import Reply


def stopped(ceilings: list[str], reply: Reply) -> Finding:
    expected = " or ".join(ceilings) or "a finished run"
    message = f"the run was stopped by the ceiling {reply.stopped}" if reply.stopped else "no ceiling stopped the run"
    return Finding(reply.stopped in ceilings, expected, reply.stopped or "a finished run", message)


def paused(wanted: bool, reply: Reply) -> Finding:
    states = {True: "paused for an answer", False: "not paused"}
    message = "the run did not pause" if wanted else "the run waits for an answer; add `respond` or `paused: true`"
    return Finding(reply.paused == wanted, states[wanted], states[reply.paused], message)


STOPPED = Check("stopped", Texts, stopped, observes="stopped")
PAUSED = Check("paused", bool, paused, observes="paused")
CHECKS = [STOPPED, PAUSED]
