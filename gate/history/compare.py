"""A run against the runs before it."""

import contextlib
import math
from array import array
from collections import Counter, deque
from collections.abc import Sequence
from functools import cached_property

import msgspec

from gate.history.lines import Lines
from gate.history.record import Cases, Record, older_rubrics
from gate.history.series import Series
from gate.model.result import CaseResult
from gate.model.trend import Drop, Trend, Unsteady
from gate.verdict.drops import FALSE_ALARMS, Scores, has_dropped
from gate.verdict.reference import Reference

WINDOW = 30
"""How many earlier runs of a suite its trend shows."""
_MOST_UNSTEADY = 10
_LEAST_FLIPS = 3
"""Two flips are one break and its fix."""
_PASSES = {"passed": True, "flaky": True, "failed": False, "errored": False, "waived": False}


class Comparison:
    """Goes through the history twice, so that only one earlier run's cases are in memory at a time."""

    def __init__(self, record: Record, cases: Sequence[CaseResult], history: Lines) -> None:
        self._suites = {name: _Suite(name, record, cases) for name in record.suites}
        self.first_recorded: str | None = None
        """When this same run was recorded before. It is then compared with the runs before that."""
        for number, earlier in history:
            if earlier.is_same_run(record):
                self.first_recorded = self.first_recorded or earlier.time
            elif earlier.target == record.target and not self.first_recorded:
                for name in earlier.suites.keys() & self._suites.keys():
                    self._suites[name].series.add(earlier)
                    self._suites[name].lines.append(number)
                    if earlier.judge == record.judge:
                        with contextlib.suppress(msgspec.ValidationError):
                            self._suites[name].add_scores(earlier)
        for number, earlier in history.only({number for suite in self._suites.values() for number in suite.lines}):
            for name in earlier.suites.keys() & self._suites.keys():
                if number in self._suites[name].lines:
                    with contextlib.suppress(msgspec.ValidationError):
                        self._suites[name].follow(earlier.suites[name].each_case().statuses)
        false_alarms = FALSE_ALARMS / max(1, sum(len(suite.metrics) for suite in self._suites.values()))
        self._trends = [suite.trend(record.target, false_alarms) for suite in self._suites.values()]

    @property
    def compared_anything(self) -> bool:
        return any(found.mean is not None for trend in self._trends for found in trend.baselines)

    @property
    def drops(self) -> list[Drop]:
        return [
            Drop(found.metric, trend.suite, round(found.score or 0.0, 4), round(found.mean or 0.0, 4))
            for trend in self._trends
            for found in trend.baselines
            if has_dropped(found)
        ]

    def trends(self, final: Record) -> list[Trend]:
        """Call once, with the run's record as it stands after its drops and any override."""
        for trend in self._trends:
            series = self._suites[trend.suite].series
            series.add(final)
            trend.points = list(series.points)
        return self._trends


class _Metric:
    """One metric of one suite: its scores now, and those of the same cases in earlier runs."""

    def __init__(self, name: str, suite: str, now: Cases, cases: Sequence[CaseResult]) -> None:
        self._name = name
        self._suite = suite
        self._cases = cases
        self._places = {rubric: place for place, (_, rubric) in enumerate(now.scores[name].values())}
        self.now = self.in_order(now)
        self.reference = Reference(len(self._places))

    def in_order(self, run: Cases) -> Scores:
        means, trials = array("d", [math.nan]) * len(self._places), array("l", [1]) * len(self._places)
        for case, (score, rubric) in run.scores[self._name].items():
            if (place := self._places.get(rubric)) is not None:
                means[place], trials[place] = score, max(1, min(run.repeats.get(case, 1), 10**6))
            elif older := self._older_places.get(rubric):
                means[older[0]], trials[older[0]] = score, older[1]
        return Scores(means, trials)

    @cached_property
    def _older_places(self) -> dict[str, tuple[int, int]]:
        cases = [case for case in self._cases if case.suite == self._suite]
        found = older_rubrics(cases, self._name)
        return {rubric: (place, trials) for rubric, place, trials in found if place < len(self._places)}


class _Suite:
    def __init__(self, name: str, record: Record, cases: Sequence[CaseResult]) -> None:
        self.series = Series(name, WINDOW)
        self.lines: deque[int] = deque(maxlen=WINDOW)
        self._now = record.suites[name].each_case()
        self.metrics = {metric: _Metric(metric, name, self._now, cases) for metric in sorted(self._now.scores)}
        self._statuses: dict[str, str] = {}
        """Each case as it was last decided, or else last seen."""
        self._flaky: Counter[str] = Counter()
        self._flips: Counter[str] = Counter()

    def add_scores(self, earlier: Record) -> None:
        """Add a run to each metric's reference, unless it dropped and no override accepted that."""
        own, name = earlier.suites[self.series.suite], self.series.suite
        shared = self.metrics.keys() & own.ratings.keys()
        cases = own.each_case() if shared else Cases()
        for metric in shared & cases.scores.keys():
            accepted = earlier.override is not None and f"{name} / {metric}" in earlier.override.drops
            if accepted or metric not in own.drops:
                self.metrics[metric].reference.add(self.metrics[metric].in_order(cases), accepted)

    def trend(self, target: str, false_alarms: float) -> Trend:
        trend = Trend(self.series.suite, target)
        for case, status in self._now.statuses.items() if self.lines else ():
            before = self._statuses.get(case)
            if before is None:
                trend.new.append(case)
            elif status in ("failed", "errored") and _PASSES.get(before, True):
                trend.newly_failing.append(case)
            elif _PASSES.get(status) and not _PASSES.get(before, True):
                trend.fixed.append(case)
        self.follow(self._now.statuses)
        unsteady = self._flaky.keys() | {case for case, flips in self._flips.items() if flips >= _LEAST_FLIPS}
        ranked = sorted(unsteady & self._now.statuses.keys(), key=lambda c: (-self._flaky[c] - self._flips[c], c))
        trend.flakiest = [Unsteady(case, self._flaky[case], self._flips[case]) for case in ranked[:_MOST_UNSTEADY]]
        trend.baselines = [each.reference.compare(name, each.now, false_alarms) for name, each in self.metrics.items()]
        return trend

    def follow(self, statuses: dict[str, str]) -> None:
        known = self._statuses
        for case, status in statuses.items():
            before = known.setdefault(case, status)
            if status == "flaky":
                self._flaky[case] += 1
            if before != status and status in _PASSES:
                self._flips[case] += _PASSES.get(before, _PASSES[status]) != _PASSES[status]
                known[case] = status
