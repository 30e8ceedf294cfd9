"""Which earlier runs a rating is compared with."""

import math
from array import array
from collections import deque

from gate.model.trend import Baseline
from gate.verdict.drops import FALSE_ALARMS, Scores, compare

REFERENCE_RUNS = 10


class Reference:
    """One metric's scores in earlier runs, given oldest first and without the drops that nobody accepted.

    Each case's first ten scores stay until a change is accepted, so that a slow slide shows. The last ten runs are
    compared too, so that a fall from a level reached since then shows as well.
    """

    def __init__(self, cases: int) -> None:
        self._first: list[Scores] = []
        self._latest: deque[Scores] = deque(maxlen=REFERENCE_RUNS)
        self._counts = [0] * cases

    def add(self, run: Scores, accepted: bool = False) -> None:
        """Add a run. One whose drop was `accepted` starts the reference anew for the cases that it rated."""
        rated = [case for case, mean in enumerate(run.means) if not math.isnan(mean)]
        if not rated:
            return
        if accepted:
            self._first = [_without_cases(earlier, rated) for earlier in self._first]
            self._latest = deque((_without_cases(earlier, rated) for earlier in self._latest), REFERENCE_RUNS)
        full = []
        for case in rated:
            self._counts[case] = 1 if accepted else self._counts[case] + 1
            if self._counts[case] > REFERENCE_RUNS:
                full.append(case)
        if len(full) < len(rated):
            self._first.append(_without_cases(run, full))
        self._latest.append(run)

    def compare(self, metric: str, now: Scores, false_alarms: float = FALSE_ALARMS) -> Baseline:
        """Compare a run with the first scores and with the latest, and give the comparison that it does worst in."""
        has_moved_on = max(self._counts, default=0) > REFERENCE_RUNS
        references = [self._first, list(self._latest)] if has_moved_on else [self._first]
        found = [compare(metric, now, runs, false_alarms / len(references)) for runs in references]
        return min(found, key=lambda each: math.inf if each.limit is None else (each.score or 0.0) - each.limit)


def _without_cases(run: Scores, cases: list[int]) -> Scores:
    means = array("d", run.means)
    for case in cases:
        means[case] = math.nan
    return Scores(means, run.trials)
