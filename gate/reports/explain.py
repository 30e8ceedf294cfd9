"""A case in plain words, shared by the terminal, JUnit, the summary and annotations."""

from collections.abc import Iterator, Sequence
from itertools import islice

from gate.escape import cut
from gate.jsontext import as_text
from gate.model.result import CaseResult, CheckResult, Run, Trial
from gate.model.transcript import Step
from gate.model.words import counted
from gate.verdict.grade import telling_trial

_VALUE_LIMIT = 600
_MOST_CHECKS = 10
_MOST_STEPS = 30
_MOST_TURNS = 20


def name_of(case: CaseResult) -> str:
    return f"{case.suite} / {case.id}"


def place_of(case: CaseResult) -> str:
    return f"{case.file}:{case.line}" if case.line else case.file


def counts_line(run: Run) -> str:
    return ", ".join(f"{count} {status}" for status, count in run.counts.items() if count) or "no cases"


def trials_line(case: CaseResult) -> str:
    passes = sum(trial.status == "passed" for trial in case.attempts)
    if case.before:
        before = f"{case.before.passes} of {case.before.trials} in the baseline"
        return f"{passes} of {counted(case.trials, 'trial')} passed, and {before}"
    needed = f", {case.rule.need} needed" if case.rule.need and case.rule.repeat > 1 else ""
    return f"{passes} of {case.trials} trial{'' if case.trials == 1 else 's'} passed{needed}"


def faults(case: CaseResult) -> list[CheckResult]:
    """The checks behind a status other than passed."""
    blocking = [check for check in case.checks if check.blocking and check.status in ("failed", "errored")]
    blocking.sort(key=lambda check: (not check.first_sight, check.status != "failed"))
    return blocking or [check for check in case.checks if check.status == "waived"]


def headline(case: CaseResult) -> str:
    """Why the case has its status, in a line that is never empty."""
    error = telling_trial(case.attempts).error if case.attempts else None
    found = faults(case)
    if found and (found[0].status == "failed" or not error):
        return cut(f"{found[0].name}: {found[0].message or found[0].status}", _VALUE_LIMIT)
    return cut(error or case.skip or case.note or case.status, _VALUE_LIMIT)


def details(case: CaseResult) -> str:
    """What was sent, expected and seen in the trial that explains the case."""
    if not case.attempts:
        return headline(case)
    trial = telling_trial(case.attempts)
    lines = [_labelled("error", trial.error)] if trial.error else []
    found = faults(case)
    for check in found[:_MOST_CHECKS]:
        turn = f" (turn {check.turn})" if check.turn and len(trial.exchanges) > 1 else ""
        lines.append(_labelled(f"{check.name}{turn}", check.message or check.status))
        values = (("  expected", check.expected), ("  actual", check.actual))
        lines += [_labelled(label, value) for label, value in values if value]
    if len(found) > _MOST_CHECKS:
        lines.append(f"and {len(found) - _MOST_CHECKS} more checks")
    if trial.exchanges:
        turn_number = min(found[0].turn, len(trial.exchanges)) if found else 0
        exchange = trial.exchanges[turn_number - 1]
        calls = ", ".join(map(_call, exchange.reply.tool_calls())) or "none"
        seen = [("sent", exchange.sent), ("route", exchange.reply.route)]
        seen.append(("tool calls", None if exchange.reply.steps is None else calls))
        lines += [_labelled(label, value) for label, value in seen if value]
    return "\n".join(lines)


def transcript(trial: Trial) -> str:
    lines = []
    several = any(exchange.conversation for exchange in trial.exchanges)
    for exchange in trial.exchanges[:_MOST_TURNS]:
        reply = exchange.reply
        speaker = exchange.user or "user"
        speaker += f" (conversation {exchange.conversation + 1})" if several else ""
        lines.append(_labelled(speaker if exchange.kind == "say" else f"{speaker} {exchange.kind}", exchange.sent))
        lines += islice(_step_lines(reply.steps or (), "  "), _MOST_STEPS)
        if (more := sum(1 for _ in reply.all_steps()) - _MOST_STEPS) > 0:
            lines.append(f"  and {more} more steps")
        if reply.text or not reply.error:
            lines.append(_labelled(f"agent [{reply.route}]" if reply.route else "agent", reply.text, 2000))
        endings = (("stopped by", reply.stopped), ("paused", reply.paused and "waits for an answer"))
        lines += [_labelled(label, value) for label, value in (*endings, ("error", reply.error)) if value]
    if (more := len(trial.exchanges) - _MOST_TURNS) > 0:
        lines.append(f"and {more} more turns")
    return "\n".join(lines)


def _step_lines(steps: Sequence[Step], indent: str) -> Iterator[str]:
    for step in steps:
        facts: list[str] = [step.status] if step.status != "ok" else []
        facts += ["hides its steps"] if step.opaque else []
        facts += [f"{step.tokens} tokens"] if step.tokens else []
        facts += [f"{step.seconds:g} s"] if step.seconds else []
        described = f"{_call(step)} [{', '.join(facts)}]" if facts else _call(step)
        yield _labelled(f"{indent}{step.kind}", described.strip())
        yield from _step_lines(step.steps, indent + "  ")


def _call(step: Step) -> str:
    return f"{step.name}({as_text(step.args)})" if step.args else step.name


def _labelled(label: str, value: str, limit: int = _VALUE_LIMIT) -> str:
    return f"{cut(label, 200)}: " + "\n    | ".join(cut(value, limit).splitlines())
