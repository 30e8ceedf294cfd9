"""Telling an agent that is down from one that some cases break."""

import re
from collections import Counter
from collections.abc import Sequence

from gate.escape import cut
from gate.model.result import Problem, Trial

ERRORS_BEFORE_A_DOUBT = 12
MOST_PROBES = 5
_ENOUGH_CASES = 5
_ENOUGH_ERRORS = 24
"""In a run of fewer cases than that."""
Played = tuple[int, Trial]
"""A case's position, and a trial of it."""


class DowntimeWatch:
    """Holds back one target's trials that got no answer at all, until it is known whether the target was down.

    After many in a row, probes settle it: cases that were answered before, or else cases from all over the run.
    """

    def __init__(self, harmless: Sequence[int]) -> None:
        """`harmless` are the positions of the cases that may be played once more than their rule asks."""
        self.held: list[Played] = []
        self.is_probing = False
        self._harmless = harmless
        self._answered: set[int] = set()
        self._probes: list[int] | None = None
        self._failed_probes: list[Played] = []

    @property
    def is_in_doubt(self) -> bool:
        return len(self.held) >= ERRORS_BEFORE_A_DOUBT

    def add(self, position: int, trial: Trial, is_probe: bool = False) -> list[Played]:
        """Note a trial, and give those that are now to be recorded."""
        if is_unanswered(trial):
            (self._failed_probes if is_probe else self.held).append((position, trial))
            return []
        self._answered.add(position)
        return [*self.release(), *([] if is_probe else [(position, trial)])]

    def release(self) -> list[Played]:
        held, self.held, self._probes, self._failed_probes = self.held, [], None, []
        return held

    def has_a_probe(self) -> bool:
        if self._probes is None:
            tried = {position for position, _ in self.held}
            answered = [position for position in self._harmless if position in self._answered]
            choice = answered or [position for position in self._harmless if position not in tried]
            self._probes = choice[:: -max(1, len(choice) // MOST_PROBES)][:MOST_PROBES]
        return bool(self._probes)

    def take_probe(self) -> int:
        assert self._probes
        return self._probes.pop(0)

    @property
    def needs_more_errors(self) -> bool:
        """Whether so few cases have failed so seldom that they may simply be cases that break the agent."""
        return len(self.held) < _ENOUGH_ERRORS and not self._has_enough_cases()

    def outage(self, is_over: bool) -> Problem | None:
        """The finding, if the held trials show that the target is down. `is_over`: no case needs another trial."""
        if is_over and not self._failed_probes and (self._answered or not self._has_enough_cases()):
            return None
        errors = [trial.error or "" for _, trial in (*self.held, *self._failed_probes)]
        cause, count = Counter(map(_cause_of, errors)).most_common(1)[0]
        if count < 0.75 * len(errors):
            return None
        example = cut(next(error for error in errors if _cause_of(error) == cause), 1000)
        return Problem("agent_down", f"the agent answered none of its last {len(errors)} messages: {example}")

    def _has_enough_cases(self) -> bool:
        is_confirmed = bool(self._answered and self._failed_probes)
        return is_confirmed or len({position for position, _ in (*self.held, *self._failed_probes)}) >= _ENOUGH_CASES


def is_unanswered(trial: Trial) -> bool:
    """Whether the trial has only errors for replies, and so shows nothing of what the agent does."""
    has_only_errors = trial.error is not None and all(past.reply.error is not None for past in trial.exchanges)
    return has_only_errors and not any(check.status == "failed" for check in trial.checks)


def _cause_of(error: str) -> str:
    return re.sub(r"\d+", "", error.partition(":")[0])
