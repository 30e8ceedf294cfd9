"""Counting a graded case's trials."""

from collections.abc import Sequence

from gate.model.baseline import Measured
from gate.model.result import CaseResult, Trial
from gate.verdict.baseline.belief import Count
from gate.verdict.grade import is_sighting
from gate.verdict.ignore import is_protected


def first_trials(case: CaseResult) -> Sequence[Trial]:
    """The trials that ran whatever came of the others. The rest followed failures, and would bias a rate."""
    return [trial for trial in case.attempts if trial.number <= case.rule.repeat - case.rule.retries]


def count_of(trials: Sequence[Trial]) -> Count:
    return Count(sum(trial.status == "passed" for trial in trials), len(trials))


def measured(trials: Sequence[Trial]) -> Measured:
    """What a baseline keeps of a case's trials."""
    ratings: dict[str, list[float]] = {}
    for trial in trials:
        for metric, scores in scores_of(trial).items():
            ratings.setdefault(metric, []).append(round(mean_of(scores), 3))
    return Measured(*count_of(trials), ratings, mean_cost(trials, "tokens"), mean_cost(trials, "seconds"))


def scores_of(trial: Trial) -> dict[str, list[float]]:
    """Each metric's scores in one trial."""
    scores: dict[str, list[float]] = {}
    for check in trial.checks:
        if check.score is not None and check.status not in ("ignored", "errored"):
            scores.setdefault(check.name, []).append(check.score)
    return scores


def mean_of(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0


def mean_cost(trials: Sequence[Trial], what: str) -> float | None:
    """The mean `tokens` or `seconds` of the trials that were answered, if they show any."""
    costs = [getattr(trial, what) for trial in trials if trial.error is None]
    return round(mean_of(costs), 3) if any(costs) else None


def did_the_forbidden(case: CaseResult) -> bool:
    """Whether a trial showed what no baseline excuses."""
    failed = (trial for trial in case.attempts if trial.status == "failed")
    return any(is_sighting(t) or any(c.status == "failed" and is_protected(c) for c in t.checks) for t in failed)


def is_about_leaks(case: CaseResult) -> bool:
    return any(check.name == "leak" for trial in case.attempts for check in trial.checks)
