"""Averages of rated results."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from gate.model.result import CaseResult, Rating

ScoreAndRaw = tuple[float | None, float | None]
"""A score on the scale of 0 to 1, and as the rater gave it."""


def case_ratings(case: CaseResult) -> dict[str, ScoreAndRaw]:
    """Each metric's mean score and mean raw score. Trials past `repeat` follow failures, so they would bias it."""
    found: dict[str, list[ScoreAndRaw]] = {}
    for trial in case.attempts:
        if trial.number <= case.rule.repeat:
            for check in trial.checks:
                rated = check.score is not None or check.raw_score is not None
                if rated and check.status not in ("ignored", "errored"):
                    found.setdefault(check.name, []).append((check.score, check.raw_score))
    return {metric: _means(scores) for metric, scores in found.items()}


def run_ratings(cases: Iterable[CaseResult]) -> list[Rating]:
    """Each metric's means over the cases that it rated, which all count alike."""
    found: dict[str, list[ScoreAndRaw]] = defaultdict(list)
    for case in cases:
        for metric, scores in case_ratings(case).items():
            found[metric].append(scores)
    return [Rating(metric, len(scores), *_means(scores)) for metric, scores in sorted(found.items())]


def _means(scores: Sequence[ScoreAndRaw]) -> ScoreAndRaw:
    if len(scores) == 1:
        return scores[0]
    known = [[value for value in column if value is not None] for column in zip(*scores, strict=True)]
    score, raw = (sum(values) / len(values) if values else None for values in known)
    return score, raw
