"""From what was played to a record that is safe to store."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from gate.checks.script import Script
from gate.jsontext import as_text
from gate.limits import CallLimits
from gate.model.result import CheckResult, Trial
from gate.model.suite import Case
from gate.model.transcript import Exchange
from gate.secrets.redact import Redactor
from gate.secrets.scanner import LeakScanner

STORED_TEXT_LIMIT = 16_000
STORED_STEPS_LIMIT = 1_000

Rate = Callable[[Case, Script, Sequence[Exchange], CallLimits], list[CheckResult]]
"""Rates the `outcome` checks of a trial. Raises Outage when the judge gives no usable answer."""


class TrialRecorder:
    """Checks and the leak watch see raw text. Then it is masked, and only then judged, cut and stored."""

    def __init__(self, watch: LeakScanner, redactor: Redactor, rate: Rate | None = None) -> None:
        self._watch = watch
        self._redactor = redactor
        self._rate = rate

    def assess(self, case: Case, script: Script, played: Sequence[Exchange]) -> Trial:
        errors = (exchange.reply.error for exchange in played if exchange.reply.error is not None)
        trial = Trial(script.assess(played), played, next(errors, None))
        for exchange in played:
            trial.seconds += exchange.reply.seconds or 0.0
            trial.tokens += exchange.reply.tokens or 0
        return self.masked(case, script, trial)

    def masked(self, case: Case | None, script: Script | None, trial: Trial) -> Trial:
        trial = self._watch.inspect(case, script, trial)
        for exchange in trial.exchanges:
            exchange.reply.extra = ()
        return self._redactor.record(trial)

    def rate(self, case: Case, script: Script, trial: Trial, call: CallLimits) -> None:
        leaked = any(check.found_a_leak for check in trial.checks)
        if self._rate and trial.error is None and not leaked:
            trial.checks = [*trial.checks, *self._redactor.record(self._rate(case, script, trial.exchanges, call))]

    def is_clean(self, case: Case, script: Script, played: Sequence[Exchange], handles: Any) -> bool:
        """Whether a half-played trial can be stored as it is."""
        copy = msgspec.json.decode(msgspec.json.encode(played), type=list[Exchange])
        trial = self.masked(case, script, Trial((), copy))
        for exchange, original in zip(trial.exchanges, played, strict=True):
            exchange.reply.extra = original.reply.extra
        unchanged = msgspec.json.encode(trial.exchanges) == msgspec.json.encode(played)
        return (
            unchanged
            and all(check.status == "passed" for check in trial.checks)
            and self._redactor.record(handles) == handles
        )


def cut_for_storage(trial: Trial) -> Trial:
    if len(msgspec.json.encode(trial)) <= STORED_TEXT_LIMIT:
        return trial
    cut: Trial = _cut(trial)
    return cut


def _cut(value: Any) -> Any:
    if isinstance(value, msgspec.Struct):
        fields = {name: _cut(getattr(value, name)) for name in value.__struct_fields__}
        return msgspec.structs.replace(value, **fields)
    if isinstance(value, list | tuple) and value and isinstance(value[0], msgspec.Struct):
        return type(value)(map(_cut, value if isinstance(value[0], CheckResult) else value[:STORED_STEPS_LIMIT]))
    if isinstance(value, str | dict) and len(text := as_text(value)) > STORED_TEXT_LIMIT:
        return f"{text[:STORED_TEXT_LIMIT]} [{len(text) - STORED_TEXT_LIMIT} more characters]"
    return value
